import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import frgr_gym
from agents import reinforce
from agents.policy import load_policy
from agents.reinforce import Config, train
from agents.training import rollouts
from agents.training.tasks import TaskTraining
from frgr_gym import InputError
from frgr_gym.core.state import batch_size
from frgr_gym.tasks.blocks_world import BlocksWorld

ROOT = Path(__file__).parents[2]
SHORT = {"curriculum": True, "quiet": True, "test_episodes": 0, "max_epochs": 1, "tune": ("epoch=30",)}


def weights(folder):
    return np.concatenate(list(load_policy(folder).arrays().values()), axis=None)


@pytest.fixture(scope="module")
def graduate(tmp_path_factory):
    out = tmp_path_factory.mktemp("Path")
    return out, train(Config(env="path", curriculum=True, out=out, quiet=True, test_episodes=40))


def test_the_default_path_run_graduates_and_solves_graphs_of_50(graduate):
    out, summary = graduate
    assert summary["graduated"] and summary["lesson"] == 12
    assert summary["test"]["50"]["success_rate"] >= 0.95
    assert min(summary["frgr"][name] for name in ("minings", "pattern_size", "penalised_updates")) > 0
    assert json.loads((out / "summary.json").read_text())["test"] == summary["test"]


def test_its_policy_plays_a_gymnasium_environment(graduate):
    policy, env = load_policy(graduate[0]), gym.make("frgr/Path-v0", n=20)
    observation, info = env.reset(seed=0)
    ended = False
    while not ended:
        observation, _, ended, _, info = env.step(policy.act(observation, info["action_mask"]))
    assert info["is_success"]


def test_without_frgr_it_ends_with_other_weights(graduate, tmp_path):
    summary = train(Config(curriculum=True, frgr=False, out=tmp_path, quiet=True, test_episodes=0))
    assert summary["frgr"]["penalised_updates"] == 0
    assert not np.array_equal(weights(tmp_path), weights(graduate[0]))


def test_a_graduate_resumes_to_a_later_lesson(tmp_path):
    options = {"out": tmp_path, "quiet": True, "test_episodes": 0, "tune": ("final_exam=200",)}
    first, second = train(Config(max_n=6, **options)), train(Config(max_n=8, resume=True, **options))
    assert (first["lesson"], second["lesson"], second["graduated"]) == (6, 8, True)
    assert second["updates"] > first["updates"]


