"""Which task an environment plays, in the form that a model or a curriculum can make it again from."""

from typing import Any, NamedTuple

import gymnasium as gym
from stable_baselines3.common.vec_env import VecEnv

from frgr_gym import InputError, Task

NOT_THE_TASKS = ("task", "n", "render_mode", "num_envs", "autoreset_mode", "vectorization_mode", "max_episode_steps")


class Origin(NamedTuple):
    env: str
    arguments: dict[str, Any]
    task: Task


def origin_of(env: Any) -> Origin:
    try:
        spec, task = (
            env.get_attr(name, 0)[0] if isinstance(env, VecEnv) else env.get_wrapper_attr(name)
            for name in ("spec", "task")
        )
    except AttributeError:
        spec = task = None
    if not isinstance(spec, gym.envs.registration.EnvSpec) or not isinstance(task, Task):
        raise InputError(
            f"Expected a registered task, from agents.sb3.make_vec_env or gym.make; got {type(env).__name__}."
        )
    module = type(task).__module__
    prefix = "" if module == "__main__" or module.startswith("frgr_gym.") else f"{module}:"
    return Origin(prefix + spec.id, {k: v for k, v in spec.kwargs.items() if k not in NOT_THE_TASKS}, task)
