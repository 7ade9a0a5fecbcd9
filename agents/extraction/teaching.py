"""Examples from the machine: the states of its play, and the moves that it takes or that shorten its way."""

import functools
import math
from collections.abc import Hashable

import numpy as np

from agents.extraction.arenas import Arena
from agents.extraction.kernels import GROUP
from agents.extraction.playing import at_random, by_machine, one_each, play
from agents.extraction.samples import Examples, Moves
from frgr_gym import State
from frgr_gym.core.state import batch_size, join, select

EXPLORATION = 0.15  # the share of random moves
STARTS = 128
NEAR_BEST = 1.0  # in logits
COMPETENT = 0.93  # random weights can go far: some such machines find 85% of short paths


class Teacher:
    """A machine in one arena."""

    def __init__(self, arena: Arena, rng: np.random.Generator, starts: int = STARTS) -> None:
        self.arena, self.rng = arena, rng
        self.starts = arena.draw(rng, starts)
        self.played = play(arena, by_machine, self.starts, rng)
        self.patience = 2 * int(self.played.lengths[self.played.solved].max(initial=1))
        self.known: dict[Hashable, float] = {}  # the machine's steps to the goal, by state

    @functools.cached_property
    def competent(self) -> bool:
        """Whether it nearly always succeeds or, with chance, fails at most half as often as random play."""
        if not self.arena.stochastic:
            return bool(self.played.solved.mean() >= COMPETENT)
        blind = play(self.arena, at_random, self.starts, self.rng)
        return bool(2 * self.played.failed.sum() <= blind.failed.sum())

    def visit(self, count: int) -> State:
        """Distinct states of the machine's play, in which some moves are random."""

        def explore(arena: Arena, states: State) -> Moves:
            moves, wild = arena.preferred(states), one_each(arena.legal(states), self.rng)
            strays = self.rng.random((len(wild.rows), 1)) < EXPLORATION
            return Moves(moves.owners, np.where(strays, wild.rows, moves.rows))

        plays = [play(self.arena, explore, self.arena.draw(self.rng, STARTS), self.rng) for _ in range(2)]
        return self.some(join([played.states() for played in plays]), count)

    def some(self, states: State, count: int) -> State:
        distinct = {key: row for row, key in enumerate(self.arena.keys(states))}
        return select(states, self.rng.permutation(list(distinct.values()))[:count])

    def label(self, states: State, by_steps: bool = True) -> Examples:
        """A state with no good move is left out. One with over 64 of a schema keeps a sample, half of it good."""
        moves = self.arena.legal(states)
        by_logits, by_steps = self.arena.stochastic or self.arena.costly, by_steps and not self.arena.stochastic
        good = moves.among(self.arena.preferred(states, NEAR_BEST * by_logits))
        if by_steps and by_logits:  # where the machine is lost, its choice means nothing
            good &= (self.steps(states) < math.inf)[moves.owners]
        elif by_steps and len(good):
            after = self.steps(self.arena.after(states, moves, self.rng))
            own, best = np.full((2, batch_size(states)), math.inf)
            own[moves.owners[good]] = after[good]
            np.minimum.at(best, moves.owners, after)
            good = (after <= np.where(own < math.inf, own, best)[moves.owners]) & (after < math.inf)
        groups = moves.owners * len(self.arena.vocabulary.schemas) + moves.rows[:, 0]
        urgent = good & (_ranks(groups, self.rng.random(len(good)) - good) < GROUP // 2)
        kept = _ranks(groups, self.rng.random(len(good)) - urgent) < GROUP
        kept &= np.isin(moves.owners, moves.owners[good])
        return Examples(self.arena.sample(states), moves.select(kept), good[kept])

    def steps(self, states: State) -> np.ndarray:
        """How many steps the machine takes from each state to the goal, which is infinite if it fails."""
        arena, known = self.arena, self.known
        asked = keys = arena.keys(states)
        following: dict[Hashable, Hashable] = {}
        for _ in range(self.patience):
            known.update((keys[row], 0) for row in np.flatnonzero(arena.solved(states)))
            new = {key: row for row, key in enumerate(keys) if key not in known and key not in following}
            following.update(zip(new, new, strict=True))  # until it has a move, a state leads to itself
            if not new or not len((moves := arena.preferred(states := select(states, list(new.values())))).owners):
                break
            states, parents = arena.after(states, moves, self.rng), list(new)
            keys = arena.keys(states)
            following.update(zip(map(parents.__getitem__, moves.owners.tolist()), keys, strict=True))
        for key in following:
            path = []
            while key in following and key not in known:
                known[key] = math.inf  # which is right if the path comes back to it
                path.append(key)
                key = following[key]
            for distance, earlier in enumerate(reversed(path), 1):
                known[earlier] = known.get(key, math.inf) + distance
        return np.array([known[key] for key in asked])


def _ranks(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each entry's place within its group, by ascending value."""
    order, ranks = np.lexsort((values, groups)), np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
    return ranks
