"""Tasks that show facts and ask for every atom of a target predicate."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from frgr_gym.core.relational import RelationalTask
from frgr_gym.core.state import State


class OneStepTask(RelationalTask):
    """A task whose state is the facts, laid out as the observation. A subclass gives `predicates`, `draw`, `target`."""

    _sole_schema = "target"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        scored: Any = cls.scored
        if isinstance(scored, property) and not scored.fset:  # so that the checked booleans can replace its value
            cls.scored = cached = cached_property(lambda task: scored.__get__(task))  # type: ignore[assignment]
            cached.__set_name__(cls, "scored")

    @abstractmethod
    def target(self, state: State) -> np.ndarray:
        """The target's true atoms: (batch, action_count) int8."""

    @cached_property
    def scored(self) -> np.ndarray:
        """(action_count,) bool: the atoms that count. Other 0s and 1s become booleans when the task is made."""
        return np.ones(self.action_count, bool)

    def observe(self, state: State) -> dict[str, np.ndarray]:
        return {key: state[key].astype(np.int8) for key, names in self.predicates.items() if names}

    def expert(self, state: State) -> np.ndarray:
        return self.target(state)

    def empty_state(self, count: int) -> State:
        return {key: np.zeros((count, *shape), np.int8) for key, shape in self.shapes.items()}

    def _by_predicate(self, state: State) -> State:
        return {name: state[key][..., c] for key, names in self.predicates.items() for c, name in enumerate(names)}
