"""Steps a second of every environment beside CartPole-v1, as a Markdown table: python benchmarks/environments.py

All go through `gym.make` or `gym.make_vec` with the default wrappers, on one thread, with resets and instance
generation included. Actions are random, and legal where there is a mask. They are recorded in a first pass and
replayed from the same seed, so that the time is the environment's alone. Each figure is the best of three replays.
"""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import gymnasium as gym
import numpy as np

import frgr_gym

NUM_ENVS = 256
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


def best_time(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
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
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    def copy() -> None:
        for _ in actions:
            for array in observation.values():
                array.copy()

    seconds = best_time(replay)
    return NUM_ENVS * steps / seconds, episodes / seconds, seconds / best_time(copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"among {list(CASES)}; all by default")
    print("| environment | single, n = 10 | vector, n = 10 | vector, n = 20: episodes/s | vector, n = 50 |")
    print("|---|--:|--:|--:|--:|")
    for case in parser.parse_args().cases or CASES:
        name, arguments = CASES[case]
        id = frgr_gym.resolve_id(name)
        cartpole = single_rate("CartPole-v1", 10_000)  # again for each row, in case the machine's load has changed
        single = single_rate(id, 10_000, n=10, **arguments)
        vector, _, _ = vector_run(id, 1000, n=10, **arguments)
        _, episodes, _ = vector_run(id, 160, n=20, **arguments)
        long_episodes = name in ("Sorting", "BlocksWorld")
        large, large_episodes, copies = vector_run(id, 410 if long_episodes else 30, n=50, **arguments)
        at_50 = f"{large:,.0f} steps/s, {copies:.1f}× a copy" if long_episodes else f"{large_episodes:,.0f} episodes/s"
        print(
            f"| {case} | {single:,.0f} ({single / cartpole:.2f}×) | {vector:,.0f} ({vector / cartpole:.1f}×) "
            f"| {episodes:,.0f} | {at_50} |",
            flush=True,
        )
    print(f"| CartPole-v1 | {cartpole:,.0f} (1×) | | | |")


if __name__ == "__main__":
    main()
