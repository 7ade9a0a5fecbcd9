"""A further predicate for each two binary ones, which holds of the pairs that both hold of.

The sparse machine reads one atom at a time, so it could not otherwise tell that a car is at the port that is its goal.
"""

import itertools
from dataclasses import replace

import numpy as np

from frgr_gym import AtomBatch, Signature, Symbol

MOST_PREDICATES = 8  # with more binary ones than this, their conjunctions would be too many to learn


class Conjunctions:
    def __init__(self, signature: Signature, wanted: bool) -> None:
        own = signature.predicates
        self._is_binary = np.array([predicate.arity == 2 for predicate in own])
        binary = self._is_binary.nonzero()[0].tolist()
        self._pairs = list(itertools.combinations(binary, 2)) if wanted and len(binary) <= MOST_PREDICATES else []
        self._places = np.zeros((len(own), len(own)) if self._pairs else (0, 0), np.int32)
        for place, (p, q) in enumerate(self._pairs, len(own)):
            self._places[p, q] = self._places[q, p] = place
        added = (Symbol(f"{own[p].name} and {own[q].name}", own[p].types) for p, q in self._pairs)
        self.signature = replace(signature, predicates=(*own, *added))

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def added_to(self, batch: AtomBatch) -> AtomBatch:
        if not self:
            return batch
        atoms, most = batch.atoms, batch.objects.max()
        states = np.arange(len(batch.objects)).repeat(np.diff(batch.atom_starts))
        rows = self._is_binary[atoms[:, 0]].nonzero()[0]
        keys = (states[rows] * most + atoms[rows, 1]) * most + atoms[rows, 2]
        order = keys.argsort(kind="stable")
        rows, keys = rows[order], keys[order]  # so the atoms of one pair of objects are side by side
        for gap in itertools.count(1):
            if not len(same := np.flatnonzero(keys[gap:] == keys[:-gap])):
                break
            both = atoms[rows[same]]
            both[:, 0] = self._places[both[:, 0], atoms[rows[same + gap], 0]]
            atoms, states = np.concatenate([atoms, both]), np.concatenate([states, states[rows[same]]])
        order = states.argsort(kind="stable")
        starts = states[order].searchsorted(np.arange(len(batch.atom_starts)))
        return batch._replace(atoms=atoms[order], atom_starts=starts)
