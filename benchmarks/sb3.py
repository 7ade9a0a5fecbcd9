"""The tables of docs/other-libraries.md: python -m benchmarks.sb3 learning, and python -m benchmarks.sb3 speed.

All on one thread, in CPU time.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
import tyro
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import VecEnv

from agents.sb3 import CurriculumCallback, FRGRCallback, LogicPolicy, logic_model, make_vec_env
from agents.sb3.models import LESSON_SETTINGS, PPO_SETTINGS, ROLLOUT, SETTINGS
from benchmarks.markdown import header, row
from frgr_gym import resolve_id

BUDGET, NUM_ENVS, TEST_EPISODES = 30_720, 16, 100
MLP = partial(MaskablePPO, "MultiInputPolicy", device="cpu")
AS_OURS = SETTINGS | LESSON_SETTINGS | PPO_SETTINGS | {"n_steps": ROLLOUT // NUM_ENVS, "learning_rate": 0.003}
LEARNERS: dict[str, tuple[Callable[..., Any], dict[str, int]]] = {
    "`LogicPolicy`, curriculum and FRGR": (partial(logic_model, MaskablePPO), {"pad_to": 10}),
    "`LogicPolicy`, n = 8 only": (partial(logic_model, MaskablePPO), {"n": 8}),
    "stock MLP, curriculum": (partial(MLP, **AS_OURS), {"pad_to": 10}),
    "stock MLP, n = 10 only, SB3's settings": (partial(MLP, n_steps=2048 // NUM_ENVS), {"n": 10}),
}


def success(model: MaskablePPO, **size: int) -> float:
    envs = make_vec_env("Sorting", TEST_EPISODES, **size)
    envs.seed(1_000_000)
    returns, _ = evaluate_policy(model, envs, TEST_EPISODES, return_episode_rewards=True)
    return float(np.mean(np.array(returns) > -0.005))  # a solved episode pays 1, less 0.01 for each of under 100 steps


def learn(make_model: Callable[..., Any], size: dict[str, int], seed: int) -> list[float]:
    """Steps, seconds, the last n trained at, and the success at n = 10 and 50."""
    start = time.process_time()
    model, lessons = make_model(make_vec_env("Sorting", NUM_ENVS, **size), seed=seed), CurriculumCallback()
    logic, padded = isinstance(model.policy, LogicPolicy), "pad_to" in size
    model.learn(BUDGET, callback=[lessons, *[FRGRCallback()] * logic] if padded else None)
    seconds, last = time.process_time() - start, lessons.curriculum.lesson if padded else size["n"]
    tests = [success(model, n=10), success(model, n=50)] if logic else [success(model, **size), np.nan]
    return [model.num_timesteps, seconds, last, *tests]


def learning(seeds: int) -> None:
    header("policy", "steps", "seconds", "last n", "solved at n = 10", "solved at n = 50")
    for name, learner in LEARNERS.items():
        steps, seconds, last, *tests = np.array([learn(*learner, seed) for seed in range(seeds)]).T
        solved = ["cannot run" if np.isnan(x).any() else f"{x.mean():.1%} ({x.min():.0%})" for x in tests]
        row(name, f"{np.median(steps):,.0f}", np.median(seconds), f"{np.median(last):.0f}", *solved)


def rate(envs: VecEnv, steps: int) -> float:
    """Steps a second, each with its mask, under random legal actions. The best of three, without the choosing."""
    rng, times = np.random.default_rng(0), []
    envs.seed(0)
    envs.reset()
    for _ in range(3):
        seconds = 0.0
        for _ in range(steps):
            start = time.process_time()
            masks = get_action_masks(envs)
            seconds += time.process_time() - start
            actions = (rng.random(masks.shape, np.float32) + masks).argmax(axis=1)
            start = time.process_time()
            envs.step(actions)
            seconds += time.process_time() - start
        times.append(seconds)
    return envs.num_envs * steps / min(times)


def speed() -> None:
    header("task", "n", "environments", "`DummyVecEnv`", "`TaskVecEnv`", "ratio")
    for name in ("Sorting", "Path", "BlocksWorld"):
        for n, count, steps in ((10, 16, 400), (10, 256, 40), (50, 16, 200)):
            theirs = rate(
                env_util.make_vec_env(resolve_id(name), count, env_kwargs={"n": n, "render_mode": None}), steps
            )
            ours = rate(make_vec_env(name, count, n=n), steps)
            row(name, n, count, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.1f}×")


def main(table: Literal["learning", "speed"], /, seeds: int = 5) -> None:
    """Print a table. --seeds is for the learning one."""
    torch.set_num_threads(1)
    learning(seeds) if table == "learning" else speed()


if __name__ == "__main__":
    tyro.cli(main)
