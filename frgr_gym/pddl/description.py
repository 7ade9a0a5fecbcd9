"""A problem once it is read, before anything is indexed."""

from dataclasses import dataclass, field

import numpy as np

from frgr_gym.pddl.domain import Condition, Domain, Either


@dataclass(repr=False, eq=False)
class Description:
    domain: Domain
    name: str
    file: str
    checksum: int  # of the two texts
    objects: dict[str, str]  # with their types, the domain's constants first
    init: np.ndarray  # (atoms, 1 + highest arity) int32, as in an AtomBatch; an atom may repeat
    goal: Condition
    goal_types: list[Either]  # of the goal's quantified variables
    values: dict[tuple[str, tuple[int, ...]], float]  # of the cost functions
    has_metric: bool
    _members: dict[Either, np.ndarray] = field(default_factory=dict)

    def members(self, either: Either) -> np.ndarray:
        """The numbers of the objects of a type."""
        if either not in self._members:
            below = self.domain.below(either)
            self._members[either] = np.flatnonzero([kind in below for kind in self.objects.values()])
        return self._members[either]
