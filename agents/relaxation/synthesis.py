"""The whole job: screen the candidates, ground them, search, and check the program exactly."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from agents.datalog import Rule
from agents.datalog.database import TooLarge
from agents.relaxation.acceptance import Result, Status, check, rejection_reason
from agents.relaxation.candidates import derived_atoms, enumerate_rules
from agents.relaxation.closure import ANY
from agents.relaxation.descent import EXACT, PERIODS, UNDECIDED
from agents.relaxation.grounding import ground, ground_for_exact, with_assumed_negatives
from agents.relaxation.growth.rounds import Grower, Grown
from agents.relaxation.problem import Problem
from agents.relaxation.restarts import Optimiser, search
from agents.relaxation.rounding import Objective
from agents.relaxation.screening import consistent, make_database, plausible, unsubsumed
from agents.relaxation.settings import Settings
from frgr_gym import InputError
from frgr_gym.support.wording import listed

# Prices that only break ties: fewer rules, then shorter ones. As powers of two, they add up exactly.
RULE_PRICE, LITERAL_PRICE = 2.0**-14, 2.0**-20
NEAREST_SHARE = 0.1  # of the time allowed, kept for finding the nearest program
NEAREST_CANDIDATES = 5000
ENUMERATION_SHARE = {False: 0.6, True: 0.25}  # of the time allowed, before growth; by whether negatives are listed
ENUMERATED_SIZE, MAX_ENUMERATED_SIZE, GROWN_SIZE = 4, 6, 8
TRIES, TRIES_WORK = 100, 1_000_000
PATIENCE = 3  # rounds of growth that bring no better program, each with more work, before giving up
FEW_BITS = 16  # labels with less information cannot tell a better explanation from a lucky one
EXTRA_SECONDS = 5.0  # at least, for longer rules to better a program that is within the budget


def solve(problem: Problem, settings: Settings | None = None, progress: Callable[..., None] | None = None) -> Result:
    """A program with no needless rule; or, if the status is not "solved", the nearest that was found."""
    load_kernels()
    return Synthesis(problem, settings or Settings(), progress or (lambda **_: None)).run()


@cache
def load_kernels() -> None:
    """Solve the smallest problem, so that compiling on a first run takes nothing from a real one's timeout."""
    problem = Problem({"given": [("a",)]}, {"wanted": [("a",)]})
    synthesis = Synthesis(problem, Settings(timeout=3600), lambda **_: None)
    synthesis.run()
    Grower(problem, synthesis.database, "wanted", 1, synthesis.rng).grow(exact=True, missing=())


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
        problem, settings = self.problem, self.settings
        if (both := problem.contradictions()) and not settings.noise:
            raise InputError(f"{listed(both, 3, str)}: labelled both ways. Remove one label, or give --noise.")
        self.start = time.monotonic()
        self.database = make_database(problem)
        self.rng = np.random.default_rng(settings.seed)
        self.budget = 0
        self.best = self.check([])
        if settings.noise:  # a program must at least do better than none
            stated = int(round(settings.noise * problem.count_labels(), 6))
            self.budget = max(min(stated, self.best.errors - 1), 0)

        self.grown_size = settings.max_size or problem.bias.max_size or GROWN_SIZE
        self.enumerated_size = min(settings.max_size or min(self.grown_size, ENUMERATED_SIZE), MAX_ENUMERATED_SIZE)
        has_helpers = problem.declared.keys() - problem.inputs.keys() - problem.expected.keys()
        if not (problem.bias.recursion or has_helpers):  # growth finds the longer ones sooner
            self.enumerated_size = min(self.enumerated_size, 2)

    def run(self) -> Result:
        given = self.problem.candidates is not None
        share = 1 - NEAREST_SHARE if given else ENUMERATION_SHARE[bool(self.problem.negative)]
        status: Status = "solved"
        if self.best.errors:
            status = self.within(share, self.find_tolerant if self.budget else self.find_exact)
        if not given and self.may_gain_by_growth():
            later = self.within(1 - NEAREST_SHARE, self.find_grown)
            status = later if later == "timeout" else status
        if self.best.errors > self.budget:
            self.find_nearest()
        status = "solved" if self.accepts(self.best) else "limit" if self.limit else status
        return replace(self.best, status=status, limit=self.limit, candidates=len(self.candidates), steps=self.steps)

    def within(self, share: float, stage: Callable[[], None]) -> Status:
        """Run a stage until this share of the time has gone. Returns the status for a run that has no solution yet."""
        self.database.deadline = deadline = self.start + share * self.settings.timeout
        try:
            stage()
        except TimeoutError:
            return "timeout"
        except TooLarge as error:
            if self.problem.candidates is not None or not self.candidates:
                raise
            self.limit = str(error)
        return "timeout" if time.monotonic() > deadline else "impossible"

    def batches(self) -> Iterable[tuple[list[Rule], bool]]:
        """More and more candidates, and whether they are the last."""
        given, largest = self.problem.candidates, self.enumerated_size
        if given is not None:
            self.candidates = given
            yield given, True
            return
        for number, rules in enumerate(enumerate_rules(self.problem, largest, self.database.deadline), 1):
            self.candidates += rules
            self.progress(size=(number + 1) // 2, candidates=len(self.candidates))
            yield rules, number == 2 * largest and self.problem.bias.recursion

    def find_exact(self) -> None:
        for number, (batch, last) in enumerate(self.batches()):
            rules = self.kept + unsubsumed(self.problem, consistent(self.problem, self.database, batch), self.kept)
            try:
                if self.problem.negative:  # linear recursion is often enough, and its grounding is far smaller
                    linear = [rule for rule in rules if len(derived_atoms(self.problem, rule)) < 2]
                    if len(linear) < len(rules):
                        self.attempt(linear, budget=0, persist=False)
                self.attempt(rules, budget=0, persist=last)
                self.kept = rules
            except TooLarge as error:
                if last:
                    raise
                self.limit = str(error)  # recursive rules fill the grounding; longer ones on inputs alone may still do
            # Among listed examples, recursion or a helper may give a shorter program from rules of the same size.
            if not self.best.errors and (number % 2 or not self.problem.negative):
                break

    def find_tolerant(self) -> None:
        """Many programs may be within the budget, so go on until a whole size of longer rules brings no better one."""
        unchanged, start, deadline = 0, time.monotonic(), self.database.deadline
        for batch, last in self.batches():
            before = self.best
            self.kept = plausible(self.problem, self.database, self.kept + batch)
            self.attempt(self.kept, self.budget, persist=last and before.errors > self.budget)
            unchanged = unchanged + 1 if self.best is before else 0
            if self.accepts(self.best) and (unchanged == 2 or not self.best.errors):
                break
            if self.accepts(self.best) and not unchanged:
                now = time.monotonic()
                self.database.deadline = min(deadline, now + max(2 * (now - start), EXTRA_SECONDS))

    def may_gain_by_growth(self) -> bool:
        """Many short rules can fit a list of examples by chance, where a long one is the better explanation."""
        bits = sum(map(self.problem.label_bits, self.problem.negative))
        return not self.accepts(self.best) or (len(self.best.rules) > 1 and bits > FEW_BITS)

    def find_grown(self) -> None:
        """Select among grown rules after each round, until rounds with more work bring no better program."""
        problem, idle = self.problem, 0
        targets = [name for name, rows in problem.expected.items() if rows and problem.columns[name]]
        growers = [Grower(problem, self.database, name, self.grown_size, self.rng) for name in targets]
        while growers:
            before, grown = self.best, []
            for grower in growers:
                missing = [row for name, row in self.best.missing if name == grower.target]
                grown.append(grower.grow(not self.budget, missing))
            self.select_grown(grown)
            idle = 0 if self.best is not before else idle + all(grower.settled for grower in growers)
            accepted, complete = self.accepts(self.best), all(grower.complete for grower in growers)
            if not accepted and (complete or idle == PATIENCE) and not growers[0].comparisons:
                growers, idle = [grower.with_comparisons() for grower in growers], 0
            elif complete or idle >= (1 + bool(self.best.errors) if accepted else PATIENCE):
                return

    def select_grown(self, grown: list[Grown]) -> None:
        known = set(self.candidates)
        rules = [rule for candidates, _, _ in grown for rule in candidates]
        self.candidates += [rule for rule in rules if rule not in known]
        rules = list(dict.fromkeys(self.best.rules + rules))
        if not self.budget:
            screened = consistent(self.problem, self.database, rules)
            self.attempt(screened, 0, persist=False, start={rule for _, _, exact in grown for rule in exact})
        if self.budget or self.best.errors:
            start = {rule for _, tolerant, _ in grown for rule in tolerant}
            self.attempt(rules, self.budget or ANY, persist=False, start=start)

    def find_nearest(self) -> None:
        allowed = NEAREST_SHARE * self.settings.timeout
        self.database.deadline = min(self.start + self.settings.timeout, time.monotonic() + allowed)
        with suppress(TimeoutError, TooLarge):
            self.attempt(self.kept, ANY, persist=False)
            wider = plausible(self.problem, self.database, self.candidates[:NEAREST_CANDIDATES])
            self.attempt(list(dict.fromkeys(self.best.rules + wider)), ANY, persist=False)

    def attempt(self, rules: list[Rule], budget: int, persist: bool, start: Collection[Rule] = ()) -> None:
        """Search among these rules for a program that beats `start`, and keep it if it is the best yet."""
        period, pinning = PERIODS[self.settings.search], self.settings.pinning and not budget
        grounding = (ground_for_exact if pinning else ground)(self.problem, self.database, rules)
        if grounding.underivable > budget and not start:
            return
        objective = Objective(np.array([self.price(rule) for rule in rules], float), budget)

        def report(steps: int, score: int) -> None:
            self.progress(candidates=len(self.candidates), kept=len(rules), steps=self.steps + steps, score=score)

        # Exact programs can differ on the unknown tuples, so there it is worth looking again for a shorter one.
        # The weights favour short derivations, and so general programs. A few assumed negatives bring out the others.
        tries = min(TRIES, TRIES_WORK // (1 + len(grounding.derivations))) if self.problem.negative and not start else 0
        for number in range(1 + tries):
            labelled = with_assumed_negatives(grounding, number % 4, self.rng) if number else grounding
            streams = self.rng.spawn(self.settings.threads)
            optimisers = [Optimiser(labelled, objective, period, pinning, rng) for rng in streams]
            for optimiser in optimisers if start else ():
                optimiser.warm_start(np.array([rule in start for rule in rules], bool))
            outcome = search(optimisers, self.database.deadline, persist, report)
            self.steps += outcome.steps
            self.best = min(self.best, self.check([rules[place] for place in outcome.chosen]), key=self.rank)
            has_failed = outcome.verdict == UNDECIDED if number else outcome.verdict != EXACT
            if has_failed or time.monotonic() > self.database.deadline:
                break

    def price(self, rule: Rule) -> float:
        """With wrong labels about, a rule must put right more tuples than the luckiest candidate would by chance.

        Among listed examples that is one for each of its atoms, which makes the score a description length.
        """
        noise = self.settings.noise
        if self.problem.negative and self.problem.candidates is None:
            return 1 + rule.size
        chance = max(1, int(math.log(len(self.candidates) or 1) / math.log((1 - noise) / noise))) if self.budget else 0
        return chance + RULE_PRICE + LITERAL_PRICE * rule.size

    def rank(self, result: Result) -> tuple[bool, float, int]:
        """Of two programs with the same score, the less general one comes first."""
        return not self.accepts(result), result.errors + sum(map(self.price, result.rules)), result.unknown

    def check(self, rules: list[Rule]) -> Result:
        deadline, self.database.deadline = self.database.deadline, math.inf
        result = check(self.problem, self.database, rules)
        if 0 < result.errors <= self.budget:
            result.rejection_reason = rejection_reason(
                self.problem, self.database, result, self.candidates, self.settings.noise
            )
        self.database.deadline = deadline
        return result

    def accepts(self, result: Result) -> bool:
        return result.errors <= self.budget and not result.rejection_reason
