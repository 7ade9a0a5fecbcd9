"""The features that all others are built from."""

import itertools

from agents.extraction.features import ANY_OBJECT, EQUAL, Feature, Primitive, given
from agents.programs.vocabulary import Vocabulary


def primitives_of(vocabulary: Vocabulary) -> list[Feature]:
    """Each predicate in each combination of worlds, the mask, and equality. Wider relations are projected."""
    primitives = []
    for name in vocabulary.predicates:
        arity = vocabulary.arities[name]
        views = [tuple(range(arity))] if arity <= 2 else _projections(arity, 1) + _projections(arity, 2)
        for columns in views + [(0, 0)] * (arity == 2):
            worlds = [range(1 if column == ANY_OBJECT else vocabulary.signature.worlds) for column in columns]
            primitives += [Primitive(name, columns, each) for each in itertools.product(*worlds)]
    primitives.sort(key=lambda primitive: len(set(primitive.worlds)))
    for name in [] if vocabulary.planning else vocabulary.legal:  # a large problem's legal actions are too many to list
        arity = vocabulary.arities[name]
        views = _projections(arity, 1) + [(0, 1)] * (arity == 2)
        primitives += [Primitive(name, columns, (0,) * arity) for columns in views]
    return [EQUAL, *map(given, primitives)]


def _projections(arity: int, kept: int) -> list[tuple[int, ...]]:
    choices = itertools.combinations(range(arity), kept)
    return [tuple(chosen.index(k) if k in chosen else ANY_OBJECT for k in range(arity)) for chosen in choices]
