"""The relaxation: each tuple's value under rule weights, the squared error, and its gradient."""

import math
from typing import NamedTuple

import numpy as np

from agents.datalog.store import NONE
from agents.relaxation.grounding import FREE, POSITIVE, Grounding
from frgr_gym.support.compiled import lean_kernel


class Valuation(NamedTuple):
    """A value v is kept as the cost -ln v, since the products of deep derivations would round to zero."""

    cost: np.ndarray  # (tuples + 1,); the last, which padding points at, is 0
    best: np.ndarray  # (tuples,) the best derivation, or NONE if bans have left none
    rule_cost: np.ndarray  # (rules,)
    gradient: np.ndarray  # (rules,)
    used: np.ndarray  # (rules,) whether the best derivation of a positive tuple has the rule
    adjoint: np.ndarray  # (tuples,) v ∂L/∂v, through the tuples derived from this one too
    needed: np.ndarray  # (tuples,) whether a positive tuple's best derivation has this one
    users: np.ndarray  # (tuples,) best derivations with this premise that have yet to pass their adjoint down
    stack: np.ndarray  # (tuples,)


def make_valuation(grounding: Grounding) -> Valuation:
    tuples, rules = len(grounding.labels), grounding.rules
    return Valuation(
        cost=np.zeros(tuples + 1),
        best=np.zeros(tuples, np.int32),
        rule_cost=np.zeros(rules),
        gradient=np.zeros(rules),
        used=np.zeros(rules, np.bool_),
        adjoint=np.zeros(tuples),
        needed=np.zeros(tuples, np.bool_),
        users=np.zeros(tuples, np.int32),
        stack=np.zeros(tuples, np.int32),
    )


@lean_kernel
def forward(grounding: Grounding, weights: np.ndarray, valuation: Valuation) -> float:
    """Give each tuple the largest product of weights among its derivations, and return the loss."""
    derivations, cost = grounding.derivations, valuation.cost
    for rule in range(len(weights)):
        valuation.rule_cost[rule] = -math.log(weights[rule])
    for conclusion in range(len(grounding.labels)):
        cost[conclusion], valuation.best[conclusion] = math.inf, NONE
    improved = True
    while improved:
        improved = False
        for line in range(len(derivations)):
            total = valuation.rule_cost[derivations[line, 0]]
            for place in range(2, derivations.shape[1]):
                total += cost[derivations[line, place]]
            conclusion = derivations[line, 1]
            if total < cost[conclusion]:
                cost[conclusion], valuation.best[conclusion], improved = total, line, True

    loss = 0.0
    for conclusion, label in enumerate(grounding.labels):
        valuation.adjoint[conclusion] = 0.0
        if label != FREE:
            value = math.exp(-cost[conclusion])
            error = value - (label == POSITIVE)
            loss += error * error
            valuation.adjoint[conclusion] = 2 * error * value
    return loss


@lean_kernel
def covers_positives(grounding: Grounding, valuation: Valuation) -> bool:
    """After `forward`: whether every positive tuple has a derivation."""
    covered = 0
    for conclusion, label in enumerate(grounding.labels):
        covered += label == POSITIVE and valuation.best[conclusion] != NONE
    return covered == grounding.expected


@lean_kernel
def backward(grounding: Grounding, weights: np.ndarray, valuation: Valuation) -> None:
    """After `forward`, find the gradient and the rules in use.

    ∂v/∂w = c·v/w, where c counts the rule's uses in the best derivation. Passing each tuple's adjoint down to its
    premises sums that over all tuples without ever counting.
    """
    derivations, users, stack = grounding.derivations, valuation.users, valuation.stack
    for rule in range(len(weights)):
        valuation.gradient[rule], valuation.used[rule] = 0.0, False
    for conclusion, label in enumerate(grounding.labels):
        valuation.needed[conclusion] = label == POSITIVE
        if valuation.best[conclusion] == NONE:
            continue
        for place in range(2, derivations.shape[1]):
            premise = derivations[valuation.best[conclusion], place]
            if premise != NONE:
                users[premise] += 1
    top = 0
    for conclusion in range(len(users)):
        if users[conclusion] == 0 and valuation.best[conclusion] != NONE:
            stack[top] = conclusion
            top += 1
    while top:
        top -= 1
        conclusion = stack[top]
        line = valuation.best[conclusion]
        rule = derivations[line, 0]
        valuation.gradient[rule] += valuation.adjoint[conclusion] / weights[rule]
        valuation.used[rule] |= valuation.needed[conclusion]
        for place in range(2, derivations.shape[1]):
            premise = derivations[line, place]
            if premise != NONE:
                valuation.adjoint[premise] += valuation.adjoint[conclusion]
                valuation.needed[premise] |= valuation.needed[conclusion]
                users[premise] -= 1
                if users[premise] == 0:
                    stack[top] = premise
                    top += 1
