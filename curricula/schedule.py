"""A curriculum's numbers."""

import math
from dataclasses import dataclass
from typing import ClassVar

from frgr_gym import InputError
from frgr_gym.support import checks

MAX_INSTANCES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Time is counted in batches: calls of `Curriculum.record`."""

    first: int = 4
    """The first lesson's n."""
    last: int = 12
    """The last lesson's n. There is a lesson for each n between at which the task can draw."""
    easiest: int = 0
    """If it is not 0, a learner with next to no success in the first lesson is moved down, as far as this n."""
    window: int = 1
    """Batches are drawn from this many of the latest lessons, until an exam is failed."""
    revision: float = 0.0
    """The share of batches that are drawn from any earlier lesson."""

    interval: int = 10
    """Batches between exams."""
    rest: float = 0.02
    """Further batches before the next exam, for each instance that a failed exam played."""
    ready: float = 0.5
    """No exam is held while the moving average of success in training, which starts each lesson at 0, is below this."""
    exam: int = 64
    """Instances in an exam."""
    final_exam: int = 2000
    """Instances in the last lesson's exam, which allows no failure."""
    candidate_exam: int = 0
    """If it is not 0, who passes the last lesson is a candidate, and graduates by an exam this many times as large."""
    at_once: bool = False
    """Whether a passed exam makes the next one due at once."""
    slack: float = 0.05
    """The share of an earlier exam that may be failed."""
    slack_per_lesson: float = 0.0
    """And a further share for each lesson still to come."""
    patience: int = 20
    """Batches in a row with next to no success that bring a demotion; 0 for none."""

    pool: int = 64
    """How many failed exam instances are kept for replay, and how many solved ones."""
    enough_failures: int = 8
    """A failed exam stops once it has found this many."""
    replay_failed: float = 0.375
    """The share of a batch that is drawn from the failed instances, once there are some."""
    replay_solved: float = 0.0
    """And from the solved ones. The rest is fresh."""
    last_share: float = 0.0
    """With a fixed set of examples, the share that is kept for the last lesson before the rest are split evenly."""

    RANGES: ClassVar[dict[str, checks.Range]] = dict.fromkeys(
        ("patience", "easiest", "candidate_exam"), (0, MAX_INSTANCES)
    )

    def __post_init__(self) -> None:
        checks.in_ranges(self, whole=(1, MAX_INSTANCES), real=(0, 1), **self.RANGES)
        if self.first > self.last:
            raise InputError(f"The last lesson (n = {self.last}) comes before the first (n = {self.first}). Raise it.")
        if self.replay_failed + self.replay_solved > 1:
            raise InputError("replay_failed and replay_solved are shares of one batch, so their sum is at most 1.")

    @property
    def lowest(self) -> int:
        return min(self.easiest or self.first, self.first)

    def exam_size(self, lesson: int) -> int:
        return self.final_exam if lesson == self.last else self.exam

    def failures_allowed(self, lesson: int, instances: int) -> int:
        share = (lesson < self.last) * self.slack + (self.last - lesson) * self.slack_per_lesson
        return math.floor(round(share * instances, 6))
