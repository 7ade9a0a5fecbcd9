"""PDDL problems as an arena. A batch has each row's `problem`, as its place in a list, and its `state`."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from agents.extraction import kernels
from agents.extraction.arenas import Arena
from agents.extraction.features import Primitive
from agents.extraction.samples import Moves, Sample
from agents.networks.interface import Network
from agents.planning.choices import Chooser
from agents.programs.problems import ProblemFacts
from agents.programs.vocabulary import Reader, Vocabulary
from frgr_gym import State, pddl
from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.core.task import Instance

MOST_ACTIONS = 1 << 14  # in a state; beyond that, the search sees an even sample of them
MOST_PREFERRED = 512
STEPS_PER_OBJECT, FEWEST_STEPS = 6, 30  # in a horizon, unless the machine's own plan gives one


class Entry:
    """A problem, and what is worked out once for it."""

    def __init__(self, problem: pddl.Problem, network: Network, vocabulary: Vocabulary) -> None:
        self.problem, self.chooser = problem, Chooser(network, problem, keep=True)
        self.facts = ProblemFacts(vocabulary, problem)
        self.horizon = max(STEPS_PER_OBJECT * len(problem.objects), FEWEST_STEPS)


class ProblemArena(Arena):
    branches = 256
    costly = True

    def __init__(self, entries: Sequence[Entry], vocabulary: Vocabulary) -> None:
        self.entries, self.vocabulary = entries, vocabulary
        self.sizes = np.array([len(entry.problem.objects) for entry in entries])
        self.name = f"{self.sizes.min()} to {self.sizes.max()}"
        self.width = entries[0].problem.domain.action_width

    def draw(self, rng: np.random.Generator, count: int) -> State:
        places = np.sort(rng.permutation(len(self.entries))[:count])
        return _batch(places, [self.entries[place].problem.initial for place in places])

    def repeats(self, wanted: int) -> int:
        return 1

    def horizons(self, starts: State) -> np.ndarray:
        return np.array([entry.horizon for entry, _ in self._pairs(starts)], np.int64)

    def solved(self, states: State) -> np.ndarray:
        return np.array([entry.problem.is_goal(state) for entry, state in self._pairs(states)], bool)

    def keys(self, states: State) -> list:
        return list(zip(states["problem"].tolist(), map(hash, states["state"]), strict=True))

    def legal(self, states: State) -> Moves:
        return self._moves([entry.problem.applicable(each).rows(MOST_ACTIONS) for entry, each in self._pairs(states)])

    def after(self, states: State, moves: Moves, rng: np.random.Generator) -> State:
        places = states["problem"][moves.owners]
        problems = (self.entries[place].problem for place in places.tolist())
        steps = zip(problems, states["state"][moves.owners], moves.rows, strict=True)
        return _batch(places, [problem.apply(state, problem.action_of_row(row)) for problem, state, row in steps])

    def preferred(self, states: State, margin: float = 0) -> Moves:
        def rows(entry: Entry, state: pddl.State) -> np.ndarray:
            ranked = itertools.islice(entry.chooser.ranked(state), MOST_PREFERRED if margin else 1)
            near = [(each.schema, *each.objects) for _, each in itertools.takewhile(lambda x: x[0] <= margin, ranked)]
            padded = [row + (NO_OBJECT,) * (self.width - len(row)) for row in near]
            return np.array(padded, np.int32).reshape(-1, self.width)

        return self._moves(list(itertools.starmap(rows, self._pairs(states))))

    def sample(self, states: State) -> Sample:
        parts = [entry.problem.atoms(state) for entry, state in self._pairs(states)]
        atoms, starts = np.concatenate(parts), np.cumsum([0, *map(len, parts)])

        @functools.cache
        def read(primitive: Primitive) -> np.ndarray:
            predicate, columns = self.vocabulary.predicates.index(primitive.relation), primitive.columns
            return kernels.scatter(atoms, starts, predicate, np.array(columns, np.int64), primitive.arity, sizes)

        sample = Sample(self.sizes[states["problem"]], read)
        sizes = sample.sizes
        return sample

    def facts(self, states: State) -> Iterator[tuple[Reader, int]]:
        return ((entry.facts.reader(state), len(entry.problem.objects)) for entry, state in self._pairs(states))

    def instance(self, starts: State, row: int) -> Instance:
        return {"problem": str(self.entries[starts["problem"][row]].problem.file)}

    def describe(self, starts: State, row: int, move: np.ndarray) -> str:
        return str(self.entries[starts["problem"][row]].problem.action_of_row(move))

    def _pairs(self, states: State) -> Iterator[tuple[Entry, pddl.State]]:
        return zip(map(self.entries.__getitem__, states["problem"].tolist()), states["state"], strict=True)

    def _moves(self, rows: list[np.ndarray]) -> Moves:
        owners = np.arange(len(rows)).repeat([len(each) for each in rows])
        return Moves(owners, np.concatenate([np.empty((0, self.width), np.int32), *rows]))


def _batch(places: np.ndarray, states: list[pddl.State]) -> State:
    return {"problem": places, "state": np.fromiter(states, object, len(states))}
