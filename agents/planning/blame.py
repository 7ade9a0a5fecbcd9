"""Finding the step at which a failed episode was lost, by bisection: play on from its middle, and see how that ends."""

from collections.abc import Callable, Sequence

import numpy as np

from agents.planning.choices import Chooser
from frgr_gym.pddl import Action

Plan = list[Action]


def fatal_step(lost: Plan, won: Sequence[Plan], finish: Callable[[Plan], Plan | None]) -> tuple[Plan, Plan] | None:
    """The lost episode up to its fatal step, and the same steps with a last one that can still lead to the goal.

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
    return (lost[: alive + 1], best[: alive + 1]) if alive < len(lost) else None


def blame(chooser: Chooser, fatal: Plan, safe: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Weights for the decisions of both: against the fatal step's from where it differs, and for the safe step's."""
    bad, good = chooser.decisions(fatal), chooser.decisions(safe)
    step = len(chooser.decisions(fatal[:-1]))
    differs = step + (bad[step][1] == good[step][1])
    against, in_favour = np.zeros(len(bad)), np.zeros(len(good))
    against[differs:], in_favour[step:] = -1 / (len(bad) - differs), 0.5
    return against, in_favour
