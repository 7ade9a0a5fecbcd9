"""The relations that a program is given, and their facts in a state."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from agents.datalog.printer import identifiers
from frgr_gym import ARITY, Signature
from frgr_gym.core import dense

Arrays = dict[str, np.ndarray]
Reader = Callable[[str], np.ndarray]  # a state's facts of a predicate or of legal actions, as the evaluator takes them


class Vocabulary:
    """The task's predicates and schemas under names that Soufflé accepts, and the relations that every task has."""

    def __init__(self, signature: Signature, one_step: bool, planning: bool = False) -> None:
        self.signature, self.one_step, self.planning = signature, one_step, planning
        self.arities: dict[str, int] = {}  # of every given relation
        self.predicates = self._add(signature.predicates)
        self.schemas = list(identifiers(schema.name for schema in signature.schemas).values())
        actions = [] if one_step else zip(self.schemas, signature.schemas, strict=True)
        self.legal = self._add((f"legal_{name}", schema.types) for name, schema in actions)
        self.thing, self.next = self._add([("thing", "X"), ("next", "KL")])
        self.in_world = self._add((f"in_world{world}", "XY") for world in range(1, signature.worlds))

    def _add(self, symbols: Iterable[tuple[str, tuple[str, ...] | str]]) -> list[str]:
        names = []
        for name, columns in symbols:
            names.append(self.unused(identifiers([name])[name], self.arities))
            self.arities[names[-1]] = len(columns)
        return names

    @staticmethod
    def unused(name: str, taken: Mapping[str, object]) -> str:
        return next(new for k in itertools.count(1) if (new := name if k == 1 else f"{name}{k}") not in taken)

    def head(self, schema: int, rank: int) -> str:
        """The relation that an action rule derives. In a one-step task all the rules of a schema share one."""
        return self.unused(self.schemas[schema], self.arities) if self.one_step else f"{self.schemas[schema]}_{rank}"

    def action_of(self, head: str) -> tuple[int, int] | None:
        """The rank and the schema of a relation that `head` can give."""
        digits = re.search(r"(?<=_)[1-9][0-9]{0,8}$", head)
        rank = int(digits[0]) if digits and not self.one_step else 1
        return next(((rank, s) for s in range(len(self.schemas)) if self.head(s, rank) == head), None)

    def looks_like_head(self, name: str) -> bool:
        return self.action_of(name) is not None

    def of_tensors(self, observations: Mapping[str, np.ndarray], mask: np.ndarray | None, things: int) -> Arrays:
        """Views of a batch: for each predicate and each schema's mask, an axis for the state and for each argument."""
        channels = {ARITY[key]: iter(np.moveaxis(array, -1, 0)) for key, array in observations.items()}
        arrays = {name: next(channels[self.arities[name]]) for name in self.predicates}
        if mask is not None:
            arrays |= zip(self.legal, dense.blocks(self.signature.schemas, mask, things), strict=False)
        return arrays

    def common_facts(self, things: int) -> Arrays:
        """The facts that depend only on the size. `next` lets a program count, with the things' numbers."""
        numbers = np.arange(things, dtype=np.int32)
        facts = {self.thing: numbers[:, None], self.next: np.stack([numbers[:-1], numbers[1:]], axis=1)}
        for world, name in enumerate(self.in_world, 1):
            facts[name] = np.stack([numbers, numbers + world * things], axis=1)
        return facts


def truth_in(arrays: Arrays, row: int, name: str) -> np.ndarray:
    """One relation in one state of `Vocabulary.of_tensors`, as the evaluator takes it."""
    return np.asarray(np.array(arrays[name][row], order="C") != 0)
