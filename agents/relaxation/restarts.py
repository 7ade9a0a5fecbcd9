"""Restarts of the search on one grounding, side by side on threads."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import numpy as np

from agents.relaxation.closure import make_closure
from agents.relaxation.descent import ANNEALING_PERIOD, START, UNDECIDED, Parameters, descend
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


class Optimiser:
    """One restart after another, each from fresh weights."""

    def __init__(
        self, grounding: Grounding, objective: Objective, period: int, pinning: bool, rng: np.random.Generator
    ) -> None:
        self.grounding, self.objective, self.period, self.pinning, self.rng = grounding, objective, period, pinning, rng
        rules = grounding.rules
        self.parameters = Parameters(
            np.empty(rules), np.empty(rules), np.empty(rules), np.empty(rules, int), np.zeros(rules, bool)
        )
        self.valuation, self.closure = make_valuation(grounding), make_closure(grounding)
        self.pins = make_pins(grounding)
        if pinning:
            ban_conflicts(grounding, self.closure, self.pins)
        self.best_score = score(grounding, objective, self.closure, self.parameters.chosen)
        self.verdict, self.steps = UNDECIDED, 0
        self.lengths = luby()
        self.restart()

    def warm_start(self, chosen: np.ndarray) -> None:
        """Take this program as the one to beat, if it is the best yet."""
        if (total := score(self.grounding, self.objective, self.closure, chosen)) < self.best_score:
            self.best_score, self.parameters.chosen[:] = total, chosen

    def restart(self) -> None:
        self.age, self.length = 0, SHORTEST[self.pinning] * next(self.lengths)
        self.parameters.weights[:] = self.rng.uniform(*START, self.grounding.rules)
        unpin(self.pins)

    def advance(self, steps: int) -> None:
        goal = self.steps + steps
        while self.steps < goal and self.verdict == UNDECIDED:
            if self.age == self.length:
                self.restart()
            span = (self.age, min(self.age + goal - self.steps, self.length))
            state = (self.parameters, self.valuation, self.closure, self.pins, self.rng)
            self.verdict, self.best_score, self.age = descend(
                self.grounding, self.objective, *state, self.period, self.pinning, span, self.best_score
            )
            self.steps += self.age - span[0]

    def simplify(self) -> None:
        order = np.lexsort((np.diff(self.grounding.starts), -self.objective.prices))  # long, narrow rules go first
        chosen = self.parameters.chosen
        self.best_score = simplify(self.grounding, self.objective, self.closure, chosen, chosen.copy(), order)


def search(
    optimisers: list[Optimiser], deadline: float, persist: bool, progress: Callable[[int, int], None] = lambda *_: None
) -> Outcome:
    """Advance the optimisers in rounds until one has a verdict, time is up, or the best program stops improving.

    With `persist`, only a program within the budget of errors can end the search by not improving.
    """
    grounding = optimisers[0].grounding
    work = len(grounding.derivations) + len(grounding.labels) + grounding.rules + 1
    patience = int(np.clip(PATIENCE_WORK // work, *PATIENCE_STEPS))
    steps = int(np.clip(ROUND_WORK // work, 1, 1000))
    best_score, idle = math.inf, 0
    with ThreadPoolExecutor(len(optimisers)) as pool:
        while True:
            others = [pool.submit(optimiser.advance, steps) for optimiser in optimisers[1:]]
            optimisers[0].advance(steps)
            for other in others:
                other.result()
            best = min(optimisers, key=lambda optimiser: (optimiser.verdict == UNDECIDED, optimiser.best_score))
            idle, best_score = (0, best.best_score) if best.best_score < best_score else (idle + steps, best_score)
            total = sum(optimiser.steps for optimiser in optimisers)
            progress(total, int(best_score % OVER_BUDGET))
            settled = idle >= patience and (best_score < OVER_BUDGET or not persist)
            if best.verdict != UNDECIDED or settled or time.monotonic() > deadline:
                best.simplify()
                return Outcome(best.verdict, np.flatnonzero(best.parameters.chosen), best.best_score, total)
