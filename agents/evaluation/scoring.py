"""How well a policy does on fresh instances."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from agents.evaluation.playing import OutOfTime, greedy, play, until
from agents.policy import Policy
from agents.runs.display import Display
from agents.runs.scores import share, tabulate
from frgr_gym import Episodes, InputError, OneStepTask, SequentialTask, State, Task
from frgr_gym.core.state import batch_size, select

FACTS_AT_ONCE = 2**21  # so that a batch's floats stay in the cache

Scores = dict[str, Any]
Failures = dict[int, State]  # by size, some of the instances that failed
Record = Callable[[State, np.ndarray], None]  # is told of a batch, and which of it were solved


def fresh(task: Task, episodes: int, seed: int) -> Iterator[State]:
    """Test instances, from a stream that no training run draws on."""
    rng, size = np.random.default_rng([seed, 3, task.n]), max(1, FACTS_AT_ONCE // task.fact_count)
    for first in range(0, episodes, size):
        yield task.generate(rng, min(size, episodes - first))


def chance(seed: int) -> np.random.Generator:
    """For the moves of a task with chance, in a test."""
    return np.random.default_rng([seed, 5])


def score(
    policy: Policy, task: Task, episodes: int, seed: int, seconds: float = math.inf, failures: Failures | None = None
) -> Scores:
    """With a limit on the time, `episodes` in the result says how many were played. It adds to `failures`."""

    def record(starts: State, solved: np.ndarray) -> None:
        if failures is not None and not solved.all():
            failures.setdefault(task.n, select(starts, ~solved))

    policy.require_room(task.objects)
    batches, deadline = fresh(task, episodes, seed), time.monotonic() + seconds
    if seconds < math.inf:
        batches = _doubling(batches, deadline)
    if isinstance(task, SequentialTask):
        return _score_moves(policy, task, batches, seed, deadline, record)
    assert isinstance(task, OneStepTask)
    return _score_predictions(policy, task, batches, record)


def _doubling(batches: Iterator[State], deadline: float) -> Iterator[State]:
    """The same instances, 1, 2, 4, … at a time until the deadline, so that a slow test still completes some."""
    size = 1
    for state in batches:
        while batch_size(state):
            yield select(state, slice(size))
            if time.monotonic() > deadline:
                return
            state, size = select(state, slice(size, None)), min(2 * size, FACTS_AT_ONCE)


def _score_moves(
    policy: Policy, task: SequentialTask, batches: Iterator[State], seed: int, deadline: float, record: Record
) -> Scores:
    players = {"": greedy(policy)} | ({"expert_": Episodes.expert} if task.has_expert else {})
    timed, parts = [(until(deadline, time.monotonic, player), chance(seed)) for player in players.values()], []
    # A batch that runs out of time is dropped whole, because the episodes of it that ended are the easy ones.
    with contextlib.suppress(OutOfTime):
        for starts in batches:
            parts.append([play(choose, task, starts, rng) for choose, rng in timed])
            record(starts, parts[-1][0][0])
    if not parts:
        raise InputError("No episode ended in the time allowed. Raise --test-seconds, or use `frgr evaluate`.")
    results = np.concatenate(parts, axis=-1)
    scores: Scores = {"episodes": results.shape[-1]}
    for who, (success, steps) in zip(players, results.mean(axis=-1).tolist(), strict=True):
        scores |= {f"{who}success_rate": success, f"{who}mean_steps": steps}
    return scores


def _score_predictions(policy: Policy, task: OneStepTask, batches: Iterator[State], record: Record) -> Scores:
    counts = np.zeros(6, int)
    for state in batches:
        said, true = (atoms[:, task.scored] != 0 for atoms in (policy.act(task.observe(state)), task.target(state)))
        perfect, empty = (said == true).all(axis=1), ~true.any(axis=1)
        record(state, perfect)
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
