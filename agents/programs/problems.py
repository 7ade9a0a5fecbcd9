"""A PDDL problem's states, as a program reads them."""

from collections.abc import Container

import numpy as np

from agents.programs.vocabulary import Reader, Vocabulary
from frgr_gym.pddl import Problem, State

MOST_ACTIONS = 1 << 16  # of one schema; beyond that, a program sees an even sample of them
FEW_ACTIONS = 64


class ProblemFacts:
    def __init__(self, vocabulary: Vocabulary, problem: Problem) -> None:
        self.vocabulary, self.problem = vocabulary, problem
        self._predicates = {name: number for number, name in enumerate(vocabulary.predicates)}
        self._static = {name: self._select(problem.static_atoms, name) for name in vocabulary.predicates}

    def reader(self, state: State, joins: Container[str] | None = None) -> Reader:
        """`joins` is as in `ProgramPolicy`. Of other legal actions any would do, so a few are enough."""
        atoms = self.problem.changing_atoms(state)

        def read(name: str) -> np.ndarray:
            if name in self._static:
                return np.concatenate([self._static[name], self._select(atoms, name)])
            schema = self.vocabulary.legal.index(name)
            if joins is None or name in joins:
                rows = self.problem.applicable(state, schema).rows(MOST_ACTIONS)
            else:
                rows = self.problem.some_applicable(state, schema, FEW_ACTIONS).rows(FEW_ACTIONS)
            return np.ascontiguousarray(rows[:, 1 : 1 + self.vocabulary.arities[name]])

        return read

    def _select(self, atoms: np.ndarray, name: str) -> np.ndarray:
        return atoms[atoms[:, 0] == self._predicates[name], 1 : 1 + self.vocabulary.arities[name]]
