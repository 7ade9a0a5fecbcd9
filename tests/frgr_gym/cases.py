"""Every built-in environment, so that registering one is enough to have it tested."""

import gymnasium as gym
import numpy as np
import pytest

import frgr_gym

IDS = [id for id in frgr_gym.task_ids() if id.startswith("frgr/")]
CASES = [pytest.param(id, {}, id=id) for id in IDS]
CASES.append(pytest.param("frgr/BlocksWorld-v0", {"encoding": "relational"}, id="relational"))
SEQUENTIAL = [case for case in CASES if isinstance(frgr_gym.make_task(case.values[0]), frgr_gym.SequentialTask)]

every_case = pytest.mark.parametrize(("id", "arguments"), CASES)
every_sequential_case = pytest.mark.parametrize(("id", "arguments"), SEQUENTIAL)


class Lamps(frgr_gym.SequentialTask):
    """Switch off n lit lamps."""

    default_n = 3
    predicates = {"unary": ("IsLit",)}  # noqa: RUF012

    def draw(self, rng, count):
        return {"lit": np.ones((count, self.n), bool)}

    def observe(self, state):
        return {"unary": frgr_gym.channels(state["lit"])}

    def mask(self, state):
        return state["lit"].astype(np.int8)

    def move(self, state, rows, actions):
        state["lit"][rows, actions] = False

    def solved(self, state):
        return ~state["lit"].any(axis=1)

    def default_horizon(self, state):
        return 30 * self.n

    def expert(self, state):
        return state["lit"].argmax(axis=1)


class Slippery(Lamps):
    """A switch works half the time."""

    def move(self, state, rows, actions, rng):
        state["lit"][rows, actions] = rng.random(len(rows)) < 0.5


def make(name, **arguments):
    return gym.make(frgr_gym.resolve_id(name), **arguments).unwrapped


def play(env, steps):
    """Everything that an environment returns under a mix of expert and random actions."""
    env.action_space.seed(0)
    record = []
    for step in range(steps):
        record.append(env.step(env.unwrapped.expert_action() if step % 3 else env.action_space.sample()))
        if isinstance(env, gym.Env) and (record[-1][2] or record[-1][3]):
            record.append(env.reset())
    return record
