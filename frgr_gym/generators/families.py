"""Family trees."""

import numpy as np

from frgr_gym.generators.streams import below, permute, seeds
from frgr_gym.support.compiled import kernel

PREDICATES = ("IsFather", "IsMother", "IsSon", "IsDaughter")
FATHER, MOTHER, SON, DAUGHTER = range(4)
MAN, WOMAN = 0, 1


def families(rng: np.random.Generator, count: int, n: int) -> np.ndarray:
    """(count, n, n, 4) int8, in the order of PREDICATES."""
    facts = np.zeros((count, n, n, 4), np.int8)
    _grow(seeds(rng, count), facts)
    return facts


@kernel
def _grow(streams: np.ndarray, facts: np.ndarray) -> None:
    n = facts.shape[1]
    arrivals = np.empty(n, np.int64)
    born_to = np.zeros(n + 1, np.int64)  # each person's parents, as a couple; couple 0 is "none"
    couples = np.full((n + 1, 2), n)  # couple 0 is twice person n, who is nobody and is born to couple 0
    singles = np.empty((2, n), np.int64)  # by sex
    single_count = np.empty(2, np.int64)
    for row in range(len(streams)):
        permute(streams, row, arrivals)
        single_count[MAN] = single_count[WOMAN] = 0
        couple_count = 1
        for person in arrivals:
            sex = below(streams, row, 2)
            singles[sex, single_count[sex]] = person
            single_count[sex] += 1
            born_to[person] = couple = below(streams, row, couple_count)
            if couple:
                father, mother = couples[couple, MAN], couples[couple, WOMAN]
                facts[row, person, father, FATHER] = facts[row, person, mother, MOTHER] = 1
                facts[row, father, person, SON + sex] = facts[row, mother, person, SON + sex] = 1
            if single_count[MAN] and single_count[WOMAN]:
                i, j = below(streams, row, single_count[MAN]), below(streams, row, single_count[WOMAN])
                man, woman = singles[MAN, i], singles[WOMAN, j]
                if not _related(_origins(born_to, couples, man), _origins(born_to, couples, woman)):
                    couples[couple_count, MAN], couples[couple_count, WOMAN] = man, woman
                    couple_count += 1
                    single_count[MAN] -= 1
                    single_count[WOMAN] -= 1
                    singles[MAN, i] = singles[MAN, single_count[MAN]]
                    singles[WOMAN, j] = singles[WOMAN, single_count[WOMAN]]


@kernel
def _origins(born_to: np.ndarray, couples: np.ndarray, person: int) -> tuple[int, int, int]:
    """The couples that a person, their father and their mother were born to."""
    parents = born_to[person]
    return parents, born_to[couples[parents, MAN]], born_to[couples[parents, WOMAN]]


@kernel
def _related(his: tuple[int, int, int], hers: tuple[int, int, int]) -> bool:
    """Whether two people are siblings or first cousins, or one is a sibling of the other's parent."""
    shared = False
    for couple in his:
        shared |= (couple != 0) & ((couple == hers[0]) | (couple == hers[1]) | (couple == hers[2]))
    return shared
