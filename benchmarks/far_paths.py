"""How far a policy for Path finds its goal: `python -m benchmarks.far_paths RUN`.

Path's own generator has no far goals, so these are long trees, and the same with further edges that make cycles.
"""

import numpy as np
import tyro

from agents.evaluation.playing import greedy, play
from agents.networks.threads import limit_threads
from agents.policy import load_policy
from examples.suite.graphs import distances, shuffled, trees
from frgr_gym import State, make_task

DISTANCES = 10, 20, 40


def far_apart(rng: np.random.Generator, count: int, distance: int, cycles: bool) -> State:
    n, drawn = 5 * distance // 2, 4 * count
    edges = trees(rng, drawn, n) | (trees(rng, drawn, n) & (rng.random((drawn, n, 1)) < 0.3 * cycles))
    graphs = shuffled(rng, {"edges": edges | edges.swapaxes(1, 2), "goal": np.tile(np.arange(n) == 0, (drawn, 1))})
    far = distances(graphs["edges"], graphs["goal"]) == distance
    rows = far.any(axis=1).nonzero()[0][:count]
    route = far[rows].argmax(axis=1), graphs["goal"][rows].argmax(axis=1), np.full(len(rows), distance)
    return {"edges": graphs["edges"][rows].astype(np.int8), "route": np.stack(route, axis=1)}


def main(run: str, /, episodes: int = 30) -> None:
    policy, rng = load_policy(run), np.random.default_rng(0)
    with limit_threads(1):
        for cycles in (False, True):
            for distance in DISTANCES:
                starts = far_apart(rng, episodes, distance, cycles)
                solved, _ = play(greedy(policy), make_task("Path", n=starts["edges"].shape[1]), starts)
                print(f"{'cycles' if cycles else 'trees'}, distance {distance}: {solved.sum()} of {len(solved)}")


if __name__ == "__main__":
    tyro.cli(main)
