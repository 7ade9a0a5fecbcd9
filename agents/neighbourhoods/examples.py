"""Which entities are held out, which validate and which are learnt from; and the last two as labelled pages."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from agents.neighbourhoods.graph import Graph, among
from agents.neighbourhoods.pages import Extent, Pages, atoms, deal
from frgr_gym.facts import Fact, Facts, split_entities

VALIDATION_SHARE = 0.2
FEWEST_FACTS, FEWEST_SUBJECTS = 60, 10  # to spare some from
MOST_VALIDATING = 500  # subjects; more add only time
ATOMS_AT_ONCE = 2**21


def hold_out(inputs: Facts, given: list[Fact], share: float, seed: int) -> set[str]:
    """A share of the entities, drawn without a look at the labels unless that would leave none to learn from."""
    subjects, held = {fact[0] for fact in given}, set()
    if share and len(inputs.entities) > 1:
        held = {inputs.entities[number] for number in split_entities(len(inputs.entities), seed, share)[1]}
    if (learnable := subjects & inputs.index.keys()) <= held:
        held -= learnable
    # Nothing can be inferred of an entity that only the target names, and the report must count that.
    strangers = sorted(subjects - learnable)
    draws = np.random.default_rng([seed, 1]).random(len(strangers))
    return held | {name for name, draw in zip(strangers, draws, strict=True) if draw < share}


def set_aside(centres: np.ndarray, subjects: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The centres to learn from and those to validate on, which are the same if there are few.

    `subjects` has each fact's first entity. Centres among them, and the others, are split in the same proportion.
    """
    has_facts = np.isin(centres, subjects)
    if len(subjects) < FEWEST_FACTS or has_facts.sum() < FEWEST_SUBJECTS:
        return centres, centres
    share = min(VALIDATION_SHARE, MOST_VALIDATING / has_facts.sum())
    kinds = centres[has_facts], centres[~has_facts]
    validation = np.sort(np.concatenate([rng.permutation(kind)[: round(share * len(kind))] for kind in kinds]))
    return np.setdiff1d(centres, validation), validation


@dataclass(frozen=True)
class Examples:
    """The pages of some centres. An atom that is not among the labels is false."""

    graph: Graph
    centres: np.ndarray
    labels: np.ndarray  # sorted keys
    pages: Pages
    positive: np.ndarray  # the pages that ask about some true atom

    @classmethod
    def of(cls, graph: Graph, extent: Extent, centres: np.ndarray, labels: np.ndarray) -> Self:
        pages = deal(graph, extent, centres)
        batches = 1 + pages.count * pages.entities.shape[1] ** (graph.schema.arity - 1) // ATOMS_AT_ONCE
        positive = []
        for which in np.array_split(np.arange(pages.count), min(batches, pages.count)):
            keys, asked = atoms(graph, pages.select(which))
            positive.append(which[(among(keys, labels) & asked).any(axis=1)])
        return cls(graph, centres, labels, pages, np.concatenate(positive))

    def draw(self, rng: np.random.Generator, count: int) -> Pages:
        """Half of a batch has a true atom, however rare those are."""
        chosen = rng.integers(self.pages.count, size=count)
        if len(self.positive):
            chosen = np.where(rng.random(count) < 0.5, rng.choice(self.positive, count), chosen)
        return self.pages.select(chosen)


def labels_of(graph: Graph, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return labels[np.isin(graph.tuples(labels)[:, 0], centres)]
