PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: train test lint bench

train: $(READY)
	$(BIN)/python -m agents.reinforce --env Path --curriculum

test: $(READY)
	$(BIN)/python -m pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks.machine

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