def test_without_a_curriculum_training_stays_at_one_size(tmp_path):
    train(Config(**SHORT | {"curriculum": False}, env="Sorting", n=5, out=tmp_path))
    assert {json.loads(line)["lesson"] for line in (tmp_path / "metrics.jsonl").read_text().splitlines()} == {5}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(how, graduate, tmp_path):
    script = f"""
import agents.training.loop, agents.reinforce as r
agents.training.loop.CHECKPOINT_SECONDS = 0.05
r.command.main(r.Config, r.train, args=["--curriculum", "--out", {str(tmp_path)!r}])
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, env=environment) as run:
        next(line for line in run.stdout if "at n = 9" in line)
        time.sleep(0.02)
        run.send_signal(how)
    assert (tmp_path / "checkpoint.safetensors").exists() and not (tmp_path / "summary.json").exists()
    summary = train(Config(curriculum=True, out=tmp_path, resume=True, quiet=True, test_episodes=0))
    assert summary["updates"] == graduate[1]["updates"]
    assert np.array_equal(weights(tmp_path), weights(graduate[0]))


def test_blocks_world_trains_the_same_under_another_name(tmp_path):
    frgr_gym.register_task("other/Towers-v0", BlocksWorld)
    try:
        for env in ("BlocksWorld", "other/Towers-v0"):
            assert train(Config(env=env, out=tmp_path / env, **SHORT))["lesson"] > 2
    finally:
        del gym.registry["other/Towers-v0"]
    assert np.array_equal(weights(tmp_path / "BlocksWorld"), weights(tmp_path / "other/Towers-v0"))


@pytest.mark.parametrize(
    "options",
    [
        {"env": "BlocksWorld", "preset": "paper"},
        {"env": "BlocksWorld", "env_arg": ("encoding=relational",), "mask": False},
        {"env": "Sorting", "examples": 40},
    ],
)
def test_other_settings_train_and_repeat_exactly(options, tmp_path):
    for folder in "ab":
        assert train(Config(out=tmp_path / folder, **SHORT | options))["updates"] > 0
    assert np.array_equal(weights(tmp_path / "a"), weights(tmp_path / "b"))


@pytest.mark.parametrize("by_probability", [False, True])
def test_the_gradient_is_that_of_the_log_probability_or_of_the_probability(by_probability):
    config = Config(env="Sorting", n=4, tune=("entropy=0", f"by_probability={by_probability}"))
    training = reinforce.prepare(config)
    training.new_learner()
    policy, recipe = training.policy, training.recipe
    episodes = rollouts.sample(policy, *training.curriculum.draw(8), recipe.rollouts, training.rng)
    experience = rollouts.merge_repeated_states(episodes, reinforce.discounted_returns(episodes, 0.9))
    logits = policy.network(experience.observations)
    probs = logits.masked_fill(~torch.tensor(experience.allowed), -torch.inf).softmax(1)[experience.taken > 0]
    gain = (probs if by_probability else probs.log()) @ torch.tensor(experience.advantages)[experience.taken > 0]
    (expected,) = torch.autograd.grad(-gain / recipe.rollouts, policy.network.machine.weights)
    (found,) = torch.autograd.grad(reinforce.loss(training, experience), policy.network.machine.weights)
    assert expected.abs().max() > 1e-3
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("env", ["Sorting", "Path", "BlocksWorld"])
def test_the_papers_exams_are_left_to_chance_but_for_a_candidates(env):
    training = reinforce.prepare(Config(env=env, preset="paper", n=3))
    task, state = training.curriculum.draw(100)
    assert training.recipe.by_probability
    for candidate in (False, True):
        training.curriculum.progress.candidate = candidate
        assert np.array_equal(training._judge(task, state), training._judge(task, state)) == candidate


def test_under_the_papers_schedule_a_passed_exam_is_followed_at_once_by_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(TaskTraining, "_judge", lambda training, task, state: np.ones(batch_size(state), bool))
    config = Config(env="Sorting", preset="paper", curriculum=True, out=tmp_path, quiet=True, test_episodes=0)
    summary = reinforce.train(config)
    assert summary["graduated"] and summary["episodes"] == 200 and summary["exam_episodes"] == 8 * 200 + 400


def test_a_collapsed_learner_goes_back_to_the_weights_that_passed(tmp_path, monkeypatch):
    announce = TaskTraining._announce

    def ruin_once(training, event, detail):
        events.append(event)
        announce(training, event, detail)
        if len(events) == 4:
            training.policy.network.machine.weights.detach().fill_(-100)  # no gradient passes such sigmoids

    events = []
    monkeypatch.setattr(TaskTraining, "_announce", ruin_once)
    summary = train(Config(env="Sorting", max_n=8, out=tmp_path, quiet=True, test_episodes=0, tune=("final_exam=64",)))
    assert summary["graduated"] and events[4] == "demoted" and not summary["restarts"]


def test_a_stuck_run_starts_afresh(tmp_path):
    tune = ("epoch=30", "restart_after=4", "ready=1")
    assert train(Config(out=tmp_path, **SHORT | {"tune": tune}))["restarts"] == 3  # after 4, 8 and 16 batches


def test_a_loss_that_is_not_a_number_stops_the_run_and_keeps_its_checkpoint(tmp_path, monkeypatch):
    train(Config(out=tmp_path, **SHORT))
    before, loss = (tmp_path / "checkpoint.safetensors").read_bytes(), reinforce.loss
    monkeypatch.setattr(reinforce, "loss", lambda *arguments: loss(*arguments) * torch.nan)
    with pytest.raises(InputError, match="diverged"):
        train(Config(out=tmp_path, resume=True, **SHORT | {"max_epochs": 2}))
    assert (tmp_path / "checkpoint.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "Pth"}, "Path"),
        ({"env": "IsUncle"}, "agents.supervised"),
        ({"max_n": 10**6}, "n"),
        ({"max_n": -1}, "n"),
        ({"curriculum": True, "n": 5}, "--max-n"),
        ({"depth": 0}, "depth"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"tune": ("entropyy=1",)}, "entropy"),
        ({"frgr_support": 2}, "support"),
        ({"examples": 0}, "examples"),
        ({"device": "cuda:99"}, "--device cpu"),
    ],
)
def test_bad_options_are_named_and_leave_no_folder(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(Config(out=tmp_path / "run", **options))
    assert not (tmp_path / "run").exists()
