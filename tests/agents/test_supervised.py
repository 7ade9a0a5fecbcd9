import gymnasium as gym
import numpy as np
import pytest

from agents.policy import load_policy
from agents.supervised import Config, train
from frgr_gym import InputError, register_task
from frgr_gym.tasks.family import IsMGUncle

QUICK = {"quiet": True, "test_episodes": 0}


def weights(folder):
    return np.concatenate(list(load_policy(folder).arrays().values()), axis=None)


def test_is_uncle_graduates_and_holds_in_families_of_100(tmp_path):
    summary = train(Config(env="isuncle", out=tmp_path, quiet=True, test_episodes=10))
    assert summary["graduated"] and summary["frgr"]["penalised_updates"] > 0
    assert list(summary["test"]) == ["20", "100"]
    large = summary["test"]["100"]
    assert (large["success_rate"], large["precision"], large["recall"], large["floor"]) == (1, 1, 1, 0)

    env = gym.make("frgr/IsUncle-v0", n=30)
    assert env.step(load_policy(tmp_path).act(env.reset(seed=0)[0]))[-1]["is_success"]


@pytest.mark.parametrize("options", [{}, {"examples": 20}, {"preset": "paper"}])
def test_a_run_in_two_parts_ends_as_an_unbroken_one(options, tmp_path):
    options = options | QUICK | {"env": "IsMGUncle", "n": 12, "tune": ("epoch=60",)}
    train(Config(out=tmp_path / "whole", max_epochs=2, **options))
    assert not train(Config(out=tmp_path / "parts", max_epochs=1, **options))["graduated"]
    train(Config(out=tmp_path / "parts", max_epochs=2, resume=True, **options))
    assert np.array_equal(weights(tmp_path / "whole"), weights(tmp_path / "parts"))


def test_a_few_examples_are_enough_for_an_easy_task(tmp_path):
    summary = train(Config(env="1-OutDegree", examples=100, out=tmp_path, quiet=True, test_episodes=50))
    assert summary["graduated"] and summary["test"]["20"]["success_rate"] == 1


def test_a_sequential_task_is_sent_to_the_other_learner():
    with pytest.raises(InputError, match=r"agents\.reinforce"):
        train(Config(env="Path"))


class WithDistances(IsMGUncle):
    def draw(self, rng, count):
        return super().draw(rng, count) | {"distance": np.full(count, np.inf)}


def test_infinity_in_a_replayed_instance_is_no_divergence(tmp_path, monkeypatch):
    monkeypatch.setitem(gym.registry, "my/Far-v0", None)  # so that it is removed afterwards
    del gym.registry["my/Far-v0"]
    register_task("my/Far-v0", WithDistances)
    tune = ("epoch=3", "interval=1", "ready=0")
    summary = train(Config(env="my/Far-v0", n=8, out=tmp_path, max_epochs=1, tune=tune, **QUICK))
    assert summary["exam_episodes"] > 0
