"""The split of the entities into training, validation and test, and the labelled subgraphs of the first two."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from agents.neighbourhoods.graph import Graph, isin_sorted
from agents.neighbourhoods.mining import resembles
from agents.neighbourhoods.subgraphs import Sampler, Subgraphs, atoms
from frgr_gym.facts import Fact, Facts, split_entities

VALIDATION_SHARE = 0.2
FEWEST_FACTS, FEWEST_SUBJECTS = 60, 10  # below which there is no validation split
MOST_VALIDATING = 500  # subjects; more add only time
ATOMS_AT_ONCE = 2**21


def hold_out(inputs: Facts, given: list[Fact], share: float, seed: int) -> set[str]:
    """A share of the entities, drawn independently of the labels unless that would leave none to learn from."""
    subjects, held = {fact[0] for fact in given}, set()
    if share and len(inputs.entities) > 1:
        held = {inputs.entities[number] for number in split_entities(len(inputs.entities), seed, share)[1]}
    if (learnable := subjects & inputs.index.keys()) <= held:
        held -= learnable
    # Nothing can be inferred of an entity that only the target names, and the report must count that.
    unknown = sorted(subjects - learnable)
    draws = np.random.default_rng([seed, 1]).random(len(unknown))
    return held | {name for name, draw in zip(unknown, draws, strict=True) if draw < share}


def set_aside(roots: np.ndarray, subjects: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The roots to learn from and those to validate on, which are the same if there are few.

    `subjects` has each fact's first entity. Roots among them, and the others, are split in the same proportion.
    """
    has_facts = np.isin(roots, subjects)
    if len(subjects) < FEWEST_FACTS or has_facts.sum() < FEWEST_SUBJECTS:
        return roots, roots
    share = min(VALIDATION_SHARE, MOST_VALIDATING / has_facts.sum())
    kinds = roots[has_facts], roots[~has_facts]
    validation = np.sort(np.concatenate([rng.permutation(kind)[: round(share * len(kind))] for kind in kinds]))
    return np.setdiff1d(roots, validation), validation


@dataclass(frozen=True)
class Examples:
    """The subgraphs of some roots. An atom that is not among the labels is false."""

    graph: Graph
    roots: np.ndarray
    labels: np.ndarray  # sorted keys
    subgraphs: Subgraphs
    positive: np.ndarray  # the subgraphs that query some true atom
    hard: np.ndarray  # those whose roots are of the same kind as theirs, if that kind is rare

    @classmethod
    def of(cls, sampler: Sampler, roots: np.ndarray, labels: np.ndarray) -> Self:
        graph, subgraphs = sampler.graph, sampler.sample(roots)
        batches = 1 + subgraphs.count * subgraphs.entities.shape[1] ** (graph.schema.arity - 1) // ATOMS_AT_ONCE
        positive = []
        for which in np.array_split(np.arange(subgraphs.count), min(batches, subgraphs.count)):
            keys, queried = atoms(graph, subgraphs.select(which))
            positive.append(which[(isin_sorted(keys, labels) & queried).any(axis=1)])
        own = subgraphs.entities[:, 0]
        hard = np.flatnonzero(resembles(graph, own, graph.tuples(labels)[:, 0]))
        return cls(
            graph, roots, labels, subgraphs, np.concatenate(positive), hard if 2 * len(hard) < len(own) else hard[:0]
        )

    def draw(self, rng: np.random.Generator, count: int) -> Subgraphs:
        """Half of a batch has a true atom, however rare those are. Half of the rest are hard examples."""
        chosen = rng.integers(self.subgraphs.count, size=count)
        if len(self.hard):
            chosen = np.where(rng.random(count) < 0.5, rng.choice(self.hard, count), chosen)
        if len(self.positive):
            chosen = np.where(rng.random(count) < 0.5, rng.choice(self.positive, count), chosen)
        return self.subgraphs.select(chosen)


def labels_of(graph: Graph, labels: np.ndarray, roots: np.ndarray) -> np.ndarray:
    return labels[np.isin(graph.tuples(labels)[:, 0], roots)]
