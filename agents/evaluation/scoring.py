"""How well a policy does on fresh instances."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from agents.evaluation.playing import greedy, play
from agents.policy import Policy
from agents.runs.display import Display
from agents.runs.scores import share, tabulate
from frgr_gym import Episodes, OneStepTask, SequentialTask, State, Task

FACTS_AT_ONCE = 2**21  # so that a batch's floats stay in the cache

Scores = dict[str, Any]


def fresh(task: Task, episodes: int, seed: int) -> Iterator[State]:
    """Test instances, from a stream that no training run draws on."""
    rng, size = np.random.default_rng([seed, 3, task.n]), max(1, FACTS_AT_ONCE // task.fact_count)
    for first in range(0, episodes, size):
        yield task.generate(rng, min(size, episodes - first))


def score(policy: Policy, task: Task, episodes: int, seed: int) -> Scores:
    policy.require_room(task.objects)
    if isinstance(task, SequentialTask):
        return _score_moves(policy, task, fresh(task, episodes, seed))
    assert isinstance(task, OneStepTask)
    return _score_predictions(policy, task, fresh(task, episodes, seed))


def _score_moves(policy: Policy, task: SequentialTask, batches: Iterator[State]) -> Scores:
    players = {"": greedy(policy)} | ({"expert_": Episodes.expert} if task.has_expert else {})
    results = np.concatenate(
        [[play(choose, task, starts) for choose in players.values()] for starts in batches], axis=-1
    )
    scores: Scores = {"episodes": results.shape[-1]}
    for who, (success, steps) in zip(players, results.mean(axis=-1).tolist(), strict=True):
        scores |= {f"{who}success_rate": success, f"{who}mean_steps": steps}
    return scores


def _score_predictions(policy: Policy, task: OneStepTask, batches: Iterator[State]) -> Scores:
    counts = np.zeros(6, int)
    for state in batches:
        said, true = (atoms[:, task.scored] != 0 for atoms in (policy.act(task.observe(state)), task.target(state)))
        perfect, empty = (said == true).all(axis=1), ~true.any(axis=1)
        counts += [len(true), perfect.sum(), empty.sum(), (said & true).sum(), said.sum(), true.sum()]
    episodes, successes, empties, found, predicted, wanted = counts.tolist()
    return {
        "episodes": episodes,
        "success_rate": successes / episodes,
        "mean_steps": 1.0,
        "floor": empties / episodes,
        "precision": share(found, predicted),
        "recall": share(found, wanted),
    }


COLUMNS = {
    "episodes": ("instances", "d"),
    "success_rate": ("success", ".1%"),
    "mean_steps": ("steps", ".2f"),
    "expert_success_rate": ("expert's success", ".1%"),
    "expert_mean_steps": ("expert's steps", ".2f"),
    "floor": ('"always false"', ".1%"),
    "precision": ("precision", ".2%"),
    "recall": ("recall", ".2%"),
}


def show(display: Display, test: Mapping[str, Scores]) -> None:
    """A row for each size."""
    if test:
        first = next(iter(test.values()))
        columns = {key: COLUMNS[key] for key in first if key != "mean_steps" or "floor" not in first}
        tabulate(display, "On fresh instances:", "n", test, columns)
