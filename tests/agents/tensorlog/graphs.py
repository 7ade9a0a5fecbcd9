"""Generated facts for the tests and the benchmark."""

import numpy as np

from frgr_gym.facts import Facts


def random_facts(rng, entities=9, facts=14):
    """Three binary relations, loops included, and a unary one."""
    arities = {"p": 2, "q": 2, "r": 2, "s": 1}
    rows = {name: rng.integers(entities, size=(facts * arity // 2, arity)) for name, arity in arities.items()}
    return Facts({name: map(tuple, array.astype(str).tolist()) for name, array in rows.items()})


def families(count, seed=0, children=4):
    """Families of three generations, with the twelve relations of the `family` data set. R(x, y): x is y's R."""
    rng, sex, parents, couples = np.random.default_rng(seed), [], {}, []

    def person(male):
        sex.append(male)
        return len(sex) - 1

    def marry(spouse):
        couple = (spouse, person(not sex[spouse]))
        couples.append(couple)
        born = [person(bool(rng.integers(2))) for _ in range(rng.integers(1, children + 1))]
        parents.update(dict.fromkeys(born, couple))
        return born

    broods = {}
    for _ in range(count):
        for child in marry(person(True)):
            marry(child)
    for child, couple in parents.items():
        broods.setdefault(couple, []).append(child)
    siblings = [(x, y) for brood in broods.values() for x in brood for y in brood if x != y]
    spouses = dict(couples) | {y: x for x, y in couples}
    of_parent = [(parent, child) for child, couple in parents.items() for parent in couple]
    offspring = {parent: broods[couple] for couple in couples for parent in couple}
    uncles = [(x, child) for x, y in siblings for child in offspring.get(y, ())]
    pairs = {
        ("mother", "father"): of_parent,
        ("daughter", "son"): [pair[::-1] for pair in of_parent],
        ("wife", "husband"): spouses.items(),
        ("sister", "brother"): siblings,
        ("aunt", "uncle"): uncles,
        ("niece", "nephew"): [pair[::-1] for pair in uncles],
    }
    return Facts(
        {
            name: [(f"p{x}", f"p{y}") for x, y in related if sex[x] == male]
            for names, related in pairs.items()
            for male, name in enumerate(names)
        }
    )
