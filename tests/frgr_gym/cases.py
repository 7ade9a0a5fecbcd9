"""Every built-in environment, so that registering one is enough to have it tested."""

import gymnasium as gym
import pytest

import frgr_gym

IDS = [id for id in frgr_gym.task_ids() if id.startswith("frgr/")]
CASES = [pytest.param(id, {}, id=id) for id in IDS]
CASES.append(pytest.param("frgr/BlocksWorld-v0", {"encoding": "relational"}, id="relational"))
SEQUENTIAL = [case for case in CASES if isinstance(frgr_gym.make_task(case.values[0]), frgr_gym.SequentialTask)]

every_case = pytest.mark.parametrize(("id", "arguments"), CASES)
every_sequential_case = pytest.mark.parametrize(("id", "arguments"), SEQUENTIAL)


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
