"""The sizes at which a task with no recipe of its own is taught, examined and tested."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agents.networks.interface import Network
from agents.training.recipes import Numbers
from curricula import Curriculum, Schedule
from curricula.lessons import PROBE, can_draw
from frgr_gym import OneStepTask, SequentialTask, Task

ONE_STEP_LESSONS = 6
LARGER_EXAM = ((2, 0, 256), (5, 1, 200), (5, 2, 200))  # (a, b, the most instances of size a·n + b)
EXAM_WORK, MOST_WORK = 3 * 10**11, 10**12  # of one size's instances together, and of a single one
MOST_BYTES = 2**30
TEST_MULTIPLE = 5
PASS_MARK = 0.95


def lessons(task: Task, given: Mapping[str, Any], make: Callable[[int], Task], grow: bool) -> Numbers:
    """What to change in the `given` lessons. With `grow`, smaller ones lead up to the task's own n."""
    numbers: Numbers = {} if isinstance(task, OneStepTask) or "easiest" in given else {"easiest": task.min_n}
    if grow:
        start = max(task.n // 2, task.n - ONE_STEP_LESSONS + 1) if isinstance(task, OneStepTask) else Schedule.first
        smaller = (n for n in range(max(start, task.min_n), task.n) if can_draw(lambda n=n: make(n)))  # type: ignore[misc]
        numbers["first"] = next(smaller, task.n)
    return numbers


def larger_exam(curriculum: Curriculum, network: Network) -> dict[int, int]:
    """How many instances of which sizes the last exam has: as many as this network plays in some seconds.

    The largest sizes are one odd and one even, since a wrong rule may hold for either kind alone.
    """
    lessons, last, counts = curriculum.lessons, curriculum.schedule.last, {}
    for multiple, extra, most in LARGER_EXAM:
        near = min(multiple * last, lessons.task(last).max_n)
        if near <= last or (n := next(filter(lessons.offers, (near + extra, near)), None)) is None:
            continue
        task = lessons.task(n)
        work = network.work(task.objects) * _steps(task)
        if work > MOST_WORK or network.bytes_needed(task.objects) > MOST_BYTES:
            break
        counts[n] = max(1, min(most, EXAM_WORK // work))
    return counts


def _steps(task: Task) -> int:
    if isinstance(task, SequentialTask):
        return max(1, int(task.horizons(task.generate(np.random.default_rng(0), PROBE)).mean()))
    return 1


def largest_test(task: Task) -> int:
    """For the task at its last lesson."""
    return min(TEST_MULTIPLE * task.n, task.max_n)


def falls_short(task: Task, scores: Mapping[str, Any]) -> bool:
    """Whether a size's scores in the closing test are too low. With chance, an expert's show what can be had."""
    best = scores.get("expert_success_rate", 1) if isinstance(task, SequentialTask) and task.stochastic else 1
    return scores["success_rate"] < PASS_MARK * best
