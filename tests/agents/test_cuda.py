from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from sb3_contrib import MaskablePPO

from agents import evaluate, reinforce, supervised
from agents.policy import load_policy
from agents.runs import command
from agents.sb3 import FRGRCallback, export_policy, logic_model, make_vec_env
from examples import suite  # noqa: F401  It registers the tasks.
from frgr_gym import make_task
from frgr_gym.facts import write_facts
from tests.agents.neighbourhoods.databases import society
from tests.agents.nlm.test_machine import assert_close, pair, random_facts, shapes
from tests.agents.test_plan import DOMAIN, write_problems

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

ON_GPU = {"device": "cuda", "quiet": True, "test_episodes": 20}


@given(shapes())
def test_outputs_and_gradients_are_those_of_float64_on_the_cpu(shape_and_n):
    shape, n = shape_and_n
    facts, results = random_facts(shape, 3, n), []
    present = torch.rand(3, n) < 0.8
    for machine in (pair(shape)[0].cuda(), pair(shape, torch.float64)[0]):
        device = machine.weights.device
        outputs = machine({r: x.to(device) for r, x in facts.items()}, present.to(device))
        sum(y.sum() for y in outputs.values()).backward()
        results.append({key: x.cpu() for key, x in (outputs | {"gradient": machine.weights.grad}).items()})
    assert_close(*results, tolerance=1e-4)


@pytest.mark.parametrize("name", ["Sorting", "Path", "BlocksWorld", "IsUncle"])
def test_a_shipped_policy_gives_the_same_logits_and_solves_the_large_size(name):
    task = make_task(name, n=9)
    observations = task.observe(task.generate(np.random.default_rng(0), 4))
    on_gpu, on_cpu = (load_policy(name, device).logits(observations) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01)
    scores = evaluate.evaluate(evaluate.Config(name, episodes=20, device="cuda", quiet=True))["test"]
    assert min(each["success_rate"] for each in scores.values()) >= 0.95


def test_both_learners_graduate(tmp_path):
    path = reinforce.train(reinforce.Config(env="Path", curriculum=True, out=tmp_path / "path", **ON_GPU))
    uncle = supervised.train(supervised.Config(env="IsUncle", out=tmp_path / "uncle", **ON_GPU))
    for summary, n in ((path, "50"), (uncle, "100")):
        assert summary["graduated"] and summary["frgr"]["penalised_updates"]
        assert summary["test"][n]["success_rate"] >= 0.9


@pytest.mark.parametrize("model", ["sparse", "looped"])
def test_a_repeating_machine_learns_there_and_gives_the_same_logits_on_the_cpu(model, tmp_path):
    env = "suite/Barber-v0"
    assert supervised.train(supervised.Config(env=env, model=model, n=5, out=tmp_path, **ON_GPU))["passed_test"]
    task = make_task(env, n=9)
    observations = task.observe(task.generate(np.random.default_rng(0), 4))
    on_gpu, on_cpu = (load_policy(tmp_path, device).logits(observations) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01)


@pytest.mark.parametrize("imitate", [False, True])
def test_a_sequential_task_with_no_recipe_is_learnt(imitate, tmp_path):
    options = {"env": "suite/Lock-v0", "n": 5, "imitate": imitate, "tune": {"final_exam": 64}, "out": tmp_path}
    assert reinforce.train(reinforce.Config(**options, **ON_GPU))["graduated"]


def test_a_pddl_policy_is_learnt_and_played(tmp_path):
    small, large = write_problems(tmp_path / "small", [2, 3, 4, 5, 6] * 3), write_problems(tmp_path / "large", [40])
    where = {"domain": DOMAIN, "device": "cuda", "quiet": True}
    assert reinforce.train(reinforce.Config(problems=small, out=tmp_path / "run", **where))["graduated"]
    assert evaluate.evaluate(evaluate.Config(str(tmp_path / "run"), problems=large, **where))["coverage"] == 1


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_run_resumes_on_the_other_device(preset, tmp_path):
    options = {"env": "BlocksWorld", "curriculum": True, "preset": preset, "tune": ("epoch=10",), "out": tmp_path}
    for epochs, device in enumerate(["cuda", "cpu", "cuda"], 1):
        config = reinforce.Config(**options, max_epochs=epochs, device=device, resume=True, test_episodes=0)
        assert reinforce.train(config)["epochs"] == epochs


def test_a_relation_is_learnt_from_facts_and_applied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    facts = society(150, 0)
    write_facts("facts.csv", {name: facts[name] for name in ("parent", "sibling", "gender", "uncle")})
    where = {"facts": Path("facts.csv"), "device": "cuda", "quiet": True}
    assert supervised.train(supervised.Config(target="uncle", out=Path("run"), **where))["graduated"]
    evaluate.evaluate(evaluate.Config("run", out=Path("applied"), **where))
    assert list(Path("applied").iterdir())


def test_stable_baselines_trains_the_machine(tmp_path):
    model = logic_model(MaskablePPO, make_vec_env("Path", 4, n=4, pad_to=5), device="cuda", seed=0)
    before = model.policy.actor.machine.weights.clone()
    export_policy(model.learn(1024, callback=FRGRCallback(tau=2)), tmp_path / "policy.safetensors")
    assert not torch.equal(load_policy(tmp_path / "policy.safetensors", "cuda").network.machine.weights, before)


def test_a_full_gpu_gives_a_message(capsys):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**28 / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(SystemExit) as stop:
            command.main(evaluate.Config, evaluate.evaluate, args=["Path", "--n", "150", "--device", "cuda"])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert stop.value.code == 2 and "Out of memory; try a smaller size" in capsys.readouterr().err
