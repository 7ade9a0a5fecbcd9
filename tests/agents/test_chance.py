"""Tasks with chance are seeded, trained and scored like any other."""

import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from sb3_contrib import MaskablePPO

import frgr_gym
from agents import evaluate, reinforce
from agents.evaluation import scoring
from agents.evaluation.playing import passes
from agents.evaluation.solutions import Solution
from agents.policy import load_policy
from agents.sb3 import CurriculumCallback, logic_model, make_vec_env
from curricula import Verdict
from frgr_gym import Episodes

ENV = "my/Sticky-v0"
OPTIONS = {"env": ENV, "max_n": 5, "depth": 2, "breadth": 1, "quiet": True, "test_episodes": 50}


class Sticky(frgr_gym.SequentialTask):
    """Switch off every lamp. A switch works half the time, and a failed try leaves the state as it was."""

    predicates = {"unary": ("IsLit",)}  # noqa: RUF012

    def draw(self, rng, count):
        return {"lit": rng.random((count, self.n)) < 0.5}

    def observe(self, state):
        return {"unary": frgr_gym.channels(state["lit"])}

    def mask(self, state):
        return np.ones(state["lit"].shape, np.int8)

    def move(self, state, rows, actions, rng):
        state["lit"][rows, actions] ^= rng.random(len(rows)) < 0.5

    def solved(self, state):
        return ~state["lit"].any(axis=1)

    def expert(self, state):
        return state["lit"].argmax(axis=1)


class OwnNumbers(Sticky):
    own = np.random.default_rng(0)

    def move(self, state, rows, actions):
        super().move(state, rows, actions, self.own)


@pytest.fixture(scope="module")
def graduate(tmp_path_factory):
    frgr_gym.register_task(ENV, Sticky)
    out = tmp_path_factory.mktemp("Sticky")
    yield out, reinforce.train(reinforce.Config(out=out, **OPTIONS))
    del gym.registry[ENV]


def test_it_graduates_though_the_best_policy_sometimes_runs_out_of_steps(graduate):
    scores = graduate[1]["test"]["50"]
    assert graduate[1]["graduated"] and scores["success_rate"] == scores["expert_success_rate"] == 1
    task = Sticky(4)
    starts = {"lit": np.ones((2000, 4), bool)}
    once, twice = (passes(Episodes.expert, task, starts, np.random.default_rng(0), k).mean() for k in (1, 2))
    assert 0.98 < once < 0.995 and twice > 0.999  # 16 tries bring fewer than 4 successes 1.06% of the time


@pytest.mark.parametrize("task", [Sticky(20), OwnNumbers(20)])
def test_play_goes_on_past_a_repeated_state(graduate, task):
    scores = scoring.score(load_policy(graduate[0]), task, 200, 0)
    assert scores["success_rate"] == scores["expert_success_rate"] == 1
    assert scores["mean_steps"] == pytest.approx(20, abs=1.5)  # two tries for each of ten lamps


def test_a_run_in_two_parts_ends_as_an_unbroken_one(graduate, tmp_path):
    options = OPTIONS | {"tune": ("epoch=15",), "resume": True}
    for folder, epochs in (("whole", 3), ("parts", 1), ("parts", 3)):
        summary = reinforce.train(reinforce.Config(out=tmp_path / folder, max_epochs=epochs, **options))
    whole, parts = (load_policy(tmp_path / folder).arrays() for folder in ("whole", "parts"))
    assert summary["exam_episodes"] and all(np.array_equal(whole[name], parts[name]) for name in whole)
    assert summary["test"] == json.loads((tmp_path / "whole" / "summary.json").read_text())["test"]


def test_a_solution_is_seeded_and_its_video_shows_that_episode(graduate, tmp_path):
    (instance := tmp_path / "lamps.json").write_text(json.dumps({"lit": [True] * 5}))
    config = {"run": str(graduate[0]), "instance": instance, "quiet": True}
    first = evaluate.evaluate(evaluate.Config(**config, video=tmp_path / "lamps.gif"))
    assert first["solved"] and len(first["actions"]) > 5
    assert first == evaluate.evaluate(evaluate.Config(**config)) != evaluate.evaluate(evaluate.Config(**config, seed=1))
    assert Image.open(tmp_path / "lamps.gif").n_frames > 5

    solution = Solution.by(load_policy(graduate[0]), OwnNumbers(5), {"lit": np.ones((1, 5), bool)}, 0)
    lit = [int(state["lit"].sum()) for state in solution.states]
    assert len(lit) == len(solution.actions) and lit == sorted(lit, reverse=True) and {*lit} >= {*range(5)}


def test_stable_baselines_graduates_and_repeats_under_a_seed(graduate):
    runs = []
    for _ in range(2):
        lessons = CurriculumCallback(first=4, interval=2, final_exam=200)
        model = logic_model(MaskablePPO, make_vec_env(ENV, pad_to=4), seed=0, policy_kwargs={"depth": 1, "breadth": 1})
        runs.append(model.learn(10_000, callback=lessons).policy.parameters_to_vector())
        assert lessons.exams[-1].verdict is Verdict.GRADUATED
    assert np.array_equal(*runs)
