"""Tasks whose state is nothing but atoms, so that an instance can be written as its true facts."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from frgr_gym.core.state import State
from frgr_gym.core.task import Instance, Task
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError


class RelationalTask(Task):
    """Reads and writes instances of the form `{"facts": {predicate: tuples}}`."""

    @abstractmethod
    def empty_state(self, count: int) -> State:
        """A batch in which no atom is true."""

    @abstractmethod
    def _by_predicate(self, state: State) -> State:
        """Each predicate's array, under its name, as a view of the state."""

    def parse(self, instance: Instance) -> State:
        (facts,) = checks.fields(instance, "facts")
        if not isinstance(facts, Mapping):
            raise InputError(f"'facts' must be a dict of each predicate's true tuples, but it is {checks.show(facts)}.")
        arrays = self._by_predicate(state := self.empty_state(1))
        for name, tuples in facts.items():
            array = arrays[checks.choice("predicate", name, arrays)]
            array[0] = checks.relation(name, tuples, array.ndim - 1, self.objects)
        return state

    def size_of(self, instance: Instance) -> int:
        return -(-checks.objects_named(instance) // self.worlds) - (self.things - self.n)

    def to_instance(self, state: State, row: int = 0) -> Instance:
        return {"facts": {name: np.argwhere(array[row]).tolist() for name, array in self._by_predicate(state).items()}}
