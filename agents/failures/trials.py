"""Fresh instances for reflection: what each is like, and whether the policy fails on it."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agents.evaluation.playing import OutOfTime, Player, greedy, play, until
from agents.evaluation.scoring import FACTS_AT_ONCE
from agents.failures.measures import Measures, measure
from agents.policy import Policy
from frgr_gym import Episodes, InputError, OneStepTask, SequentialTask, State, Task
from frgr_gym.core.state import assign, copy_of, select

MAX_BATCH = 128


class Trials(NamedTuple):
    measures: Measures
    failed: np.ndarray  # (instances,) bool
    failures: State  # the instances that failed, in order


def trials(policy: Policy, task: Task, seed: int, instances: int, deadline: float) -> Iterator[Trials]:
    """Batches that grow, up to about `instances` in all. One that `time.process_time` ends is dropped whole."""
    rng, size = np.random.default_rng([seed, 8, task.n]), 2
    with contextlib.suppress(OutOfTime):
        while instances > 0 and time.process_time() < deadline:
            size = max(1, min(2 * size, MAX_BATCH, FACTS_AT_ONCE // task.fact_count))
            yield _try(policy, task, task.generate(rng, size), rng, deadline)
            instances -= size


def _try(policy: Policy, task: Task, starts: State, rng: np.random.Generator, deadline: float) -> Trials:
    if isinstance(task, OneStepTask):
        wrong = (policy.act(task.observe(starts)) != 0) != (task.target(starts) != 0)
        failed = wrong[:, task.scored].any(axis=1)
        return Trials(measure(task, starts), failed, select(starts, failed))
    assert isinstance(task, SequentialTask)
    effort = {}
    if task.has_expert:
        expert = until(deadline, time.process_time, Episodes.expert)
        starts = _partly_solved(expert, task, starts, rng)
        effort["the number of steps that the expert takes"] = play(expert, task, starts, rng)[1]
    failed = ~play(until(deadline, time.process_time, greedy(policy)), task, starts, rng)[0]
    return Trials(measure(task, starts) | effort, failed, select(starts, failed))


def _partly_solved(expert: Player, task: SequentialTask, starts: State, rng: np.random.Generator) -> State:
    """About half of the starts are replaced by a state on the expert's way from there, as an instance of its own.

    A generator may make all its instances hard in the same way, and then only easier states can show that this is why
    they fail. The policy's own way would not do: where it leads depends on whether the policy fails.
    """
    solved, steps = play(expert, task, starts, rng)
    stops = rng.integers(steps) * solved * rng.integers(2, size=len(steps))
    starts, rows, step = copy_of(starts), np.flatnonzero(stops), 0
    episodes = Episodes(task, starts, rng)
    episodes.keep(rows)
    while len(episodes):
        _, terminated, truncated, *_ = episodes.step(expert(episodes))
        going, step = ~terminated & ~truncated, step + 1
        for row in np.flatnonzero(going & (stops[rows] == step)).tolist():
            with contextlib.suppress(InputError):  # a task need not accept every state as a start
                assign(starts, rows[row : row + 1], task.from_instance(task.to_instance(episodes.state, row)))
        going &= stops[rows] > step
        rows = rows[going]
        episodes.keep(going)
    return starts
