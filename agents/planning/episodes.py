"""Playing a problem without search: the policy's best action or a sampled one, with a penalty for going back."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agents.planning.choices import Noise, Ranked, Ranker
from frgr_gym.pddl import Action, Problem, State

REVISIT = 4.0  # what each earlier visit to its successor adds to an action's regret
MOST_VISITS = 8  # to one state, after which the episode is going round in circles


@dataclass
class Episode:
    fewest_unmet: int  # goals, in any of its states
    plan: list[Action]

    @property
    def solved(self) -> bool:
        return not self.fewest_unmet


def play(
    chooser: Ranker,
    patience: float,
    horizon: float = math.inf,
    noise: Noise | None = None,
    start: Sequence[Action] = (),
    going_on: Callable[[], bool] = lambda: True,
) -> Episode:
    """Until the goal, a dead end or a loop, the horizon, or `patience` steps without a new best.

    The episode begins with the steps of `start`. With `noise`, its further actions are sampled.
    """
    problem = chooser.problem
    states = list(itertools.accumulate(start, problem.apply, initial=problem.initial))
    state, best_step, visits = states[-1], len(start), Counter(each.hash for each in states)
    episode = Episode(problem.unmet_goals(state), list(start))
    while not episode.solved and len(episode.plan) < min(horizon, best_step + patience) and going_on():
        if (step := _best_step(problem, state, chooser.ranked(state, noise), visits)) is None:
            break
        action, state = step
        visits[state.hash] += 1
        episode.plan.append(action)
        if visits[state.hash] > MOST_VISITS:
            break
        if (unmet := problem.unmet_goals(state)) < episode.fewest_unmet:
            episode.fewest_unmet, best_step = unmet, len(episode.plan)
    return episode


def _best_step(problem: Problem, state: State, ranked: Ranked, visits: Counter[int]) -> tuple[Action, State] | None:
    """Going back is not forbidden, since every other action may be one that the policy knows to be fatal."""
    least, best = math.inf, None
    for regret, action in ranked:
        if regret >= least:
            break
        after = problem.apply(state, action)
        if (penalised := regret + REVISIT * visits[after.hash]) < least:
            least, best = penalised, (action, after)
        if not visits[after.hash]:
            break
    return best
