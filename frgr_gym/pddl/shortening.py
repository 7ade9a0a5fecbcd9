"""Action elimination: leave a step out, with the later ones that needed it, wherever the goal is still reached.

A step that is no longer applicable may be kept with one of its objects replaced by an object of the step left out. That
joins (move a b) and (move b c) into (move a c), whatever other steps lie between them.
"""

import numpy as np

from frgr_gym.pddl.joins import successor
from frgr_gym.pddl.store import HASH, UNMET
from frgr_gym.support.compiled import kernel

MOST_WORK = 1 << 30  # in words of state copied, which takes about a second
CALL = 256  # what else an attempted step costs, in the same unit
MOST_REPAIRS = 2  # for each step left out


@kernel
def shortened(
    steps: np.ndarray, parts: np.ndarray, static: np.ndarray, initial: np.ndarray, goals: np.ndarray, plan: np.ndarray
) -> np.ndarray:
    """The rows of the shorter plan. One with a step that is not applicable comes back as it is."""
    trial, work = plan.copy(), 0
    state, place, stale = initial, 0, True
    hashes, most_unmet = np.empty(len(plan) + 1, np.int64), np.empty(len(plan) + 1, np.int64)
    while place < len(plan) and work < MOST_WORK:
        if stale:  # follow the plan, for the states to rejoin it at, and the steps that meet a goal for good
            later, most_unmet[place] = state, state[UNMET]
            for step in range(place, len(plan)):
                later = successor(steps, parts, static, later, goals, plan[step : step + 1])
                if not len(later):
                    return plan
                hashes[step + 1], most_unmet[step + 1] = later[HASH], later[UNMET]
            for step in range(len(plan) - 1, place - 1, -1):
                most_unmet[step] = max(most_unmet[step], most_unmet[step + 1])
            work += (len(plan) - place) * (len(state) + CALL)

        later, length, repairs, step = state, place, 0, place + 1
        while step < len(plan) and later[HASH] != hashes[step] and later[UNMET] > 0:
            work += len(state) + CALL
            trial[length] = plan[step]
            after = successor(steps, parts, static, later, goals, trial[length : length + 1])
            if not len(after) and repairs < MOST_REPAIRS:
                after = _repaired(steps, parts, static, later, goals, trial[length : length + 1], plan[place])
                repairs += len(after) > 0
            if len(after):
                later, length = after, length + 1
            elif most_unmet[step + 1] < most_unmet[step]:
                break
            step += 1

        stale = later[UNMET] == 0 or (step < len(plan) and later[HASH] == hashes[step])
        if stale:
            plan = np.concatenate((plan[:place], trial[place:length], plan[step if later[UNMET] else len(plan) :]))
        else:
            state, place = successor(steps, parts, static, state, goals, plan[place : place + 1]), place + 1
    return plan


@kernel
def _repaired(
    steps: np.ndarray,
    parts: np.ndarray,
    static: np.ndarray,
    state: np.ndarray,
    goals: np.ndarray,
    action: np.ndarray,
    left_out: np.ndarray,
) -> np.ndarray:
    """Changes `action` to an applicable one and returns its successor, or returns an empty array."""
    for position in range(1, action.shape[1]):
        given = action[0, position]
        if given >= 0 and given in left_out[1:]:
            for other in left_out[1:]:
                if other >= 0 and other != given:
                    action[0, position] = other
                    after = successor(steps, parts, static, state, goals, action)
                    if len(after):
                        return after
            action[0, position] = given
    return np.empty(0, np.int64)
