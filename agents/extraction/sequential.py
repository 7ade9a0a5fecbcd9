"""The search for a sequential task's rules: fit to the labels, prune by playing, and learn from the failures."""

import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agents.extraction.decision_lists import ListFitter, rearrangements
from agents.extraction.enumeration import Budget, enumerate_features
from agents.extraction.features import ActionRule, Rules, parts_of, size_of
from agents.extraction.playing import Played, by_rules, play
from agents.extraction.primitives import primitives_of
from agents.extraction.samples import Examples
from agents.extraction.teaching import Teacher
from frgr_gym import State
from frgr_gym.core.state import batch_size

STATES = 1280  # in the first sample
FAILED_STATES = 128  # added in a round, for each trial
ROUNDS = [Budget(1200, 250, 0)] + [Budget(3000, 500, 200)] * 3 + [Budget(6000, 1200, 500)] * 2
CANDIDATES, PRUNED = 6, 3  # the lists that are played in a round, and those of them that are then pruned
SMALL_SIZES = 3  # how many of the sizes have their worst case followed
STEP_PRICE = 100  # a program may be one unit larger for each 1% of steps that it saves
FAILURE_PRICE = 500  # with chance, and five units larger for each 1% of episodes that it saves
SLACK = 1.15  # the search ends at a program that never fails, and takes at most this many times the machine's steps


class Trial(NamedTuple):
    teacher: Teacher
    starts: State
    every_move: bool = False

    def run(self, rules: Rules, tolerance: int | None = None) -> Played:
        rng = np.random.default_rng(0)  # the same draws for every program, so that they differ less by chance
        return play(self.teacher.arena, by_rules(rules), self.starts, rng, self.every_move, tolerance)


class Verdict(NamedTuple):
    """Less is better."""

    trials_left: int  # from the first in which anything failed
    failures: int  # in that trial
    cost: float


BEST = Verdict(0, 0, -math.inf)


class Search:
    """`teachers` play instances of rising size, and label states. `large` only tests."""

    def __init__(self, teachers: Sequence[Teacher], large: Teacher) -> None:
        self.competent = all(teacher.competent for teacher in teachers[-2:])
        self.labellers, self.large = teachers, large
        middle = self.labellers[-1]
        self.vocabulary, self.stochastic = middle.arena.vocabulary, middle.arena.stochastic
        self.trials = [Trial(middle, middle.arena.draw(middle.rng, 1024))]
        if not self.stochastic:
            small = [Trial(each, each.arena.draw(each.rng, 512), True) for each in teachers[:-1][:SMALL_SIZES]]
            self.trials = [Trial(middle, middle.starts), *small, *self.trials, Trial(large, large.starts)]
        self.verdicts: dict[Rules, Verdict] = {}
        self.losers: dict[Rules, Verdict] = {}  # a bound that each of these did not beat
        self.deadline = math.inf

    def run(self, deadline: float, report: Callable[..., None]) -> Rules:
        """`deadline` is a value of `time.process_time`. After it, nothing new is tried."""
        self.deadline, share = deadline, STATES // len(self.labellers)
        parts = [teacher.label(teacher.visit(share), self.competent) for teacher in self.labellers]
        arities = [schema.arity for schema in self.vocabulary.signature.schemas]
        best: list[Rules] = []
        for number, budget in enumerate(ROUNDS, 1):
            report(round=number)
            examples = Examples.join(parts)
            if not len(examples.good):
                return (ActionRule(0),)
            first = [*primitives_of(self.vocabulary), *(part for rules in best for part in parts_of(rules))]
            fitter = ListFitter(examples, arities, enumerate_features(examples.sample, first, budget))
            fitted = fitter.fit(CANDIDATES, best, deadline)[:CANDIDATES]
            if not self.competent:  # playing would find what the machine does not know
                return fitted[0]
            ranked = sorted(dict.fromkeys(best + fitted), key=self.judge)
            ranked = sorted(dict.fromkeys(map(self.prune, ranked[:PRUNED])), key=self.judge)
            ranked[0] = self.prune(ranked[0], functools.partial(fitter.replacements, count=3))
            best = sorted(dict.fromkeys(ranked), key=self.judge)[:2]
            if time.process_time() > deadline or self.is_good(best[0]):
                break
            parts += self.lessons(dict.fromkeys([best[0], fitted[0]]))
        return best[0]

    def judge(self, rules: Rules, bound: Verdict | None = None) -> Verdict:
        """The verdict or, as soon as it cannot be better than the bound, the bound."""
        if rules in self.verdicts:
            return self.verdicts[rules]
        if bound is not None and (bound <= self.losers.get(rules, BEST) or time.process_time() > self.deadline):
            return bound
        cost = math.inf
        for left, trial in zip(range(len(self.trials), 0, -1), self.trials, strict=True):
            tolerance = None
            if bound is not None and bound.trials_left <= left and not self.stochastic:
                tolerance = bound.failures if bound.trials_left == left else 0
            played = trial.run(rules, tolerance)
            failures = int(played.failed.sum())
            if trial is self.trials[0]:
                lengths = np.where(played.solved, played.lengths, trial.teacher.arena.horizons(trial.starts))
                cost = size_of(rules) + STEP_PRICE * math.log(lengths.mean())
            if self.stochastic:
                cost, failures = cost + FAILURE_PRICE * failures / len(played.failed), 0
            verdict = Verdict(left if failures else 0, failures, cost)
            if bound is not None and verdict >= bound:
                self.losers[rules] = bound
                return bound
            if failures:
                break
        self.verdicts[rules] = verdict
        return verdict

    def prune(self, rules: Rules, others: Callable[[Rules], Iterator[Rules]] | None = None) -> Rules:
        """Hill climbing on the verdict: drop a literal or a rule, swap two rules, or take one of the `others`."""
        while True:
            verdict = self.judge(rules)
            changes = (new for change in (rearrangements, others) if change for new in change(rules))
            if (better := next((new for new in changes if self.judge(new, verdict) < verdict), None)) is None:
                return rules
            rules = better

    def is_good(self, rules: Rules) -> bool:
        if self.judge(rules).trials_left:
            return False
        machine, program = self.large.played, Trial(self.large, self.large.starts).run(rules)
        if program.solved.sum() < machine.solved.sum():
            return False
        both = machine.solved & program.solved
        return bool(program.lengths[both].sum() <= SLACK * machine.lengths[both].sum())

    def lessons(self, programs: Iterable[Rules]) -> Iterator[Examples]:
        """Labelled states from the play of each program: where it fails or, if it never does, anywhere."""
        for rules in programs:
            left = self.judge(rules).trials_left
            trial = self.trials[-left if left > 1 else 0]
            played = trial.run(rules)
            states = played.failed_states() if played.failed.any() else played.states()
            if batch_size(states):
                yield trial.teacher.label(trial.teacher.some(states, FAILED_STATES))
