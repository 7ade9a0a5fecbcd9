"""Plain Datalog on the grounding, one rule at a time, with undo."""

from typing import NamedTuple

import numpy as np

from agents.datalog.store import NONE
from agents.relaxation.grounding import NEGATIVE, POSITIVE, Grounding
from frgr_gym.support.compiled import lean_kernel

DERIVED, MISSING, SPURIOUS, WORK = range(4)
ANY = 1 << 62


class Closure(NamedTuple):
    """What the rules added so far derive. Each of their other derivations waits on one premise that it lacks."""

    holds: np.ndarray  # (tuples + 1,); the last, which padding points at, is true
    active: np.ndarray  # (rules,)
    waiting: np.ndarray  # (tuples,) the first derivation that waits on the tuple
    behind: np.ndarray  # (derivations,) the next that waits on the same
    trail: np.ndarray  # (tuples,) in the order derived
    counts: np.ndarray  # tuples DERIVED; positive ones MISSING; negative ones derived, SPURIOUS; all WORK so far


def make_closure(grounding: Grounding) -> Closure:
    tuples = len(grounding.labels)
    return Closure(
        holds=np.ones(tuples + 1, np.bool_),
        active=np.zeros(grounding.rules, np.bool_),
        waiting=np.empty(tuples, np.int32),
        behind=np.empty(len(grounding.derivations), np.int32),
        trail=np.empty(tuples, np.int32),
        counts=np.zeros(4, np.int64),
    )


@lean_kernel
def clear(grounding: Grounding, closure: Closure) -> None:
    for conclusion in range(len(grounding.labels)):
        closure.holds[conclusion], closure.waiting[conclusion] = False, NONE
    closure.counts[DERIVED], closure.counts[MISSING], closure.counts[SPURIOUS] = 0, grounding.expected, 0
    closure.counts[WORK] += len(grounding.labels) + len(closure.active)


@lean_kernel
def mark(grounding: Grounding, closure: Closure, conclusion: int, change: int) -> None:
    closure.holds[conclusion] = change > 0
    closure.counts[DERIVED] += change
    closure.counts[MISSING] -= change * (grounding.labels[conclusion] == POSITIVE)
    closure.counts[SPURIOUS] += change * (grounding.labels[conclusion] == NEGATIVE)


@lean_kernel
def add_rule(grounding: Grounding, closure: Closure, rule: int, tolerance: int) -> None:
    """Derive all that follows with one more rule, or give up when more than `tolerance` negative tuples hold."""
    derivations, counts = grounding.derivations, closure.counts
    closure.active[rule] = True
    counts[WORK] += grounding.starts[rule + 1] - grounding.starts[rule]
    told = counts[DERIVED]  # the tuples before this one on the trail have woken what waited on them
    for index in range(grounding.starts[rule], grounding.starts[rule + 1]):
        line, woken_by = grounding.by_rule[index], NONE
        if closure.holds[derivations[line, 1]]:
            continue
        closure.behind[line] = NONE
        while line != NONE:
            conclusion, following = derivations[line, 1], closure.behind[line]
            if closure.active[derivations[line, 0]]:
                awaited = woken_by  # a derivation that fires stays where it was, in case that premise is undone
                for place in range(2, derivations.shape[1]):
                    if not closure.holds[derivations[line, place]]:
                        awaited = derivations[line, place]
                if awaited != NONE:
                    closure.behind[line], closure.waiting[awaited] = closure.waiting[awaited], line
                if awaited == woken_by and not closure.holds[conclusion]:
                    closure.trail[counts[DERIVED]] = conclusion
                    mark(grounding, closure, conclusion, 1)
            line = following
            while line == NONE and told < counts[DERIVED] and counts[SPURIOUS] <= tolerance:
                woken_by = closure.trail[told]
                line, closure.waiting[woken_by] = closure.waiting[woken_by], NONE
                told += 1
        if counts[SPURIOUS] > tolerance:
            return


@lean_kernel
def is_consistent(grounding: Grounding, closure: Closure, rule: int) -> bool:
    """Whether one more rule would derive no negative tuple. Ask once for each rule between clearings."""
    before = closure.counts[DERIVED]
    add_rule(grounding, closure, rule, 0)
    consistent = closure.counts[SPURIOUS] == 0
    closure.active[rule] = False
    while closure.counts[DERIVED] > before:
        mark(grounding, closure, closure.trail[closure.counts[DERIVED] - 1], -1)
    return consistent
