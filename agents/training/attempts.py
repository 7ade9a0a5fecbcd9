"""What a run has tried: one attempt for each set of new weights."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self


@dataclass
class Attempt:
    shape: str  # in words
    lesson: int = 0  # the highest that it reached
    failed_at: int = 0  # the largest size past the lessons at which it failed an exam
    success: float = 0.0  # in training, lately
    solved: int = 0  # training episodes
    graduated: bool = False

    @property
    def rank(self) -> tuple[bool, int, int, float]:
        return self.graduated, self.failed_at, self.lesson, self.success

    def passed_twice(self, last: int) -> bool:
        """Whether it passed at twice the size of the `last` lesson, and failed beyond that."""
        return self.failed_at > 2 * last

    def __str__(self) -> str:
        if self.graduated:
            return f"{self.shape} graduated"
        if self.failed_at:
            return f"{self.shape} passed every lesson but failed at n = {self.failed_at}"
        return f"{self.shape} got as far as n = {self.lesson}"


@dataclass
class Attempts:
    """The last is under way. `kept` is the recipe and the learner of the best one that is over."""

    all: list[Attempt]
    kept: dict[str, Any] = field(default_factory=dict)

    @property
    def latest(self) -> Attempt:
        return self.all[-1]

    @property
    def best(self) -> Attempt:
        return max(reversed(self.all), key=lambda attempt: attempt.rank)

    def state_dict(self) -> dict[str, Any]:
        return {"all": [asdict(attempt) for attempt in self.all], "kept": self.kept}

    @classmethod
    def from_state_dict(cls, state: Mapping[str, Any]) -> Self:
        return cls([Attempt(**attempt) for attempt in state["all"]], state["kept"])
