"""Looking for two states that no network can tell apart, and that need different answers.

A network sees only the observation, and not how its objects are numbered. So every state is listed under many
numberings, each with its answer numbered to match, and equal observations with conflicting answers are a find.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from agents.evaluation.playing import as_bytes
from agents.training.imitation import GOAL, on_shortest_ways
from frgr_gym import ARITY, OneStepTask, SequentialTask, State, Task
from frgr_gym.core.dense import blocks
from frgr_gym.core.state import batch_size, join, select

STARTS, NUMBERINGS = 64, 120
MOST_STEPS = 20_000  # of the search for shortest plans
MOST_BYTES = 2**26  # of all observations and answers together


def find_lookalikes(task: Task) -> tuple[State, State] | None:
    """Two batches of one. They may be the same state, if it has twin objects that need different answers."""
    room = MOST_BYTES // (task.fact_count + 2 * task.action_count)
    if room < MOST_STEPS or (isinstance(task, SequentialTask) and task.stochastic):
        return None
    states = task.generate(np.random.default_rng(0), STARTS)
    if isinstance(task, OneStepTask):
        answers, shown = task.target(states) != 0, np.tile(task.scored, (STARTS, 1))
    else:
        assert isinstance(task, SequentialTask)
        states, answers = _best_actions(task, states)
        if not len(answers):
            return None
        shown = task.mask(states) != 0
    observations, seen = task.observe(states), dict[bytes, dict[bytes, tuple[int, np.ndarray]]]()
    for order in itertools.islice(_numberings(task.things), min(NUMBERINGS, 5 * MOST_STEPS // len(answers))):
        objects = np.concatenate([order + world * task.things for world in range(task.worlds)])
        looks = {key: x[np.ix_(np.arange(len(x)), *[objects] * ARITY[key])] for key, x in observations.items()}
        actions = _renumbered_actions(task, order)
        for row, look in enumerate(as_bytes(looks | {"shown": shown[:, actions]}).tolist()):
            answer, others = (answers[row] & shown[row])[actions], seen.setdefault(look, {})
            if answer.tobytes() not in others:
                for other_row, other in others.values():
                    if isinstance(task, OneStepTask) or not (answer & other).any():
                        return select(states, [other_row]), select(states, [row])
                others[answer.tobytes()] = row, answer
    return None


def _numberings(things: int) -> Iterator[np.ndarray]:
    return (np.array(order, int) for order in itertools.permutations(range(things)))


def _renumbered_actions(task: Task, order: np.ndarray) -> np.ndarray:
    numbers = blocks(task.signature.schemas, np.arange(task.action_count), task.things)
    return np.concatenate([block[np.ix_(*[order] * block.ndim)] for block in numbers], axis=None)


def _best_actions(task: SequentialTask, starts: State) -> tuple[State, np.ndarray]:
    """The states on shortest plans, and all the actions that begin one there, by a breadth-first search."""
    numbers: dict[bytes, int] = {}

    def number(state: State) -> tuple[np.ndarray, State]:
        """Each row's number, and the states that are new, in the order of their numbers."""
        known = len(numbers)
        found = np.array([numbers.setdefault(key, len(numbers)) for key in as_bytes(state).tolist()])
        distinct, rows = np.unique(found, return_index=True)
        return found, select(state, rows[distinct >= known])

    origins, frontier = number(starts)
    levels, steps, taken = [frontier], [], 0
    while batch_size(frontier):
        rows, actions = (task.mask(frontier) * ~task.solved(frontier)[:, None]).nonzero()
        if not len(rows) or (taken := taken + len(rows)) > MOST_STEPS:
            break
        after, sources = select(frontier, rows), len(numbers) - batch_size(frontier) + rows
        task.move(after, np.arange(len(rows)), actions)
        targets, frontier = number(after)
        steps.append(np.stack([sources, np.where(task.solved(after), GOAL, targets), actions]))
        levels.append(frontier)
    best = np.zeros((len(numbers), task.action_count), bool)
    if steps:
        sources, targets, actions = np.concatenate(steps, axis=1)
        # A way that is longer than the search was deep may have a shortcut that it did not reach.
        chosen = on_shortest_ways(sources, targets, origins, longest=len(steps) if batch_size(frontier) else None)
        best[sources[chosen], actions[chosen]] = True
    return select(join(levels), best.any(axis=1)), best[best.any(axis=1)]
