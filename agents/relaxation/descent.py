"""The three searches over the weights: Newton's step, annealing, and the hybrid of the two."""

import math
from typing import NamedTuple

import numpy as np

from agents.relaxation.closure import ANY, Closure
from agents.relaxation.grounding import Grounding
from agents.relaxation.loss import Valuation, backward, covers_positives, forward
from agents.relaxation.pinning import BANNED, PINNED, UNASSIGNED, Pins, backtrack, pin_steepest
from agents.relaxation.rounding import OVER_BUDGET, Objective, round_weights
from frgr_gym.support.compiled import kernel_with, lean_kernel

START, BOUNDS = (0.25, 0.75), (0.01, 0.99)
ANNEALING_PERIOD, COOLING = 30, 0.001
PERIODS = {"hybrid": ANNEALING_PERIOD, "newton": ANY, "annealing": 1}  # steps from one annealing move to the next
UNDECIDED, EXACT, IMPOSSIBLE = range(3)


class Parameters(NamedTuple):
    weights: np.ndarray  # (rules,)
    proposal: np.ndarray  # (rules,)
    held: np.ndarray  # (rules,) the weights in force: 0 for a banned rule, and the upper bound for a pinned one
    order: np.ndarray  # (rules,) the rules in use, heaviest first
    chosen: np.ndarray  # (rules,) the best program met


@lean_kernel
def clip(weight: float) -> float:
    return min(max(weight, BOUNDS[0]), BOUNDS[1])


@lean_kernel
def hold(weights: np.ndarray, pins: Pins, held: np.ndarray) -> None:
    for rule, state in enumerate(pins.state):
        held[rule] = 0.0 if state == BANNED else BOUNDS[1] if state == PINNED else weights[rule]


@lean_kernel
def rank(weights: np.ndarray, used: np.ndarray, order: np.ndarray) -> int:
    """Put the few rules in use into `order`, heaviest first, and return their number."""
    count = 0
    for rule in range(len(weights)):
        if used[rule]:
            place = count
            while place and weights[order[place - 1]] < weights[rule]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = rule
            count += 1
    return count


@lean_kernel
def newton_step(weights: np.ndarray, pins: Pins, gradient: np.ndarray, loss: float) -> None:
    """w ← w − L ∇L / ‖∇L‖² over the unassigned rules, which would bring a linear loss to zero."""
    norm = 0.0
    for rule, state in enumerate(pins.state):
        norm += (state == UNASSIGNED) * gradient[rule] ** 2
    for rule, state in enumerate(pins.state):
        if state == UNASSIGNED and norm > 0:
            weights[rule] = clip(weights[rule] - loss * gradient[rule] / norm)


@lean_kernel
def propose(weight: float, x: float) -> float:
    """An annealing move for one weight, given x uniform in [0, 1)."""
    return clip(weight * math.sqrt(2 * x) if x < 0.5 else 1 - (1 - weight) * math.sqrt(2 * (1 - x)))


@lean_kernel
def acceptance(rise: float, step: int) -> float:
    """The Metropolis rule: the chance of taking a move that raises the loss by this much."""
    temperature = 1 / (COOLING * math.log(5 + step / ANNEALING_PERIOD))
    return math.exp(-max(rise, 0.0) / temperature)


@kernel_with(nogil=True)
def descend(
    grounding: Grounding,
    objective: Objective,
    parameters: Parameters,
    valuation: Valuation,
    closure: Closure,
    pins: Pins,
    rng: np.random.Generator,
    period: int,
    pinning: bool,
    steps: tuple[int, int],
    best_score: float,
) -> tuple[int, float, int]:
    """Take a range of a restart's steps. Returns the verdict, the best score so far, and the next step."""
    weights, proposal, held, order, chosen = parameters
    for step in range(steps[0], steps[1]):
        hold(weights, pins, held)
        loss = forward(grounding, held, valuation)
        if pinning and not covers_positives(grounding, valuation):
            if pins.depth[0] == 0:
                return IMPOSSIBLE, best_score, step + 1
            backtrack(pins)
            continue
        backward(grounding, held, valuation)

        in_use = order[: rank(held, valuation.used, order)]
        best_score = round_weights(grounding, objective, closure, in_use, chosen, best_score)
        if objective.budget == 0 and best_score < OVER_BUDGET:
            return EXACT, best_score, step + 1

        if (step + 1) % period:
            newton_step(weights, pins, valuation.gradient, loss)
        else:
            for rule in range(len(weights)):
                proposal[rule] = propose(weights[rule], rng.random())
            hold(proposal, pins, held)
            if rng.random() < acceptance(forward(grounding, held, valuation) - loss, step):
                for rule in range(len(weights)):
                    weights[rule] = proposal[rule]
        if pinning:
            pin_steepest(grounding, closure, pins, valuation)
    return UNDECIDED, best_score, steps[1]
