"""Two ways to give a problem's actions the numbers of a `Discrete` space.

Both work on `chosen`, the row of an action that is partly or wholly chosen, which is all NO_OBJECT between actions.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.pddl.problem import Problem, State


class FlatActions:
    """A number for each action that the static atoms allow in any of the problems, by schema and objects."""

    steps_per_action = 1

    def __init__(self, rows: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self._weights, self._keys = rows, weights, rows @ weights
        self.count = max(len(rows), 1)  # Discrete(0) does not exist

    @classmethod
    def of(cls, problems: Sequence[Problem], most: int) -> Self | None:
        """None if there are more than `most` actions."""
        domain = problems[0].domain
        # A row's key has its entries as digits, so that keys sort as rows do.
        radix = max(len(problem.objects) for problem in problems) + 1
        if (len(domain.schemas) + 1) * radix ** (domain.action_width - 1) >= 1 << 63:
            return None
        weights = radix ** np.arange(domain.action_width - 1, -1, -1)
        rows = np.empty((0, domain.action_width), np.int32)
        for problem in sorted(problems, key=lambda problem: -len(problem.objects)):
            if (possible := problem.possible_actions(most)) is None:
                return None
            rows = np.concatenate([rows, possible.rows()])
            rows = rows[np.unique(rows @ weights, return_index=True)[1]]
            if len(rows) > most:
                return None
        return cls(rows, weights)

    def allowed(self, problem: Problem, state: State, chosen: np.ndarray) -> np.ndarray:
        return self._keys.searchsorted(problem.applicable(state).rows().dot(self._weights))

    def choose(self, problem: Problem, state: State, chosen: np.ndarray, number: int) -> State:
        return problem.apply(state, problem.action_of_row(self.rows[number]))

    def describe(self, problem: Problem, number: int) -> str:
        if number >= len(self.rows) or self.rows[number, 1:].max(initial=NO_OBJECT) >= len(problem.objects):
            return "(an action of another problem)"
        return str(problem.action_of_row(self.rows[number]))


class ArgumentActions:
    """A step chooses a schema, and each further step one argument. The schemas' numbers come before the objects'."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        domain = problems[0].domain
        self._arities = [schema.arity for schema in domain.schemas]
        self._schemas = np.arange(len(self._arities))
        self.count = max(len(self._arities) + max(len(problem.objects) for problem in problems), 1)
        self.steps_per_action = domain.action_width

    def allowed(self, problem: Problem, state: State, chosen: np.ndarray) -> np.ndarray:
        schema, *prefix = (number for place, number in enumerate(chosen.tolist()) if not place or number != NO_OBJECT)
        if schema == NO_OBJECT:
            return problem.extensions(state, self._schemas)[:, 0]
        return problem.arguments(state, schema, prefix) + len(self._arities)

    def choose(self, problem: Problem, state: State, chosen: np.ndarray, number: int) -> State:
        """Writes the choice into `chosen`, and applies the action once it is whole."""
        place = chosen.tolist().index(NO_OBJECT)
        chosen[place] = number - len(self._arities) if place else number
        if place == self._arities[chosen[0]]:
            state = problem.apply(state, problem.action_of_row(chosen))
            chosen[:] = NO_OBJECT
        return state

    def describe(self, problem: Problem, number: int) -> str:
        if number < len(self._arities):
            return f"({problem.domain.schemas[number].name}{' …' * bool(self._arities[number])})"
        number -= len(self._arities)
        return problem.objects[number] if number < len(problem.objects) else "(an object of another problem)"
