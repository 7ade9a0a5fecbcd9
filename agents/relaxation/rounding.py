"""From weights back to a plain program, and from that to a small one."""

import math
from typing import NamedTuple

import numpy as np

from agents.relaxation.closure import ANY, MISSING, SPURIOUS, WORK, Closure, add_rule, clear
from agents.relaxation.grounding import Grounding
from frgr_gym.support.compiled import lean_kernel

OVER_BUDGET = 2.0**30  # added to the score of a program with more errors than are accepted
EXCHANGE_WORK = 100_000_000


class Objective(NamedTuple):
    """A program's score is its wrong tuples plus its rules' prices. Lower is better."""

    prices: np.ndarray  # (rules,)
    budget: int  # the wrong tuples that are accepted


@lean_kernel
def penalty(objective: Objective, errors: int) -> float:
    return errors + OVER_BUDGET * (errors > objective.budget)


@lean_kernel
def score(grounding: Grounding, objective: Objective, closure: Closure, chosen: np.ndarray) -> float:
    clear(grounding, closure)
    price = 0.0
    for rule in range(len(chosen)):
        if chosen[rule]:
            add_rule(grounding, closure, rule, ANY)
            price += objective.prices[rule]
    return penalty(objective, closure.counts[MISSING] + closure.counts[SPURIOUS]) + price


@lean_kernel
def round_weights(
    grounding: Grounding,
    objective: Objective,
    closure: Closure,
    order: np.ndarray,
    chosen: np.ndarray,
    best_score: float,
) -> float:
    """Run these rules as plain Datalog, adding them in order. Returns the best score so far.

    A program that beats `best_score` goes into `chosen`. Wrong labels put light, wrong rules in use; when the heaviest
    come first, stopping short leaves those out.
    """
    clear(grounding, closure)
    price, length = 0.0, 0
    tolerance = int(best_score % OVER_BUDGET)  # with more negative tuples than this, no program can do better
    for place, rule in enumerate(order):
        add_rule(grounding, closure, rule, tolerance)
        if closure.counts[SPURIOUS] > tolerance:
            break
        price += objective.prices[rule]
        total = penalty(objective, closure.counts[MISSING] + closure.counts[SPURIOUS]) + price
        if total < best_score:
            best_score, length = total, place + 1
    if length:
        chosen[:] = False
        for rule in order[:length]:
            chosen[rule] = True
    return best_score


@lean_kernel
def drop_needless(
    grounding: Grounding, objective: Objective, closure: Closure, chosen: np.ndarray, order: np.ndarray, spared: int
) -> float:
    """Drop rules other than `spared`, in this order, until dropping any would raise the score. Returns the score."""
    best_score, before = score(grounding, objective, closure, chosen), math.inf
    while best_score < before:
        before = best_score
        for rule in order:
            if chosen[rule] and rule != spared:
                chosen[rule] = False
                total = score(grounding, objective, closure, chosen)
                chosen[rule] = total > best_score
                best_score = min(best_score, total)
    return best_score


@lean_kernel
def simplify(
    grounding: Grounding,
    objective: Objective,
    closure: Closure,
    chosen: np.ndarray,
    trial: np.ndarray,
    order: np.ndarray,
) -> float:
    """Leave no needless rule, and for a bounded time look for one rule to replace several. `order` is worst first."""
    nothing = len(chosen)
    best_score, before = drop_needless(grounding, objective, closure, chosen, order, nothing), math.inf
    limit = closure.counts[WORK] + EXCHANGE_WORK
    while best_score < before:
        before = best_score
        for rule in order[::-1]:
            if chosen[rule] or closure.counts[WORK] > limit:
                continue
            for other in order:
                trial[other] = chosen[other] or other == rule
            if drop_needless(grounding, objective, closure, trial, order, rule) < best_score:
                for other in order:
                    chosen[other] = trial[other]
                best_score = drop_needless(grounding, objective, closure, chosen, order, nothing)
    return best_score
