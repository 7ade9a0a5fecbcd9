"""Playing rules that may allow several moves: by drawing one of them, and by following them all."""

import itertools
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.extraction.arenas import Arena
from agents.extraction.features import Rules
from agents.extraction.samples import Moves
from agents.programs.policy import ProgramPolicy
from frgr_gym import State
from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.core.state import batch_size, join, select

Chooser = Callable[[Arena, State], Moves]  # the moves allowed in each state


class Step(NamedTuple):
    states: State
    starts: np.ndarray  # which start each state came from
    parents: np.ndarray  # its place in the step before
    moves: np.ndarray  # the row of the action that led to it


class Played(NamedTuple):
    """What became of each start. One that is neither solved nor failed was given up."""

    solved: np.ndarray
    failed: np.ndarray
    lengths: np.ndarray  # the most steps taken
    steps: list[Step]
    ends: np.ndarray  # for a failed start, the place in `steps[length]` of a state that it failed in

    def states(self) -> State:
        return join([step.states for step in self.steps])

    def failed_states(self) -> State:
        """The states on the way to each failure."""
        found, places = [], np.empty(0, np.int64)
        for length in reversed(range(len(self.steps))):
            places = np.append(places, self.ends[self.failed & (self.lengths == length)])
            found.append(select(self.steps[length].states, places))
            places = self.steps[length].parents[places]
        return join(found)

    def failing_moves(self, start: int) -> list[np.ndarray]:
        moves, place = [], self.ends[start]
        for step in self.steps[self.lengths[start] : 0 : -1]:
            moves.append(step.moves[place])
            place = step.parents[place]
        return moves[::-1]


def by_rules(rules: Rules) -> Chooser:
    return lambda arena, states: arena.sample(states).allowed(rules, arena.legal(states))


def by_program(policy: ProgramPolicy) -> Chooser:
    """The one move that the policy takes, if a rule fires."""

    def choose(arena: Arena, states: State) -> Moves:
        rows = np.full((batch_size(states), 1 + max(s.arity for s in policy.signature.schemas)), NO_OBJECT, np.int32)
        for row, (read, things) in zip(rows, arena.facts(states), strict=True):
            for schema, tuples in itertools.islice(policy.ranked(read, things), 1):
                row[: 1 + tuples.shape[1]] = schema, *tuples[0]
        return Moves(np.arange(len(rows)), rows).select(rows[:, 0] >= 0)

    return choose


def at_random(arena: Arena, states: State) -> Moves:
    return arena.legal(states)


def by_machine(arena: Arena, states: State) -> Moves:
    return arena.preferred(states)


def one_each(moves: Moves, rng: np.random.Generator) -> Moves:
    """A uniform draw among each state's moves."""
    firsts = np.flatnonzero(np.diff(moves.owners, prepend=-1))
    return moves.select(firsts + rng.integers(np.diff(firsts, append=len(moves.owners))))


def play(
    arena: Arena,
    choose: Chooser,
    starts: State,
    rng: np.random.Generator,
    every_move: bool = False,
    tolerance: int | None = None,
    deadline: float = math.inf,
) -> Played:
    """A start fails where nothing is allowed, or at its horizon.

    Play stops once more than `tolerance` have failed, or when `time.process_time` passes the deadline.
    With `every_move`, a start is solved only if every sequence of allowed moves solves it.
    """
    count, horizons = batch_size(starts), arena.horizons(starts)
    failed, given_up = np.zeros((2, count), bool)
    lengths, ends = np.zeros((2, count), np.int64)
    steps = [Step(starts, np.arange(count), np.arange(count), np.empty(0))]
    while len((step := steps[-1]).starts):
        moves, length = choose(arena, step.states), len(steps) - 1
        lost = horizons[step.starts] <= length
        lost[np.bincount(moves.owners, minlength=len(lost)) == 0] = True
        failed[step.starts[lost]], ends[step.starts[lost]] = True, np.flatnonzero(lost)
        moves = moves.select(~failed[step.starts[moves.owners]])
        if (tolerance is not None and np.count_nonzero(failed) > tolerance) or time.process_time() > deadline:
            given_up[step.starts] = True
            break
        if not every_move:
            moves = one_each(moves, rng)
        elif len(moves.owners) > 8 * arena.branches:
            given_up[step.starts[moves.owners[8 * arena.branches :]]] = True
            moves = moves.select(~given_up[step.starts[moves.owners]])
        if not len(moves.owners):
            break
        states, origins = arena.after(step.states, moves, rng), step.starts[moves.owners]
        lengths[origins] = length + 1
        going = np.flatnonzero(~arena.solved(states))
        if every_move and len(going):
            pairs = zip(origins[going].tolist(), arena.keys(select(states, going)), strict=True)
            going = np.sort(np.fromiter(dict(zip(pairs, going.tolist(), strict=True)).values(), np.int64))
            given_up[origins[going[arena.branches :]]] = True
            going = going[~given_up[origins[going]]]
        steps.append(Step(select(states, going), origins[going], moves.owners[going], moves.rows[going]))
    return Played(~failed & ~given_up, failed, lengths, steps, ends)
