"""Sequential tasks that are written as action schemas, each with a precondition and an effect."""

from functools import cached_property
from typing import Any

import numpy as np

from frgr_gym.core import dense
from frgr_gym.core.relational import RelationalTask
from frgr_gym.core.sequential import SequentialTask, takes_rng
from frgr_gym.core.signature import OBJECT
from frgr_gym.core.state import State, batch_size
from frgr_gym.core.task import channels


class PlanningTask(RelationalTask, SequentialTask):
    """A task whose state is a boolean array for each predicate, under its name, with an axis for each argument.

    A subclass gives `predicates`, `schemas`, `draw`, `solved` and, for each schema, the methods `NAME_precondition` and
    `NAME_effect`. Both take `(state, rows, *objects)`, as index arrays that broadcast together.
    """

    @cached_property
    def stochastic(self) -> bool:
        return any(takes_rng(getattr(self, f"{name}_effect")) for name in self.schemas)

    def empty_state(self, count: int) -> State:
        return {p.name: np.zeros((count, *[self.objects] * p.arity), bool) for p in self.signature.predicates}

    def observe(self, state: State) -> dict[str, np.ndarray]:
        return {key: channels(*(state[name] for name in names)) for key, names in self.predicates.items() if names}

    def mask(self, state: State) -> np.ndarray:
        count, schemas = batch_size(state), self.signature.schemas
        mask = np.zeros((count, self.action_count), np.int8)
        for (name, types), block in zip(schemas, dense.blocks(schemas, mask, self.things), strict=True):
            # Only objects that have the type in some row are tried, which are often a small share of all tuples.
            of_type = [np.ones((count, self.things), bool) if kind == OBJECT else state[kind] != 0 for kind in types]
            grid: Any = np.ix_(np.arange(count), *(has.any(axis=0) for has in of_type))
            rows, *objects = grid
            holds = getattr(self, f"{name}_precondition")(state, *grid) != 0
            for has, named in zip(of_type, objects, strict=True):
                holds = holds & has[rows, named]
            block[grid] = holds
        return mask

    def move(self, state: State, rows: np.ndarray, actions: np.ndarray, rng: np.random.Generator | None = None) -> None:
        ground = dense.action_rows(self.signature, actions, self.things)
        for place, schema in enumerate(self.signature.schemas):
            if len(chosen := (ground[:, 0] == place).nonzero()[0]):
                effect = getattr(self, f"{schema.name}_effect")
                chance = {"rng": rng} if self.stochastic and takes_rng(effect) else {}
                effect(state, rows[chosen], *ground[chosen, 1 : 1 + schema.arity].T, **chance)

    def _by_predicate(self, state: State) -> State:
        return {predicate.name: state[predicate.name] for predicate in self.signature.predicates}
