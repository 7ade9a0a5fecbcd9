"""Tasks that show facts and ask for a whole conclusion."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from frgr_gym.core.relational import RelationalTask
from frgr_gym.core.state import State


class OneStepTask(RelationalTask):
    """A task whose state is the facts, laid out as the observation. A subclass gives `predicates`, `draw`, `target`."""

    _sole_schema = "target"

    @abstractmethod
    def target(self, state: State) -> np.ndarray:
        """The right conclusion: (batch, action_count) int8."""

    @cached_property
    def scored(self) -> np.ndarray:
        """(action_count,) bool: the atoms that count."""
        return np.ones(self.action_count, bool)

    def observe(self, state: State) -> dict[str, np.ndarray]:
        return {key: state[key].astype(np.int8) for key, names in self.predicates.items() if names}

    def expert(self, state: State) -> np.ndarray:
        return self.target(state)

    def empty_state(self, count: int) -> State:
        return {key: np.zeros((count, *shape), np.int8) for key, shape in self.shapes.items()}

    def _by_predicate(self, state: State) -> State:
        return {name: state[key][..., c] for key, names in self.predicates.items() for c, name in enumerate(names)}
