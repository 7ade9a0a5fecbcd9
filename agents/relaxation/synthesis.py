"""The whole job: screen the candidates, ground them, search, and check the program exactly."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from agents.datalog import Rule
from agents.datalog.database import Database, TooLarge
from agents.relaxation.acceptance import Result, Status, check, objection
from agents.relaxation.candidates import enumerate_rules
from agents.relaxation.closure import ANY
from agents.relaxation.descent import EXACT, IMPOSSIBLE, PERIODS
from agents.relaxation.grounding import ground, ground_for_exact
from agents.relaxation.problem import Problem
from agents.relaxation.restarts import Walker, search
from agents.relaxation.rounding import Objective
from agents.relaxation.screening import consistent, plausible, unsubsumed
from agents.relaxation.settings import Settings

# Prices that only break ties: fewer rules, then shorter ones. As powers of two, they add up exactly.
RULE_PRICE, LITERAL_PRICE = 2.0**-14, 2.0**-20
NEAREST_SHARE = 0.1  # of the time allowed, kept for finding the nearest program
NEAREST_CANDIDATES = 5000
SECOND_LOOK = 5.0  # seconds, at least, for longer rules to better a program that is within the budget


def solve(problem: Problem, settings: Settings | None = None, progress: Callable[..., None] | None = None) -> Result:
    """A program with no needless rule; or, if the status is not "solved", the nearest that was found."""
    load_kernels()
    return Synthesis(problem, settings or Settings(), progress or (lambda **_: None)).run()


@cache
def load_kernels() -> None:
    """Solve the smallest problem, so that compiling on a first run takes nothing from a real one's timeout."""
    problem = Problem({"given": [("a",)]}, {"wanted": [("a",)]})
    Synthesis(problem, Settings(timeout=3600), lambda **_: None).run()


@dataclass
class Synthesis:
    problem: Problem
    settings: Settings
    progress: Callable[..., None]
    candidates: list[Rule] = field(default_factory=list)
    kept: list[Rule] = field(default_factory=list)  # those that pass the screen
    steps: int = 0
    limit: str = ""

    def __post_init__(self) -> None:
        self.end = time.monotonic() + self.settings.timeout
        self.database = Database(self.problem.inputs)
        self.rng = np.random.default_rng(self.settings.seed)
        self.budget = 0
        self.best = self.check([])
        if self.settings.noise:  # a program must at least do better than none
            stated = int(round(self.settings.noise * self.problem.count_labels(), 6))
            self.budget = max(min(stated, self.best.errors - 1), 0)

    def run(self) -> Result:
        status: Status = "solved"
        self.database.deadline = self.end - NEAREST_SHARE * self.settings.timeout
        try:
            if self.best.errors:
                verdict = self.find_tolerant() if self.budget else self.find_exact()
                in_time = verdict == IMPOSSIBLE or time.monotonic() < self.database.deadline
                status = "impossible" if in_time else "timeout"
        except TimeoutError:
            status = "timeout"
        except TooLarge as error:
            if self.problem.candidates is not None or not self.candidates:
                raise
            self.limit = str(error)
        if self.best.errors > self.budget:
            self.find_nearest()
        status = "solved" if self.accepts(self.best) else "limit" if self.limit else status
        return replace(self.best, status=status, limit=self.limit, candidates=len(self.candidates), steps=self.steps)

    def batches(self) -> Iterable[tuple[list[Rule], bool]]:
        """More and more candidates, and whether they are the last."""
        given, largest = self.problem.candidates, self.settings.max_size
        if given is not None:
            self.candidates = given
            yield given, True
            return
        for number, rules in enumerate(enumerate_rules(self.problem, largest, self.database.deadline), 1):
            self.candidates += rules
            self.progress(size=(number + 1) // 2, candidates=len(self.candidates))
            yield rules, number == 2 * largest

    def find_exact(self) -> int:
        verdict = IMPOSSIBLE
        for batch, last in self.batches():
            rules = self.kept + unsubsumed(self.problem, consistent(self.problem, self.database, batch), self.kept)
            try:
                verdict, self.kept = self.attempt(rules, budget=0, persist=last), rules
            except TooLarge as error:
                if last:
                    raise
                self.limit = str(error)  # recursive rules fill the grounding; longer ones on inputs alone may still do
            if verdict == EXACT:
                break
        return verdict

    def find_tolerant(self) -> int:
        """Many programs may be within the budget, so go on until a whole size of longer rules brings no better one."""
        verdict, unchanged = IMPOSSIBLE, 0
        start, deadline = time.monotonic(), self.database.deadline
        for batch, last in self.batches():
            before = self.best
            self.kept = plausible(self.problem, self.database, self.kept + batch)
            verdict = self.attempt(self.kept, self.budget, persist=last and before.errors > self.budget)
            unchanged = unchanged + 1 if self.best is before else 0
            if self.accepts(self.best) and (unchanged == 2 or not self.best.errors):
                break
            if self.accepts(self.best) and not unchanged:
                now = time.monotonic()
                self.database.deadline = min(deadline, now + max(2 * (now - start), SECOND_LOOK))
        return verdict

    def find_nearest(self) -> None:
        self.database.deadline = min(self.end, time.monotonic() + NEAREST_SHARE * self.settings.timeout)
        with suppress(TimeoutError, TooLarge):
            self.attempt(self.kept, ANY, persist=False)
            wider = plausible(self.problem, self.database, self.candidates[:NEAREST_CANDIDATES])
            self.attempt(list(dict.fromkeys(self.best.rules + wider)), ANY, persist=False)

    def attempt(self, rules: list[Rule], budget: int, persist: bool) -> int:
        """Search among these rules, and keep the program if it is the best yet."""
        period, pinning = PERIODS[self.settings.search], self.settings.pinning and not budget
        grounding = (ground_for_exact if pinning else ground)(self.problem, self.database, rules)
        if grounding.underivable > budget:
            return IMPOSSIBLE
        objective = Objective(np.array([self.price(rule) for rule in rules], float), budget)
        walkers = [Walker(grounding, objective, period, pinning, rng) for rng in self.rng.spawn(self.settings.threads)]

        def report(steps: int, score: int) -> None:
            self.progress(candidates=len(self.candidates), kept=len(rules), steps=self.steps + steps, score=score)

        outcome = search(walkers, self.database.deadline, persist, report)
        self.steps += outcome.steps
        self.best = min(self.best, self.check([rules[place] for place in outcome.chosen]), key=self.rank)
        return outcome.verdict

    def price(self, rule: Rule) -> float:
        """With wrong labels about, a rule must put right more tuples than the luckiest candidate would by chance."""
        noise = self.settings.noise
        luck = max(1, int(math.log(len(self.candidates)) / math.log((1 - noise) / noise))) if self.budget else 0
        return luck + RULE_PRICE + LITERAL_PRICE * rule.size

    def rank(self, result: Result) -> tuple[bool, float]:
        return not self.accepts(result), result.errors + sum(map(self.price, result.rules))

    def check(self, rules: list[Rule]) -> Result:
        deadline, self.database.deadline = self.database.deadline, math.inf
        result = check(self.problem, self.database, rules)
        if 0 < result.errors <= self.budget:
            result.objection = objection(self.problem, self.database, result, self.candidates, self.settings.noise)
        self.database.deadline = deadline
        return result

    def accepts(self, result: Result) -> bool:
        return result.errors <= self.budget and not result.objection
