"""Kinship in family trees."""

from collections.abc import Mapping, Sequence

import numpy as np

from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Instance
from frgr_gym.generators.families import DAUGHTER, FATHER, MOTHER, PREDICATES, SON, families
from frgr_gym.support import checks
from frgr_gym.tasks.relations import atoms, compose, distinct


class FamilyTask(OneStepTask):
    """People arrive one by one, with a random sex and with parents uniform among "none" and the couples so far. After
    each arrival a random single man and a random single woman marry, unless they are siblings, first cousins, or one
    is a sibling of the other's parent. Ids are shuffled.

    Observation: `binary` (n, n, 4): IsFather, IsMother, IsSon, IsDaughter. `IsFather(x, y)` reads "y is x's father",
    and so do the others.

    Instance: `{"facts": {"IsFather": [[0, 1]], "IsMother": [[0, 2]], "IsSon": [[1, 0], [2, 0]]}}`. Targets follow from
    the facts as given: IsSon is not filled in from IsFather.

    Arguments: `n=20`, `generator`. The papers test at n = 20 and 100.
    """

    default_n = 20
    viewer = "frgr_gym.rendering.family:FamilyViewer"
    predicates: Mapping[str, Sequence[str]] = {"binary": PREDICATES}

    def draw(self, rng: np.random.Generator, count: int) -> State:
        return {"binary": families(rng, count, self.n)}

    def parse(self, instance: Instance) -> State:
        state = super().parse(instance)
        for channel, name in enumerate(PREDICATES):
            checks.irreflexive(name, state["binary"][0, ..., channel])
        return state


def _parents(facts: np.ndarray) -> np.ndarray:
    return facts[..., FATHER] | facts[..., MOTHER]


class HasFather(FamilyTask):
    """x has a father."""

    name = "HasFather"

    def target(self, state: State) -> np.ndarray:
        return atoms(state["binary"][..., FATHER].any(axis=2))


class HasSister(FamilyTask):
    """x's father has a daughter other than x."""

    name = "HasSister"

    def target(self, state: State) -> np.ndarray:
        facts = state["binary"]
        return atoms((compose(facts[..., FATHER], facts[..., DAUGHTER]) & distinct(self.n)).any(axis=2))


class IsGrandparent(FamilyTask):
    """y is a parent of a parent of x."""

    name = "IsGrandparent"
    action_arity = 2

    def target(self, state: State) -> np.ndarray:
        parents = _parents(state["binary"])
        return atoms(compose(parents, parents))


class IsUncle(FamilyTask):
    """y is a son of a grandparent of x, and not x's father."""

    name = "IsUncle"
    action_arity = 2

    def target(self, state: State) -> np.ndarray:
        facts = state["binary"]
        parents = _parents(facts)
        return atoms(compose(compose(parents, parents), facts[..., SON]) & (facts[..., FATHER] == 0))


class IsMGUncle(FamilyTask):
    """y is a son of the mother of a grandmother of x."""

    name = "IsMGUncle"
    action_arity = 2

    def target(self, state: State) -> np.ndarray:
        facts = state["binary"]
        grandmothers = compose(_parents(facts), facts[..., MOTHER])
        return atoms(compose(compose(grandmothers, facts[..., MOTHER]), facts[..., SON]))
