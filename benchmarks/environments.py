"""Every environment's speed beside CartPole-v1 and its targets, as Markdown: python -m benchmarks.environments

All go through `gym.make` or `gym.make_vec` with the default wrappers, on one thread, with resets and instance
generation included. Actions are random, and legal where there is a mask. They are recorded in a first pass and
replayed from the same seed, so that the time is the environment's alone. Each figure is the best of three replays,
in processor time. A vector is in Gymnasium's default autoreset mode, where a reset takes a step and counts as one.
"""

import os
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import gymnasium as gym
import numpy as np
import tyro

import frgr_gym
from benchmarks.markdown import header, row

NUM_ENVS = 256
SINGLE_TARGET, VECTOR_TARGET = 0.5, 5  # times a single CartPole's steps a second, at n = 10
COPIES_TARGET = 3  # a step's time over that of copying its observations, at n = 50
PATH_RESETS_TARGET = 2000  # a second, at n = 50
AUTHORS_FAMILIES = 3600  # families of 20 a second from the generator of Dong et al.
ONE_STEP_TARGET = 10  # times that

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "Sorting": ("Sorting", {}),
    "Path": ("Path", {}),
    "BlocksWorld": ("BlocksWorld", {}),
    "BlocksWorld, relational": ("BlocksWorld", {"encoding": "relational"}),
} | {
    name: (name, {})
    for name in (
        *("HasFather", "HasSister", "IsGrandparent", "IsUncle", "IsMGUncle"),
        *("2-OutDegree", "4-Connectivity", "6-Connectivity", "AdjacentToRed"),
    )
}


def best_time(job: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(3):
        prepare()
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def record(env: Any, steps: int) -> list[Any]:
    """Random actions for a run from seed 0."""
    rng, actions = np.random.default_rng(0), []
    env.action_space.seed(0)
    unmasked = [env.action_space.sample() for _ in range(8)]
    _, info = env.reset(seed=0)
    for step in range(steps):
        if "action_mask" in info:
            mask = info["action_mask"]
            actions.append((rng.random(mask.shape, np.float32) + mask).argmax(axis=-1))
        else:
            actions.append(unmasked[step % 8] if unmasked[0].ndim else env.action_space.sample())
        _, _, terminated, truncated, info = env.step(actions[-1])
        if isinstance(env, gym.Env) and (terminated or truncated):
            _, info = env.reset()
    return actions


def single_rate(id: str, steps: int, **arguments: Any) -> float:
    env = gym.make(id, **arguments)
    actions = record(env, steps)

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / best_time(replay)


def vector_run(id: str, steps: int, **arguments: Any) -> tuple[float, float, float]:
    """Steps a second, episodes a second, and a step's time over that of copying its observations."""
    envs = gym.make_vec(id, num_envs=NUM_ENVS, **arguments)
    actions = record(envs, steps)
    observation, _ = envs.reset(seed=0)
    episodes = sum(int(np.logical_or(*envs.step(action)[2:4]).sum()) for action in actions)

    def replay() -> None:
        for action in actions:
            envs.step(action)

    def copy() -> None:
        for _ in actions:
            for array in observation.values():
                array.copy()

    seconds = best_time(replay, prepare=lambda: envs.reset(seed=0))
    return NUM_ENVS * steps / seconds, episodes / seconds, seconds / best_time(copy)


def against(figure: str, target: str, met: bool) -> str:
    return f"{figure} ({target}{'' if met else ': MISSED'})"


def beside_cartpole(rate: float, cartpole: float, target: float) -> str:
    return against(f"{rate:,.0f} = {rate / cartpole:.2f}×", f"≥ {target}×", rate >= target * cartpole)


def larger(id: str, arguments: dict[str, Any]) -> str:
    """The figure that matters at a larger n, which depends on how long the episodes are."""
    task = frgr_gym.make_task(id)
    if isinstance(task, frgr_gym.OneStepTask):
        episodes = vector_run(id, 160, n=20, **arguments)[1]
        times = episodes / AUTHORS_FAMILIES
        figure = f"n = 20: {episodes:,.0f} instances/s = {times:.0f}× the authors' {AUTHORS_FAMILIES:,} families"
        return against(figure, f"≥ {ONE_STEP_TARGET}×", times >= ONE_STEP_TARGET)
    if task.name == "Path":
        episodes = vector_run(id, 30, n=50, **arguments)[1]
        return against(f"n = 50: {episodes:,.0f} resets/s", f"≥ {PATH_RESETS_TARGET:,}", episodes >= PATH_RESETS_TARGET)
    steps, _, copies = vector_run(id, 410, n=50, **arguments)  # at least two whole episodes each
    figure = f"n = 50: {steps:,.0f} steps/s, {copies:.1f}× the time of a copy"
    return against(figure, f"≤ {COPIES_TARGET}×", copies <= COPIES_TARGET)


def main(cases: tuple[str, ...] = tuple(CASES), /) -> None:
    print("Steps a second, and their ratio to a single CartPole-v1's. Targets are in brackets.")
    header("environment", "CartPole", "single, n = 10", *(f"vector of {NUM_ENVS}, {n}" for n in ("n = 10", "larger")))
    for case in cases:
        name, arguments = CASES[frgr_gym.support.checks.choice("case", case, CASES)]
        id = frgr_gym.resolve_id(name)
        cartpole = single_rate("CartPole-v1", 10_000)  # again for each row, in case the machine's load has changed
        single = beside_cartpole(single_rate(id, 10_000, n=10, **arguments), cartpole, SINGLE_TARGET)
        vector = beside_cartpole(vector_run(id, 1000, n=10, **arguments)[0], cartpole, VECTOR_TARGET)
        row(case, f"{cartpole:,.0f}", single, vector, larger(id, arguments))


if __name__ == "__main__":
    tyro.cli(main)
