"""Early stopping. Real facts are incomplete, so even the right rule errs: training ends when the loss stalls."""

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from frgr_gym.support import checks

THRESHOLDS = np.array(sorted(np.arange(-6, 6.1, 0.25), key=abs))  # of equally good ones, the nearest to 0 wins
PROGRESS = 0.98  # of the lowest loss so far


@dataclass(frozen=True, kw_only=True)
class Patience:
    interval: int = 50
    """Batches between exams, at least."""
    patience: int = 4
    """Exams in a row without progress that lower the learning rate."""
    decays: int = 2
    """How often it is lowered before the machine counts as settled."""
    attempts: int = 3
    """Machines to train, while they settle without having learnt the relation."""

    def __post_init__(self) -> None:
        checks.in_ranges(self, whole=(1, 10**6), real=(0, 1), decays=(0, 10**6))


class Exam(NamedTuple):
    loss: float  # per entity
    f1: float  # at the threshold
    threshold: float
    margin: float  # the least distance of a logit from 0, on the right side


def grade(logits: np.ndarray, true: np.ndarray, facts: int, entities: int) -> Exam:
    """`facts` counts the true atoms, queried or not."""
    said, right = (len(x) - np.searchsorted(np.sort(x), THRESHOLDS, "right") for x in (logits, logits[true]))
    f1, margins = 2 * right / (said + facts), np.where(true, logits, -logits)
    loss = np.logaddexp(0, -margins).sum(dtype=float) / entities
    return Exam(float(loss), float(f1.max()), float(THRESHOLDS[f1.argmax()]), float(margins.min()))


def pass_mark(facts: int, tuples: int) -> float:
    """Halfway from the F1 of calling every tuple true to 1."""
    return (1 + 2 * facts / (facts + max(facts, tuples))) / 2


def commonest_share(classes: np.ndarray, subjects: int) -> float:
    """The F1 of giving every subject the commonest class."""
    return 2 * int(np.bincount(classes).max()) / (len(classes) + subjects)


class Verdict(enum.Enum):
    GO_ON = enum.auto()
    SLOW_DOWN = enum.auto()
    SETTLED = enum.auto()


@dataclass
class Attempt:
    """The early-stopping state of one set of initial weights."""

    lowest: float = math.inf
    stale: int = 0
    decays: int = 0

    def record(self, loss: float, numbers: Patience) -> Verdict:
        self.lowest, self.stale = (loss, 0) if loss < PROGRESS * self.lowest else (self.lowest, self.stale + 1)
        if self.stale < numbers.patience:
            return Verdict.GO_ON
        if self.decays == numbers.decays:
            return Verdict.SETTLED
        self.stale, self.decays = 0, self.decays + 1
        return Verdict.SLOW_DOWN
