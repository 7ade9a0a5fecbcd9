"""A task with no recipe: the larger exam, the search for a shape, the closing test and the diagnosis."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import frgr_gym
from agents import reinforce, supervised
from agents.evaluation.playing import greedy, play
from agents.policy import NetworkPolicy, load_policy
from agents.runs import command
from agents.training import shapes, sizes
from agents.training.attempts import Attempt
from agents.training.imitation import GOAL, NOWHERE, on_shortest_ways
from agents.training.lookalikes import find_lookalikes
from agents.training.recipes import Recipe
from benchmarks.far_paths import far_apart
from examples import suite
from frgr_gym import InputError, OneStepTask, make_task


@pytest.fixture
def train(tmp_path):
    def train(task, tune=(), folder="run", **options):
        if "my/Own-v0" not in gym.registry:
            frgr_gym.register_task("my/Own-v0", task)
        learner = supervised if issubclass(task, OneStepTask) else reinforce
        options = {"quiet": True, "test_episodes": 8, "tune": {"final_exam": 64, **dict(tune)}} | options
        return learner.train(learner.Config(env="my/Own-v0", out=tmp_path / folder, **options))

    yield train
    gym.registry.pop("my/Own-v0", None)


def turning(at):
    class Turning(suite.Barber):
        """At one size, the target is the opposite."""

        def target(self, state):
            return super().target(state) ^ (self.n == at)

    return Turning


def test_a_recursive_rule_holds_at_five_times_the_size(train):
    summary = train(suite.Win, {"final_exam": 1000})
    assert summary["graduated"] and summary["passed_test"] and summary["test"]["50"]["success_rate"] == 1


@pytest.mark.parametrize("model", ["dense", "looped"])
def test_a_dense_machine_sees_the_diagonal_and_the_published_one_does_not(model, train, tmp_path):
    assert train(suite.Barber, model=model, n=4)["passed_test"]
    train(suite.Barber, {"epoch": 1}, "paper", preset="paper", max_epochs=1, test_episodes=0)
    assert not load_policy(tmp_path / "paper").network.shape.diagonal


def test_who_fails_at_twice_the_size_has_not_graduated_and_the_best_attempt_is_kept(train, tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "ONE_STEP_LESSONS", 1)
    summary = train(turning(8), {"epoch": 103, "restart_after": 100}, n=4, max_epochs=1)
    assert not summary["graduated"] and summary["restarts"] == 1
    assert "sparse machine passed every lesson but failed at n = 8; a dense" in summary["tried"]
    assert "fits small instances" in summary["diagnosis"][0]
    assert load_policy(tmp_path / "run").network.shape.model == summary["model"] == "sparse"


def test_a_graduate_that_fails_the_closing_test_falls_short(train):
    summary = train(turning(20), n=4)
    assert summary["graduated"] and command.did_not_learn(summary)
    assert "0.0% at n = 20" in summary["diagnosis"][0]


def test_counting_is_left_to_a_dense_machine_and_the_search_resumes_exactly(train, tmp_path):
    tune, options = {"epoch": 110, "restart_after": 100}, {"n": 4, "test_episodes": 0}
    for folder, epochs in (("whole", 2), ("parts", 1), ("parts", 2)):
        summary = train(suite.TwoChildren, tune, folder, max_epochs=epochs, resume=True, **options)
    whole, parts = (load_policy(tmp_path / folder).arrays() for folder in ("whole", "parts"))
    assert summary["model"] == "dense" and all(np.array_equal(whole[name], parts[name]) for name in whole)


@pytest.mark.parametrize(
    ("given", "models"),
    [({"depth": 3}, ["dense"]), ({"model": "dense"}, ["dense"] * 3), ({"model": "sparse", "depth": 5}, ["sparse"])],
)
def test_options_narrow_the_search(given, models):
    assert [recipe.model for recipe in shapes.recipes_for(suite.Even(), given, False)[0]] == models


@pytest.mark.parametrize(
    ("failed_at", "turn"),
    [([0, 0], 2), ([0, 20], 3), ([0, 20, 0], 2), ([51], 0), ([51, 51], 1), ([0] * 5, 0)],
)
def test_the_next_shape_follows_from_how_the_others_failed(failed_at, turn):
    recipes = shapes.recipes_for(suite.Even(), {}, False)[0]
    assert shapes.next_recipe(recipes, [Attempt("", failed_at=n) for n in failed_at], 10) is recipes[turn]


@pytest.mark.parametrize("model", ["sparse", "looped"])
def test_noise_is_for_gradients_alone_and_is_the_same_on_resuming(model):
    task = suite.Even(5)
    observations, recipe = task.observe(task.generate(np.random.default_rng(0), 2)), Recipe(model=model, depth=5)
    plain, noisy = (NetworkPolicy.for_task(task, replace(recipe, noise=noise)) for noise in (0.0, 0.3))
    noisy.network.load_state_dict(plain.network.state_dict())
    assert np.array_equal(noisy.logits(observations), plain.logits(observations))
    first, again, without = (policy.network(observations) for policy in (noisy, noisy, plain))
    assert first.equal(again) and not first.equal(without)


def test_path_is_learnt_from_near_goals_and_solved_at_far_ones(tmp_path):
    options = {"max_n": 6, "tune": {"final_exam": 64}, "test_episodes": 0, "quiet": True}
    reinforce.train(reinforce.Config(env="Path", model="sparse", out=tmp_path, **options))
    starts = far_apart(np.random.default_rng(0), 5, 20, cycles=True)
    assert play(greedy(load_policy(tmp_path)), make_task("Path", n=50), starts)[0].all()


def test_a_lesson_that_luck_cannot_solve_gives_way_to_an_easier_one(train, tmp_path):
    assert train(suite.Lock, {"patience": 3, "interval": 2}, n=8, test_episodes=0)["graduated"]
    rows = [json.loads(line) for line in (tmp_path / "run" / "metrics.jsonl").read_text().splitlines()]
    assert next(row["lesson"] for row in rows if row.get("event") == "demoted") == 4


class LongLock(suite.Lock):
    min_n = max_n = default_n = 9


def test_a_task_that_is_never_solved_is_learnt_from_its_expert_and_says_so(train):
    alone = train(LongLock, {"epoch": 3}, max_epochs=1, test_episodes=0)
    assert "No episode was ever solved" in alone["diagnosis"][0] and not alone["imitated"]
    led = train(LongLock, folder="led", imitate=True, max_epochs=1)
    assert led["graduated"] and led["imitated"]


def test_imitation_needs_an_expert(train):
    with pytest.raises(InputError, match="--imitate needs an expert"):
        train(type("Alone", (suite.Lock,), {"expert": frgr_gym.Task.expert, "move": lambda *_: None}), imitate=True)


def test_sizes_that_a_task_was_not_written_for_are_skipped(train):
    class Narrow(suite.Barber):
        def draw(self, rng, count):
            assert self.n in (6, 10)
            return super().draw(rng, count)

    summary = train(Narrow)
    assert summary["graduated"] and "Your code failed" in summary["untested"]["50"]


def test_detours_drop_out_and_two_episodes_join_into_a_shorter_way():
    steps = [(0, 1), (1, 0), (0, 2), (2, 3), (3, 4), (4, GOAL), (2, 4), (4, 5), (5, NOWHERE), (6, GOAL)]
    chosen = on_shortest_ways(*np.array(steps).T, np.array([0]))
    assert [step for step, good in zip(steps, chosen, strict=True) if good] == [(0, 2), (4, GOAL), (2, 4)]


class Numbered(suite.Barber):
    def target(self, state):
        return np.tile(np.arange(self.n) == 0, (len(state["unary"]), 1)).astype(np.int8)


class Blind(suite.Lock):
    def observe(self, state):
        return super().observe(state | {"next": np.zeros_like(state["next"])})


@pytest.mark.parametrize("task", [Numbered(3), Blind(3)])
def test_an_observation_that_hides_what_matters_is_found_out(task):
    first, second = (task.observe(state) for state in find_lookalikes(task))
    assert all(first[key].sum() == second[key].sum() for key in first)


@pytest.mark.parametrize("task", [suite.Even(4), suite.Reachable(3), suite.Ferry(2), make_task("BlocksWorld", n=3)])
def test_a_full_observation_is_not_accused(task):
    assert find_lookalikes(task) is None
