"""Tasks written outside the package."""

import functools
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import frgr_gym
from frgr_gym import InputError
from frgr_gym.env import TaskEnv

EXAMPLE = "colouring:example/Colouring-v0"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    yield type(frgr_gym.make_task(EXAMPLE))
    del gym.registry["example/Colouring-v0"], sys.modules["colouring"]


class Triangles(frgr_gym.OneStepTask):
    """Uses every arity, and tells whether anything is true of a triple."""

    action_arity = 0
    predicates = {"nullary": ("Flag",), "unary": (), "ternary": ("Between",)}  # noqa: RUF012

    def draw(self, rng, count):
        return {key: rng.random((count, *shape)) < 0.02 for key, shape in self.shapes.items()}

    def target(self, state):
        return state["ternary"].any(axis=(1, 2, 3)).astype(np.int8)


@pytest.mark.filterwarnings("error")
def test_the_example_passes_the_checker(example):
    for n in (3, 10):
        check_env(gym.make(EXAMPLE, n=n).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("n", [3, 8, 50])
def test_the_examples_expert_colours_every_tree(example, n):
    envs = gym.make_vec(EXAMPLE, 20, n=n)
    envs.reset(seed=0)
    for _ in range(n - 2):
        *_, info = envs.step(envs.expert_action())
    assert info["is_success"].all()


def test_the_examples_vector_agrees_with_single_environments(example):
    native, sync = gym.make_vec(EXAMPLE, 3, n=4), gym.make_vec(EXAMPLE, 3, "sync", n=4)
    assert data_equivalence(native.reset(seed=0), sync.reset(seed=0))
    native.action_space.seed(0)
    for _ in range(100):
        actions = native.action_space.sample()
        assert data_equivalence(native.step(actions)[:4], sync.step(actions)[:4])


def test_given_instances_need_no_code(example):
    env = gym.make(EXAMPLE, n=4)
    first = env.reset(seed=0)
    instance = env.unwrapped.instance
    assert data_equivalence(env.reset(options={"instance": instance}), first)
    for colours in ([1, 2, 0], [1, 2, 0, 0.5], "1200", None):
        with pytest.raises(InputError, match=r"'colours' must hold int64 of shape \(4,\)"):
            env.reset(options={"instance": {**instance, "colours": colours}})


def test_nullary_and_ternary_predicates():
    env = TaskEnv(Triangles, n=3)
    observation, _ = env.reset(options={"instance": {"facts": {"Flag": [[]], "Between": [[0, 1, 2]]}}})
    assert env.task.name == "Triangles" and list(env.predicates) == ["nullary", "ternary"]
    assert observation in env.observation_space and observation["nullary"][0] == observation["ternary"][0, 1, 2, 0] == 1
    assert env.task.to_instance(env.state) == env.instance
    assert env.step([1])[1] == 1
    with pytest.raises(InputError, match="limit is 512 MiB"):
        TaskEnv(Triangles, n=1000)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"predicates": {}}, "needs `predicates`"),
        ({"predicates": {"binery": ("A",)}}, "Did you mean binary"),
        ({"predicates": {"binary": "HasEdge"}}, "must be a list"),
        ({"draw": lambda self, rng, count: {"edges": np.zeros(7)}}, "first axis is count"),
        ({"observe": lambda self, state: {}}, "observe must return a dict with the keys"),
        ({"action_arity": 1}, r"mask\(state\) must be an array of shape \(2, 10\)"),
        ({"move": lambda self, state, rows, actions, generator: None}, "for chance also `rng`"),
        ({"default_horizon": lambda self, state: np.inf}, "finite number of steps"),
        ({"mask": lambda self, state: np.ones((2, 100), bool)}, r"astype\(np.int8\)"),
        ({"mask": lambda self, state: np.full((2, 100), 2, np.int8)}, "only 0 and 1"),
        ({"solved": lambda self, state: state["edges"][:, 0, 0]}, "Return a copy"),
        ({"solved": lambda self, state: np.ones(len(state["edges"]), bool)}, "only solved instances"),
    ],
)
def test_a_mistake_in_a_task_is_named(example, mistake, message):
    with pytest.raises(InputError, match=message):
        TaskEnv(type("Mistaken", (example,), mistake)).reset()


def test_only_a_whole_task_registers():
    with pytest.raises(InputError, match="Empty must define draw, target"):
        frgr_gym.register_task("my/Empty-v0", type("Empty", (frgr_gym.OneStepTask,), {}))
    with pytest.raises(InputError, match="must be a subclass"):
        frgr_gym.register_task("my/Empty-v0", dict)


def test_the_expert_is_optional(example):
    env = TaskEnv(type("Unaided", (example,), {"expert": frgr_gym.Task.expert}))
    env.reset()
    assert example().has_expert and not env.task.has_expert
    with pytest.raises(InputError, match="no expert"):
        env.expert_action()


def with_scored(how, value):
    def given(self):
        return value

    def in_the_constructor(self, n=None):
        Triangles.__init__(self, n)
        self.scored = value

    members = {
        "attribute": {"scored": value},
        "property": {"scored": property(given)},
        "cached": {"scored": functools.cached_property(given)},
        "constructor": {"__init__": in_the_constructor},
    }[how]
    members |= {"action_arity": 1, "target": lambda self, state: np.ones((len(state["nullary"]), 3), np.int8)}
    return TaskEnv(type("Scored", (Triangles,), members), n=3)


@pytest.mark.parametrize("how", ["attribute", "property", "cached", "constructor"])
@pytest.mark.parametrize("scored", [[1, 1, 0], *(np.array([1, 1, 0], kind) for kind in (bool, np.int8, int, float))])
def test_scored_may_be_any_zeros_and_ones(how, scored):
    env = with_scored(how, scored)
    assert env.task.scored.dtype == bool and env.task.scored.tolist() == [True, True, False]
    for action, reward in (([1, 1, 0], 1), ([1, 0, 1], 0.5)):
        env.reset()
        assert env.step(action)[1] == reward


@pytest.mark.parametrize(
    ("scored", "message"),
    [
        ([0, 0, 0], "all false"),
        ([1, 1], r"shape \(3,\)"),
        ([[1, 1, 1]], "flat"),
        (None, "flat"),
        ([0, 1, 2], "0 and 1"),
    ],
)
def test_a_wrong_scored_is_refused(scored, message):
    with pytest.raises(InputError, match=message):
        with_scored("property", scored)


def test_a_state_may_have_a_key_named_target():
    class Marked(frgr_gym.OneStepTask):
        predicates = {"unary": ("IsTarget",)}  # noqa: RUF012

        def draw(self, rng, count):
            return {"target": rng.random((count, self.n)) < 0.5}

        def observe(self, state):
            return {"unary": frgr_gym.channels(state["target"])}

        def target(self, state):
            return (~state["target"]).astype(np.int8)

    env = TaskEnv(Marked)
    observation, _ = env.reset(seed=0)
    assert env.step(1 - observation["unary"][:, 0])[1] == 1
