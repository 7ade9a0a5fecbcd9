"""Lessons, exams, promotion, demotion, and the replay of failed instances."""

import enum
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from curricula.lessons import Arguments, Batches, Given, Lessons, Scarce, Sizes
from curricula.schedule import MAX_INSTANCES, Schedule
from frgr_gym import InputError, State
from frgr_gym.core.state import batch_size, join, select
from frgr_gym.support import checks

Judge = Callable[[Any, Any], ArrayLike]
"""Takes a task and a batch of instances, as `draw` gives them, and says which the learner solves."""

MEMORY = 0.9  # how much of the recent success rate carries over from one batch to the next
HOPELESS = 0.05


class Verdict(enum.StrEnum):
    FAILED = "failed"
    PROMOTED = "promoted"  # to the next lesson, or to candidate
    GRADUATED = "graduated"


class Exam(NamedTuple):
    lesson: int  # or the size past the last lesson at which it was failed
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
    promoted: bool = False  # ever
    candidate: bool = False


class Curriculum:
    """Train on `draw`, tell `record` how it went, and call `examine` when `exam_due`, until `graduated`.

    Args:
        env: a task's name or id, for a lesson at each size. Or a list of lessons, each a list of instances of any kind;
            these are numbered from 1, and `draw` gives a lesson's number and a list in place of a task and a state.
        schedule: the lessons and the rest of the numbers.
        arguments: for the task's constructor, beside n; or a function that gives them for each n.
        final_arguments: further variants of the task that the last exam covers, such as `[{"distance": 5}]`.
        examples: train on this many instances only, all lessons together. Exams are then fixed, and never replayed.
        seed: for all instances and draws.

    Attributes:
        larger: for sizes past the last lesson, how many instances of each the last exam also has. None may be failed,
            and none is ever trained on.
    """

    def __init__(
        self,
        env: str | Sequence[Sequence[Any]],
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
        self.lessons: Lessons
        if isinstance(env, list | tuple):
            if arguments or final_arguments or examples is not None:
                raise InputError("arguments, final_arguments and examples are for a task's name. Leave them out.")
            self.lessons, self.schedule = Given(env), replace(schedule, first=1, last=len(env), easiest=0)
        else:
            by_size = arguments if callable(arguments) else lambda n: arguments or {}
            self.lessons = sizes = Sizes(str(env), by_size, final_arguments, schedule.last)
            sizes.task(schedule.first)  # so that a first lesson too small for the task is refused now
            if examples is not None:
                numbers = range(schedule.first, schedule.last + 1)
                self.lessons = Scarce(sizes, numbers, examples, schedule.last_share, seed)
        self.larger: Mapping[int, int] = {}
        self._rng = np.random.default_rng([seed, 0])
        self._pools: dict[str, State] = {}
        self.restart()

    def restart(self) -> None:
        """Go back to the first lesson, for a new learner."""
        self.passed: Any = {}  # for `review`: the learner, as it was when it last passed an exam
        self.progress = Progress(self.schedule.first)
        self._move_to(self._offered(self.schedule.first))

    @property
    def lesson(self) -> int:
        return self.progress.lesson

    @property
    def task(self) -> Any:
        return self.lessons.task(self.lesson)

    @property
    def graduated(self) -> bool:
        return self.progress.graduated

    @property
    def success(self) -> float:
        """The recent success rate in training, in this lesson."""
        return self.progress.success / (self.progress.weight or 1)

    @property
    def at_last_exam(self) -> bool:
        """Whether a pass in the next exam graduates."""
        return self.lesson == self.schedule.last and (self.progress.candidate or not self.schedule.candidate_exam)

    @property
    def exam_due(self) -> bool:
        progress = self.progress
        return progress.batches >= progress.next_exam and progress.success >= self.schedule.ready

    def draw(self, count: int) -> tuple[Any, Any]:
        """A batch of training instances, all of one lesson."""
        checks.integer("count", count, 1, MAX_INSTANCES)
        schedule, rng, parts = self.schedule, self._rng, []
        if schedule.revision and self.lesson > schedule.first and rng.random() < schedule.revision:
            n = self._offered(int(rng.integers(schedule.first, self.lesson)))
        elif self._pools:
            n, shares = self.lesson, {"failed": schedule.replay_failed, "solved": schedule.replay_solved}
            offset = rng.random()  # so that the shares hold in every batch, and on average for a batch of one
            ends = [math.ceil(total * count - offset) for total in itertools.accumulate(shares.values(), initial=0)]
            for name, (start, end) in zip(shares, itertools.pairwise(ends), strict=True):
                if end > start and (pool := self._pools.get(name)):
                    parts.append(select(pool, rng.integers(batch_size(pool), size=end - start)))
        else:
            earliest = max(schedule.lowest, self.lesson - schedule.window + 1)
            n = self._offered(int(rng.integers(earliest, self.lesson + 1)))
        if missing := count - sum(map(batch_size, parts)):
            parts.append(self.lessons.draw(rng, n, missing))
        return self.lessons.task(n), self.lessons.unpack(n, join(parts))

    def sample(self, count: int) -> tuple[Any, Any]:
        """Training instances from the middle lesson, to calibrate a new learner on."""
        checks.integer("count", count, 1, MAX_INSTANCES)
        n = self._offered((self.schedule.first + self.schedule.last) // 2)
        return self.lessons.task(n), self.lessons.unpack(n, self.lessons.draw(self._rng, n, count))

    def record(self, solved: ArrayLike) -> bool:
        """Note which of a batch's attempts succeeded. Return whether that brought a demotion."""
        progress, solved = self.progress, _outcomes(solved)
        progress.batches += 1
        progress.stuck += 1
        progress.success = MEMORY * progress.success + (1 - MEMORY) * int(np.count_nonzero(solved)) / solved.size
        progress.weight = MEMORY * progress.weight + (1 - MEMORY)
        progress.hopeless = progress.hopeless + 1 if progress.success < HOPELESS else 0
        return 0 < self.schedule.patience <= progress.hopeless and self._demote()

    def examine(self, judge: Judge) -> Exam:
        """Hold the lesson's exam. A pass leads to the next lesson; otherwise, the failed instances are replayed."""
        schedule, lesson, lessons = self.schedule, self.lesson, self.lessons
        times = schedule.candidate_exam if self.progress.candidate and self.at_last_exam else 0
        size, batches = lessons.exam(self._rng, lesson, schedule.exam_size(lesson) * (times or 1))
        allowed = schedule.failures_allowed(lesson, size)
        if isinstance(lessons, Scarce):  # the training instances fill the pools, and must be mastered first
            played, failures = self._play(judge, lessons.training_set(self._rng, lesson), 0, keep=True)
            if failures <= allowed * played // size:
                self.progress.stuck = 0
                played, failures = self._play(judge, batches, allowed, keep=False)
            else:
                allowed = 0
        else:
            played, failures = self._play(judge, batches, allowed, keep=True)

        if failures > allowed:
            self.progress.next_exam = self.progress.batches + schedule.interval + int(schedule.rest * played)
            return Exam(lesson, played, failures, Verdict.FAILED)
        if not self.at_last_exam:
            self._promote()
            return Exam(lesson, played, failures, Verdict.PROMOTED)
        for n, count in self.larger.items():
            more, failures = self._play(judge, lessons.exam(self._rng, n, count)[1], 0, keep=False)
            if failures:  # there is nothing to replay, and what is left to learn comes slowly
                self.progress.next_exam = self.progress.batches + schedule.interval + self.progress.stuck // 2
                return Exam(n, more, failures, Verdict.FAILED)
            played += more
        self.progress.graduated = True
        return Exam(lesson, played, failures, Verdict.GRADUATED)

    def review(
        self, solved: ArrayLike, judge: Judge, snapshot: Callable[[], Any], roll_back: Callable[[Any], Any]
    ) -> tuple[bool, Exam | None]:
        """`record` a batch and `examine` if it is time. Return whether the learner was demoted, and the exam.

        A demoted learner is rolled back to the snapshot that was taken when it last passed an exam.
        """
        if (demoted := self.record(solved)) and self.passed:
            roll_back(self.passed)
        exam = self.examine(judge) if self.exam_due else None
        if exam and exam.verdict != Verdict.FAILED and self.schedule.patience:
            self.passed = snapshot()
        return demoted, exam

    def state_dict(self) -> dict[str, Any]:
        """All that changes, as JSON values and NumPy arrays."""
        return {"progress": asdict(self.progress), "pools": dict(self._pools), "rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """A graduate goes on to the next lesson if this schedule has more of them."""
        if not isinstance(state, Mapping) or not state.keys() >= self.state_dict().keys():
            raise InputError(f"Give what a curriculum's state_dict() returned; got {checks.show(state)}.")
        progress, first, last = Progress(**state["progress"]), self.schedule.first, self.schedule.last
        if progress.lesson > last:
            raise InputError(f"The saved lesson is {progress.lesson}, outside {first}..{last}. Include it.")
        self.progress, self._pools = progress, dict(state["pools"])
        self._rng.bit_generator.state = state["rng"]
        if progress.lesson < self.schedule.lowest or (progress.graduated and progress.lesson < last):
            self._move_to(self._offered(max(progress.lesson + 1, first)))

    def _offered(self, n: int) -> int:
        """The first lesson from n on that has instances."""
        return next(filter(self.lessons.offers, itertools.count(n)))

    def _promote(self) -> None:
        if self.lesson < self.schedule.last:
            self._move_to(self._offered(self.lesson + 1))
        else:
            self.progress.candidate = True
        self.progress.promoted = True
        if self.schedule.at_once:
            self.progress.next_exam = self.progress.batches

    def _demote(self) -> bool:
        """Go back a lesson, or to half the size if the learner has yet to pass any. Return whether there was one."""
        lesson, lowest = self.lesson, self.schedule.lowest
        beginner = not (self.progress.promoted or self.passed)
        easier = range(max(lesson // 2, lowest), lesson) if beginner else reversed(range(lowest, lesson))
        if (n := next(filter(self.lessons.offers, easier), None)) is None:
            return False
        if beginner:
            self.progress.highest = 0  # so that climbing back counts as progress
        self._move_to(n)
        return True

    def _move_to(self, lesson: int) -> None:
        old = self.progress
        self.progress = Progress(
            lesson,
            batches=old.batches,
            next_exam=old.batches + self.schedule.interval,
            stuck=0 if lesson > old.highest else old.stuck,
            highest=max(lesson, old.highest),
            promoted=old.promoted,
        )
        self._pools = {}

    def _play(self, judge: Judge, batches: Batches, allowed: int, keep: bool) -> tuple[int, int]:
        """How many instances were played, and how many failed."""
        played = failures = 0
        for task, state in batches:
            solved = _outcomes(judge(task, self.lessons.unpack(self.lesson, state)))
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
