"""Lessons, exams, promotion, demotion, and the replay of failed instances."""

import enum
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from curricula.schedule import MAX_INSTANCES, Schedule
from curricula.supply import Arguments, Fresh, Page, Scarce
from frgr_gym import InputError, State, Task
from frgr_gym.core.state import batch_size, join, select
from frgr_gym.support import checks

Judge = Callable[[Task, State], ArrayLike]
"""Plays a batch of instances as well as the learner can, and says which it solved."""

MEMORY = 0.9  # how much of the recent success rate carries over from one batch to the next
HOPELESS = 0.05


class Verdict(enum.StrEnum):
    FAILED = "failed"
    PROMOTED = "promoted"
    GRADUATED = "graduated"


class Exam(NamedTuple):
    lesson: int
    played: int
    failures: int
    verdict: Verdict


@dataclass
class Progress:
    lesson: int
    graduated: bool = False
    success: float = 0.0  # a moving average that starts each lesson at 0
    weight: float = 0.0  # what it would be had every attempt succeeded
    batches: int = 0
    next_exam: int = 0
    hopeless: int = 0  # batches in a row
    stuck: int = 0  # batches since the highest lesson so far was reached
    highest: int = 0


class Curriculum:
    """Train on `draw`, tell `record` how it went, and call `examine` when `exam_due`, until `graduated`.

    Args:
        env: a task's name or id.
        schedule: the lessons and the rest of the numbers.
        arguments: for the task's constructor, beside n; or a function that gives them for each n.
        final_arguments: further variants of the task that the last exam covers, such as `[{"distance": 5}]`.
        examples: train on this many instances only, all lessons together. Exams are then fixed, and never replayed.
        seed: for all instances and draws.
    """

    def __init__(
        self,
        env: str,
        schedule: Schedule | None = None,
        arguments: Arguments | Callable[[int], Arguments] | None = None,
        final_arguments: Sequence[Arguments] = (),
        examples: int | None = None,
        seed: int = 0,
    ) -> None:
        self.schedule = schedule = schedule or Schedule()
        if not isinstance(schedule, Schedule):
            raise InputError(f"Give a schedule such as Schedule(last=8); got {checks.show(schedule)}.")
        checks.integer("seed", seed, 0, 2**64 - 1)
        schedule.check_examples(examples)
        fresh = Fresh(
            env, arguments if callable(arguments) else lambda n: arguments or {}, final_arguments, schedule.last
        )
        fresh.task(schedule.first)  # so that a first lesson too small for the task is refused now
        lessons = range(schedule.first, schedule.last + 1)
        self._supply = fresh if examples is None else Scarce(fresh, lessons, examples, schedule.last_share, seed)
        self._rng = np.random.default_rng([seed, 0])
        self._pools: dict[str, State] = {}
        self.restart()

    def restart(self) -> None:
        """Go back to the first lesson, for a new learner."""
        self.progress = Progress(self.schedule.first)
        self._move_to(self.schedule.first)

    @property
    def lesson(self) -> int:
        """The n now being learnt."""
        return self.progress.lesson

    @property
    def task(self) -> Task:
        return self._supply.task(self.lesson)

    @property
    def graduated(self) -> bool:
        return self.progress.graduated

    @property
    def success(self) -> float:
        """The recent success rate in training, in this lesson."""
        return self.progress.success / (self.progress.weight or 1)

    @property
    def exam_due(self) -> bool:
        progress = self.progress
        return progress.batches >= progress.next_exam and progress.success >= self.schedule.ready

    def draw(self, count: int) -> tuple[Task, State]:
        """A batch of training instances, all of one size."""
        checks.integer("count", count, 1, MAX_INSTANCES)
        schedule, rng, parts = self.schedule, self._rng, []
        if self._pools:
            n, shares = self.lesson, {"failed": schedule.replay_failed, "solved": schedule.replay_solved}
            offset = rng.random()  # so that the shares hold in every batch, and on average for a batch of one
            ends = [math.ceil(total * count - offset) for total in itertools.accumulate(shares.values(), initial=0)]
            for name, (start, end) in zip(shares, itertools.pairwise(ends), strict=True):
                if end > start and (pool := self._pools.get(name)):
                    parts.append(select(pool, rng.integers(batch_size(pool), size=end - start)))
        else:
            n = int(rng.integers(max(schedule.first, self.lesson - schedule.window + 1), self.lesson + 1))
        if missing := count - sum(map(batch_size, parts)):
            parts.append(self._supply.draw(rng, n, missing))
        return self._supply.task(n), join(parts)

    def sample(self, count: int) -> tuple[Task, State]:
        """Training instances from the middle lesson, to set a new learner's scales by."""
        checks.integer("count", count, 1, MAX_INSTANCES)
        n = (self.schedule.first + self.schedule.last) // 2
        return self._supply.task(n), self._supply.draw(self._rng, n, count)

    def record(self, solved: ArrayLike) -> bool:
        """Note which of a batch's attempts succeeded. Return whether that brought a demotion."""
        progress, solved = self.progress, _outcomes(solved)
        progress.batches += 1
        progress.stuck += 1
        progress.success = MEMORY * progress.success + (1 - MEMORY) * int(np.count_nonzero(solved)) / solved.size
        progress.weight = MEMORY * progress.weight + (1 - MEMORY)
        progress.hopeless = progress.hopeless + 1 if progress.success < HOPELESS else 0
        if demoted := 0 < self.schedule.patience <= progress.hopeless and self.lesson > self.schedule.first:
            self._move_to(self.lesson - 1)
        return demoted

    def examine(self, judge: Judge) -> Exam:
        """Sit the lesson's exam. Passing brings the next lesson; failing, the replay of what was failed."""
        schedule, lesson, supply = self.schedule, self.lesson, self._supply
        allowed = schedule.failures_allowed(lesson)
        played = failures = 0
        if isinstance(supply, Scarce):  # the training instances fill the pools, and must be mastered first
            played, failures = self._sit(judge, supply.revision(self._rng, lesson), 0, keep=True)
            if failures <= allowed * played // schedule.exam_size(lesson):
                self.progress.stuck = 0
                pages = supply.exam(self._rng, lesson, schedule.exam_size(lesson))
                played, failures = self._sit(judge, pages, allowed, keep=False)
            else:
                allowed = 0
        else:
            pages = supply.exam(self._rng, lesson, schedule.exam_size(lesson))
            played, failures = self._sit(judge, pages, allowed, keep=True)

        if failures > allowed:
            self.progress.next_exam = self.progress.batches + schedule.interval + int(schedule.rest * played)
            return Exam(lesson, played, failures, Verdict.FAILED)
        if lesson < schedule.last:
            self._move_to(lesson + 1)
            return Exam(lesson, played, failures, Verdict.PROMOTED)
        self.progress.graduated = True
        return Exam(lesson, played, failures, Verdict.GRADUATED)

    def state_dict(self) -> dict[str, Any]:
        """All that changes, as JSON values and NumPy arrays."""
        return {"progress": asdict(self.progress), "pools": dict(self._pools), "rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """A graduate goes on to the next lesson if this schedule has more of them."""
        if not isinstance(state, Mapping) or not state.keys() >= self.state_dict().keys():
            raise InputError(f"Give what a curriculum's state_dict() returned; got {checks.show(state)}.")
        progress, first, last = Progress(**state["progress"]), self.schedule.first, self.schedule.last
        if progress.lesson > last:
            raise InputError(f"The saved lesson is n = {progress.lesson}, outside {first}..{last}. Include it.")
        self.progress, self._pools = progress, dict(state["pools"])
        self._rng.bit_generator.state = state["rng"]
        if progress.lesson < first or (progress.graduated and progress.lesson < last):
            self._move_to(max(progress.lesson + 1, first))

    def _move_to(self, lesson: int) -> None:
        old = self.progress
        self.progress = Progress(
            lesson,
            batches=old.batches,
            next_exam=old.batches + self.schedule.interval,
            stuck=0 if lesson > old.highest else old.stuck,
            highest=max(lesson, old.highest),
        )
        self._pools = {}

    def _sit(self, judge: Judge, pages: Iterator[Page], allowed: int, keep: bool) -> tuple[int, int]:
        """How many instances were played, and how many failed."""
        played = failures = 0
        for task, state in pages:
            solved = _outcomes(judge(task, state))
            if solved.shape != (batch_size(state),):
                raise InputError(f"The judge was given {batch_size(state)} instances, and gave shape {solved.shape}.")
            played, failures = played + len(solved), failures + int(np.count_nonzero(~solved))
            if keep:
                self._keep("failed", select(state, ~solved))
                if self.schedule.replay_solved:
                    self._keep("solved", select(state, solved))
            if failures > allowed and (not keep or failures >= self.schedule.enough_failures):
                break
        return played, failures

    def _keep(self, name: str, state: State) -> None:
        if batch_size(state):
            kept = join([state, self._pools[name]]) if name in self._pools else state
            self._pools[name] = select(kept, slice(self.schedule.pool))


def _outcomes(solved: ArrayLike) -> np.ndarray:
    """Rewards given by mistake would count as successes, and no outcome at all as an exam without a failure."""
    given = checks.array(solved)
    if not given.size or (given.dtype != bool and not (given.dtype.kind in "iuf" and np.isin(given, (0, 1)).all())):
        raise InputError(f"Say for each instance whether it was solved, as True or False; got {checks.show(solved)}.")
    return given.astype(bool, copy=False)
