"""A way out of local minima when the labels are exact: hold rules on or off while the weights move, and backtrack.

Only a tuple's best derivation gets a gradient, so a short, wrong one can hide the right one from the weights for good.
Holding a rule on bans every rule that would derive a negative tuple beside it, which uncovers the next best.
"""

from typing import NamedTuple

import numpy as np

from agents.datalog.store import NONE
from agents.relaxation.closure import ANY, Closure, add_rule, clear, is_consistent
from agents.relaxation.grounding import POSITIVE, Grounding
from agents.relaxation.loss import Valuation
from frgr_gym.support.compiled import lean_kernel

BANNED, UNASSIGNED, PINNED = -1, 0, 1


class Pins(NamedTuple):
    state: np.ndarray  # (rules,)
    level: np.ndarray  # (rules,) the number of pins that the state rests on; at 0 it holds in every exact program
    depth: np.ndarray  # (1,) the number of pins


def make_pins(grounding: Grounding) -> Pins:
    return Pins(np.zeros(grounding.rules, np.int8), np.zeros(grounding.rules, np.int64), np.zeros(1, np.int64))


@lean_kernel
def ban_conflicts(grounding: Grounding, closure: Closure, pins: Pins) -> None:
    """Ban each rule that derives a negative tuple from the positive ones, with the pinned rules' help."""
    clear(grounding, closure)
    for conclusion, label in enumerate(grounding.labels):
        closure.holds[conclusion] = label == POSITIVE
    for rule in range(len(pins.state)):
        if pins.state[rule] == PINNED:
            add_rule(grounding, closure, rule, ANY)
    for rule in range(len(pins.state)):
        if pins.state[rule] == UNASSIGNED and not is_consistent(grounding, closure, rule):
            pins.state[rule], pins.level[rule] = BANNED, pins.depth[0]


@lean_kernel
def pin_steepest(grounding: Grounding, closure: Closure, pins: Pins, valuation: Valuation) -> None:
    """Pin the rule in use whose weight the loss most wants to raise."""
    best = NONE
    for rule in range(len(pins.state)):
        unassigned = valuation.used[rule] and pins.state[rule] == UNASSIGNED
        if unassigned and (best == NONE or valuation.gradient[rule] < valuation.gradient[best]):
            best = rule
    if best != NONE:
        pins.depth[0] += 1
        pins.state[best], pins.level[best] = PINNED, pins.depth[0]
        ban_conflicts(grounding, closure, pins)


@lean_kernel
def backtrack(pins: Pins) -> None:
    """The last pin has left a positive tuple with no derivation: undo what followed from it, and ban that rule."""
    for rule in range(len(pins.state)):
        if pins.level[rule] == pins.depth[0]:
            pins.state[rule] = BANNED if pins.state[rule] == PINNED else UNASSIGNED
            pins.level[rule] = pins.depth[0] - 1 if pins.state[rule] == BANNED else 0
    pins.depth[0] -= 1


def unpin(pins: Pins) -> None:
    """Forget all but the bans that hold in every exact program."""
    pins.state[pins.level > 0] = UNASSIGNED
    pins.level[:] = pins.depth[:] = 0
