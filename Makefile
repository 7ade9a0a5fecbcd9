PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
ECOSYSTEM := .venv-ecosystem

.PHONY: train test test-ecosystem lint wheel bench policies

train: $(READY)
	$(BIN)/python -m agents.reinforce --env Path --curriculum

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2

test-ecosystem: $(ECOSYSTEM)/.installed
	$(ECOSYSTEM)/bin/python -m pytest --noconftest -m ecosystem tests/test_examples.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel: $(READY)
	$(BIN)/python .ci/check_wheel.py

bench: $(READY)
	$(BIN)/python -m benchmarks.machine
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.environments
	$(BIN)/python -m benchmarks.training

# The shipped policies are seed 0 of the sweep `fast`.
policies: $(READY)
	rm -rf sweeps/policies
	$(BIN)/python -m agents.sweep fast --seeds 0 --out sweeps/policies
	for run in sweeps/policies/default/*-0; do cp $$run/weights.safetensors agents/shipped/$$(basename $$run -0).safetensors; done

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# An environment of its own, since RLlib and Tianshou need an older Gymnasium and pandas.
$(ECOSYSTEM)/.installed: pyproject.toml constraints-ecosystem.txt
	$(PYTHON) -m venv $(ECOSYSTEM)
	$(ECOSYSTEM)/bin/python -m pip install --quiet --constraint constraints-ecosystem.txt --editable ".[ecosystem]"
	touch $@
