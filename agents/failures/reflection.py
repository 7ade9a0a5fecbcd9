"""Reflection on a policy's failures: the conditions that they share, and the smallest that can be found."""

import contextlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from agents.evaluation.solutions import Solution
from agents.failures.conditions import Condition, find_conditions, meets
from agents.failures.trials import Trials, trials
from agents.policy import Policy
from frgr_gym import InputError, State, Task
from frgr_gym.core.state import batch_size, join, select
from frgr_gym.core.task import Instance

MAX_INSTANCES = 4000
ENOUGH = 200  # failures, and as many successes
SHRINKING_SHARE = 0.25  # of the time
INSTANCES_PER_SIZE = 500  # while shrinking
MAX_REPLAYS = 10  # of one batch's failures; with chance, one need not fail again


@dataclass
class Reflection:
    instances: int  # how many were played, at the task's size
    failures: int
    conditions: list[Condition]
    n: int  # the size of `instance`
    instance: Instance | None  # a small one that fails when it is replayed with the same seed


def reflect(
    policy: Policy,
    task: Task,
    seed: int = 0,
    seconds: float = 3.0,
    resized: Callable[[int], Task] | None = None,
    known: State | None = None,
) -> Reflection:
    """Play fresh instances for about `seconds` of CPU time, and mine those that fail.

    `resized` gives the task at a smaller n, where a smaller failure is looked for. `known` holds instances that have
    failed already, one of which serves if no other is found.
    """
    policy.require_room(task.objects)
    deadline = time.process_time() + (1 - SHRINKING_SHARE) * seconds
    batches, failed = [], np.zeros(0, bool)
    for batch in trials(policy, task, seed, MAX_INSTANCES, deadline):
        batches.append(batch)
        failed = np.append(failed, batch.failed)
        if min(failed.sum(), (~failed).sum()) >= ENOUGH:
            break
    conditions = find_conditions(join([batch.measures for batch in batches]), failed) if batches else []

    def example(task: Task, batches: Iterable[Trials]) -> Instance | None:
        """From the first batch that has a failure which meets the first condition."""
        for measures, failed, failures in batches:
            typical = meets(conditions[0].bounds, measures)[failed] if conditions else slice(None)
            if (instance := _replayable(policy, task, select(failures, typical), seed)) is not None:
                return instance
        return None

    n, instance = task.n, example(task, reversed(batches))
    if instance is None and known is not None:
        instance = _replayable(policy, task, known, seed)
    # A bisection, which takes it that a policy that fails at one size fails at the larger ones too.
    lowest, deadline = task.min_n, time.process_time() + SHRINKING_SHARE * seconds
    while resized and instance is not None and lowest < n and (now := time.process_time()) < deadline:
        size, found = (lowest + n) // 2, None
        with contextlib.suppress(InputError):  # the task's arguments may rule out a size
            smaller = resized(size)
            found = example(smaller, trials(policy, smaller, seed, INSTANCES_PER_SIZE, (now + deadline) / 2))
        if found is None:
            lowest = size + 1
        else:
            n, instance = size, found
    return Reflection(len(failed), int(failed.sum()), conditions, n, instance)


def _replayable(policy: Policy, task: Task, failures: State, seed: int) -> Instance | None:
    """The failure with the fewest true atoms that fails again as `evaluate --instance` plays it."""
    if not (count := batch_size(failures)):
        return None
    atoms = sum(np.count_nonzero(x.reshape(count, -1), axis=1) for x in task.observe(failures).values())
    for row in np.argsort(atoms, kind="stable")[:MAX_REPLAYS].tolist():
        instance = task.to_instance(failures, row)
        with contextlib.suppress(InputError):
            if not Solution.by(policy, task, task.from_instance(instance), seed).solved:
                return instance
    return None
