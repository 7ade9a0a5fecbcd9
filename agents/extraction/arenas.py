"""What the search needs of a sequential task: batches of states, their moves, and the machine's choice among them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from agents.evaluation.playing import as_bytes
from agents.evaluation.scoring import FACTS_AT_ONCE
from agents.extraction import kernels
from agents.extraction.features import ANY_OBJECT, Primitive
from agents.extraction.samples import Moves, Sample
from agents.policy import NetworkPolicy
from agents.programs.vocabulary import Arrays, Reader, Vocabulary, truth_in
from frgr_gym import SequentialTask, State, Task
from frgr_gym.core import dense
from frgr_gym.core.state import batch_size, select
from frgr_gym.core.task import Instance

CELLS_AT_ONCE = 2**22  # facts and actions, true or false, in a batch of starts
FEWEST_STARTS = 8


class Arena(ABC):
    """Instances of about one size."""

    name: str  # in a table of checks
    vocabulary: Vocabulary
    stochastic = False
    costly = False  # whether there are too many moves to play the machine on from each
    branches = 4096  # the states of one step that the worst case follows at once; starts beyond that are given up

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> State:
        """Up to this many unsolved starts."""

    def repeats(self, wanted: int) -> int:
        """How many of this many draws would bring new starts."""
        return wanted

    @abstractmethod
    def horizons(self, starts: State) -> np.ndarray: ...

    @abstractmethod
    def solved(self, states: State) -> np.ndarray: ...

    @abstractmethod
    def keys(self, states: State) -> list:
        """Hashable values that are equal where the states are."""

    @abstractmethod
    def legal(self, states: State) -> Moves: ...

    @abstractmethod
    def after(self, states: State, moves: Moves, rng: np.random.Generator) -> State:
        """The state that each move leads to."""

    @abstractmethod
    def preferred(self, states: State, margin: float = 0) -> Moves:
        """The machine's move in each state that has one. With a margin, all whose logits are that near the best."""

    @abstractmethod
    def sample(self, states: State) -> Sample: ...

    @abstractmethod
    def facts(self, states: State) -> Iterator[tuple[Reader, int]]:
        """Each state as a program reads it, and its number of things."""

    @abstractmethod
    def instance(self, starts: State, row: int) -> Instance: ...

    @abstractmethod
    def describe(self, starts: State, row: int, move: np.ndarray) -> str:
        """A move in the episode that has this start."""


class TaskArena(Arena):
    def __init__(self, task: SequentialTask, machine: NetworkPolicy, vocabulary: Vocabulary) -> None:
        self.task, self.machine, self.vocabulary, self.stochastic = task, machine, vocabulary, task.stochastic
        self.name = str(task.n)

    def draw(self, rng: np.random.Generator, count: int) -> State:
        fitting = CELLS_AT_ONCE // (self.task.fact_count + self.task.action_count)
        return self.task.generate(rng, min(count, max(fitting, FEWEST_STARTS)))

    def horizons(self, starts: State) -> np.ndarray:
        return self.task.horizons(starts)

    def solved(self, states: State) -> np.ndarray:
        return np.asarray(self.task.solved(states), bool)

    def keys(self, states: State) -> list:
        return as_bytes(states).tolist()

    def legal(self, states: State) -> Moves:
        return self._moves(self.task.mask(states) != 0)

    def after(self, states: State, moves: Moves, rng: np.random.Generator) -> State:
        task, states = self.task, select(states, moves.owners)
        actions = dense.flat_actions(task.signature, moves.rows, task.things)
        task.move(states, np.arange(len(actions)), actions, **({"rng": rng} if self.stochastic else {}))
        return states

    def preferred(self, states: State, margin: float = 0) -> Moves:
        mask = self.task.mask(states) != 0
        logits = np.where(mask, logits_in_chunks(self.machine, self.task, states, mask), -np.inf)
        if margin:
            return self._moves(mask & (logits >= logits.max(axis=1, keepdims=True) - margin))
        return self._moves(mask & (np.arange(mask.shape[1]) == logits.argmax(axis=1)[:, None]))

    def sample(self, states: State) -> Sample:
        return dense_sample(self.vocabulary, self._arrays(states), self.task.things)

    def facts(self, states: State) -> Iterator[tuple[Reader, int]]:
        arrays = self._arrays(states)
        return ((functools.partial(truth_in, arrays, row), self.task.things) for row in range(batch_size(states)))

    def instance(self, starts: State, row: int) -> Instance:
        return self.task.to_instance(starts, row)

    def describe(self, starts: State, row: int, move: np.ndarray) -> str:
        return self.task.describe(dense.flat_actions(self.task.signature, move[None], self.task.things).item())

    def _arrays(self, states: State) -> Arrays:
        return self.vocabulary.of_tensors(self.task.observe(states), self.task.mask(states), self.task.things)

    def _moves(self, chosen: np.ndarray) -> Moves:
        owners, actions = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
        return Moves(owners, dense.action_rows(self.task.signature, actions, self.task.things))


def logits_in_chunks(machine: NetworkPolicy, task: Task, states: State, mask: np.ndarray | None = None) -> np.ndarray:
    count, parts = max(1, FACTS_AT_ONCE // task.fact_count), []
    for rows in (slice(first, first + count) for first in range(0, batch_size(states), count)):
        parts.append(machine.logits(task.observe(select(states, rows)), None if mask is None else mask[rows]))
    return np.concatenate(parts)


def dense_sample(vocabulary: Vocabulary, arrays: Arrays, things: int) -> Sample:
    """From the arrays of `Vocabulary.of_tensors`."""
    count = len(arrays[vocabulary.predicates[0]])

    def read(primitive: Primitive) -> np.ndarray:
        worlds = (slice(world * things, (world + 1) * things) for world in primitive.worlds)
        spans = [slice(None) if c == ANY_OBJECT else world for c, world in zip(primitive.columns, worlds, strict=True)]
        truth = arrays[primitive.relation][:, *spans]
        if hidden := tuple(1 + k for k, column in enumerate(primitive.columns) if column == ANY_OBJECT):
            truth = np.asarray(truth.any(axis=hidden))
        if primitive.columns == (0, 0):
            truth = truth.diagonal(0, 1, 2)
        return kernels.pack(np.array(truth, bool, order="C").reshape(count, -1))

    return Sample(np.full(count, things), read)
