"""Finding the step at which a failed episode was lost, by bisection: play on from its middle, and see how that ends."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from agents.planning.choices import Chooser
from frgr_gym import InputError
from frgr_gym.pddl import Action, Problem

Plan = list[Action]

MOST_UNDOINGS = 500  # the actions that are tried, to see whether one undoes a step


def fatal_step(lost: Plan, won: Sequence[Plan], finish: Callable[[Plan], Plan | None]) -> tuple[Plan, Plan] | None:
    """The lost episode up to its fatal step, and a plan that parts from it at that step.

    `finish` tries to extend some steps to a plan. An episode that can be finished from its end has no fatal step.
    """

    def shared(plan: Plan) -> int:
        return next((k for k, (a, b) in enumerate(zip(plan, lost, strict=False)) if a != b), min(len(plan), len(lost)))

    best = max(won, key=shared)
    alive, dead, tried = shared(best), len(lost) + 1, len(lost)
    while dead - alive > 1:
        if (plan := finish(lost[:tried])) is None:
            dead = tried
        else:
            best, alive = plan, shared(plan)
        tried = (alive + dead) // 2
    return (lost[: alive + 1], best) if alive < len(lost) else None


def is_harmless(problem: Problem, fatal: Plan, safe: Plan) -> bool:
    """Whether the policy only failed to find its way on: the step can be undone, or the safe plan survives it."""
    before = functools.reduce(problem.apply, fatal[:-1], problem.initial)
    after = problem.apply(before, fatal[-1])
    if any(problem.apply(after, each) == before for each in itertools.islice(problem.applicable(after), MOST_UNDOINGS)):
        return True
    for action in safe[len(fatal) - 1 :]:
        with contextlib.suppress(InputError):  # the step may have done this one's work
            after = problem.apply(after, action)
    return problem.is_goal(after)


def blame(chooser: Chooser, fatal: Plan, safe: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Weights for the decisions of both: against the fatal step's from where it differs, and for the safe step's."""
    bad, good = chooser.decisions(fatal), chooser.decisions(safe)
    step = len(chooser.decisions(fatal[:-1]))
    differs = step + (bad[step][1] == good[step][1])
    against, in_favour = np.zeros(len(bad)), np.zeros(len(good))
    against[differs:], in_favour[step:] = -1 / (len(bad) - differs), 0.5
    return against, in_favour
