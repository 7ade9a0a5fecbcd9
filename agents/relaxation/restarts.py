"""Restarts of the search on one grounding, side by side on threads."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import numpy as np

from agents.relaxation.closure import make_closure
from agents.relaxation.descent import ANNEALING_PERIOD, START, UNDECIDED, Point, descend
from agents.relaxation.grounding import Grounding
from agents.relaxation.loss import make_valuation
from agents.relaxation.pinning import ban_conflicts, make_pins, unpin
from agents.relaxation.rounding import OVER_BUDGET, Objective, score, simplify

# The shortest restart, in steps, with pinning and without. A bad early pin is quicker to forget than to refute.
SHORTEST = {True: 16, False: 2 * ANNEALING_PERIOD}
# Effort is counted in derivations visited, not in seconds, so that a seed gives one result on any machine.
ROUND_WORK, PATIENCE_WORK = 5_000_000, 100_000_000
PATIENCE_STEPS = (3 * ANNEALING_PERIOD, 5000)


class Outcome(NamedTuple):
    verdict: int
    chosen: np.ndarray  # the places of the best program's rules
    score: float
    steps: int


def luby() -> Iterator[int]:
    """1, 1, 2, 1, 1, 2, 4, …: mostly short restarts, and ever longer ones, in which backtracking can finish."""
    for number in count(1):
        yield from (1 << power for power in range((number & -number).bit_length()))


class Walker:
    """One restart after another, each from fresh weights."""

    def __init__(
        self, grounding: Grounding, objective: Objective, period: int, pinning: bool, rng: np.random.Generator
    ) -> None:
        self.grounding, self.objective, self.period, self.pinning, self.rng = grounding, objective, period, pinning, rng
        rules = grounding.rules
        self.point = Point(
            np.empty(rules), np.empty(rules), np.empty(rules), np.empty(rules, int), np.zeros(rules, bool)
        )
        self.valuation, self.closure = make_valuation(grounding), make_closure(grounding)
        self.pins = make_pins(grounding)
        if pinning:
            ban_conflicts(grounding, self.closure, self.pins)
        self.record = score(grounding, objective, self.closure, self.point.chosen)
        self.verdict, self.steps = UNDECIDED, 0
        self.lengths = luby()
        self.restart()

    def offer(self, chosen: np.ndarray) -> None:
        """Take this program as the one to beat, if it is the best yet."""
        if (total := score(self.grounding, self.objective, self.closure, chosen)) < self.record:
            self.record, self.point.chosen[:] = total, chosen

    def restart(self) -> None:
        self.age, self.length = 0, SHORTEST[self.pinning] * next(self.lengths)
        self.point.weights[:] = self.rng.uniform(*START, self.grounding.rules)
        unpin(self.pins)

    def advance(self, steps: int) -> None:
        goal = self.steps + steps
        while self.steps < goal and self.verdict == UNDECIDED:
            if self.age == self.length:
                self.restart()
            span = (self.age, min(self.age + goal - self.steps, self.length))
            state = (self.point, self.valuation, self.closure, self.pins, self.rng)
            self.verdict, self.record, self.age = descend(
                self.grounding, self.objective, *state, self.period, self.pinning, span, self.record
            )
            self.steps += self.age - span[0]

    def simplify(self) -> None:
        order = np.lexsort((np.diff(self.grounding.starts), -self.objective.prices))  # long, narrow rules go first
        chosen = self.point.chosen
        self.record = simplify(self.grounding, self.objective, self.closure, chosen, chosen.copy(), order)


def search(
    walkers: list[Walker], deadline: float, persist: bool, progress: Callable[[int, int], None] = lambda *_: None
) -> Outcome:
    """Advance the walkers in rounds until one has a verdict, time is up, or the best program stops improving.

    With `persist`, only a program within the budget of errors can end the search by not improving.
    """
    grounding = walkers[0].grounding
    work = len(grounding.derivations) + len(grounding.labels) + grounding.rules + 1
    patience = int(np.clip(PATIENCE_WORK // work, *PATIENCE_STEPS))
    steps = int(np.clip(ROUND_WORK // work, 1, 1000))
    record, idle = math.inf, 0
    with ThreadPoolExecutor(len(walkers)) as pool:
        while True:
            others = [pool.submit(walker.advance, steps) for walker in walkers[1:]]
            walkers[0].advance(steps)
            for other in others:
                other.result()
            best = min(walkers, key=lambda walker: (walker.verdict == UNDECIDED, walker.record))
            idle, record = (0, best.record) if best.record < record else (idle + steps, record)
            total = sum(walker.steps for walker in walkers)
            progress(total, int(record % OVER_BUDGET))
            settled = idle >= patience and (record < OVER_BUDGET or not persist)
            if best.verdict != UNDECIDED or settled or time.monotonic() > deadline:
                best.simplify()
                return Outcome(best.verdict, np.flatnonzero(best.point.chosen), best.record, total)
