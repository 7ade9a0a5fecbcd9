"""Tasks that show facts and ask for a whole conclusion."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from frgr_gym.core.state import State
from frgr_gym.core.task import ARITY, Instance, Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError


class OneStepTask(Task):
    """A task whose state is the facts, laid out as the observation. A subclass gives `predicates`, `draw`, `target`."""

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

    def parse(self, instance: Instance) -> State:
        (facts,) = checks.fields(instance, "facts")
        if not isinstance(facts, Mapping):
            raise InputError(f"'facts' must be a dict of each predicate's true tuples, but it is {checks.show(facts)}.")
        places = self._places()
        state = {key: np.zeros((1, *shape), np.int8) for key, shape in self.shapes.items()}
        for name, tuples in facts.items():
            key, channel = places[checks.choice("predicate", name, places)]
            state[key][0, ..., channel] = checks.relation(name, tuples, ARITY[key], self.objects)
        return state

    def size_of(self, instance: Instance) -> int:
        return -(-checks.objects_named(instance) // self.worlds) - (self.things - self.n)

    def to_instance(self, state: State, row: int = 0) -> Instance:
        places = self._places().items()
        return {"facts": {name: np.argwhere(state[key][row, ..., c]).tolist() for name, (key, c) in places}}

    def _places(self) -> dict[str, tuple[str, int]]:
        return {name: (key, channel) for key, names in self.predicates.items() for channel, name in enumerate(names)}
