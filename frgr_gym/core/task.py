"""What all tasks share. A task holds no episode: it is a set of functions on batches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from frgr_gym.core import dense
from frgr_gym.core.atoms import AtomBatch
from frgr_gym.core.signature import ARITY, OBJECT, Signature
from frgr_gym.core.state import State, join
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

Instance = dict[str, Any]
InstanceGenerator = Callable[[np.random.Generator, int], Instance]


def channels(*predicates: np.ndarray) -> np.ndarray:
    """Boolean arrays that broadcast together as one int8 observation, predicates last."""
    return np.stack(np.broadcast_arrays(*predicates), axis=-1).astype(np.int8)


class Task(ABC):
    """A family of problems of size n. Subclass `SequentialTask` or `OneStepTask`."""

    name: str = ""  # the kind of task, whichever id it is registered under; by default the name of the class
    predicates: Mapping[str, Sequence[str]]  # the channel names, by the keys of ARITY
    schemas: Mapping[str, Sequence[str]] = {}  # each action schema's argument types; by default one, of `action_arity`
    _sole_schema: ClassVar[str] = "act"
    worlds: int = 1  # how many objects show each thing
    min_n: int = 2
    default_n: int = 10
    max_n: int = 1000
    viewer: type | str = "frgr_gym.rendering.facts:FactsViewer"  # a `Viewer` class, or its path, imported on use

    def __init__(self, n: int | None = None, generator: InstanceGenerator | None = None) -> None:
        self.name = self.name or type(self).__name__
        self.n = checks.integer("n", self.default_n if n is None else n, self.min_n, self.max_n)
        if generator is not None and not callable(generator):
            raise InputError(f"generator must be a function (rng, n) -> instance, but it is {checks.show(generator)}.")
        self.generator = generator

    def __repr__(self) -> str:
        return f"<{self.name} task, n={self.n}>"

    @cached_property
    def action_arity(self) -> int:
        """How many things an action or a target atom names; with several schemas, the most that one does."""
        return max(map(len, self.schemas.values()), default=1)

    @cached_property
    def signature(self) -> Signature:
        schemas = self.schemas or {self._sole_schema: (OBJECT,) * self.action_arity}
        return Signature.of(self.predicates, schemas, self.worlds)

    @property
    def things(self) -> int:
        """How many things an action can name."""
        return self.n

    @property
    def objects(self) -> int:
        return self.worlds * self.things

    @property
    def action_count(self) -> int:
        """The number of actions, or of target atoms."""
        return self.signature.action_count(self.things)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array in one observation."""
        return {key: (self.objects,) * ARITY[key] + (len(names),) for key, names in self.predicates.items() if names}

    @property
    def fact_count(self) -> int:
        """The number of facts in one observation, true or false."""
        return sum(map(math.prod, self.shapes.values()))

    @property
    def has_expert(self) -> bool:
        return type(self).expert is not Task.expert

    def generate(self, rng: np.random.Generator, count: int) -> State:
        """Fresh instances, from the `generator` argument if there is one and from `draw` otherwise."""
        if self.generator is None:
            return self.draw(rng, count)
        return join([self.from_instance(self.generator(rng, self.n)) for _ in range(count)])

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> State:
        """The task's own generator: `count` random instances."""

    @abstractmethod
    def observe(self, state: State) -> dict[str, np.ndarray]:
        """New int8 arrays of shape (batch, *shapes[key])."""

    def atoms(self, state: State) -> AtomBatch:
        """The true atoms of each row, and its applicable actions or, in a one-step task, all the target's atoms."""
        return dense.to_atoms(self.signature, self.observe(state))

    def expert(self, state: State) -> np.ndarray:
        """A solver's action for each row. Optional: learners use it only as a yardstick."""
        raise InputError(f"{self.name} has no expert. Give its class a method expert(state).")

    def from_instance(self, instance: Instance) -> State:
        """A JSON-ready instance, checked, as a batch of one."""
        return self.parse(instance)

    def parse(self, instance: Instance) -> State:
        """The inverse of `to_instance`. By default it checks only the keys, shapes and types of the arrays."""
        template = self.draw(np.random.default_rng(0), 1)
        values = checks.fields(instance, *template)
        return {key: _like(key, value, template[key][0])[None] for key, value in zip(template, values, strict=True)}

    def size_of(self, instance: Instance) -> int:
        """The n that an unchecked instance is meant for: by default, the length of its first list."""
        values = instance.values() if isinstance(instance, Mapping) else ()
        return next((len(value) for value in values if isinstance(value, list)), self.n)

    def to_instance(self, state: State, row: int = 0) -> Instance:
        """One row as a JSON-ready instance."""
        return {key: array[row].tolist() for key, array in state.items()}


def _like(key: str, value: Any, template: np.ndarray) -> np.ndarray:
    try:
        array = np.array(value, template.dtype)
        if array.shape == template.shape and (array.dtype.kind == "f" or np.array_equal(array, value)):
            return array
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f"{key!r} must hold {template.dtype} of shape {template.shape}, but it is {checks.show(value)}.")
