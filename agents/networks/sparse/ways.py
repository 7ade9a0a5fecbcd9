"""A further predicate for each binary one and each unary literal: the atoms on a shortest way to such an object.

Small graphs have no far goals, so a machine can fit them by telling a few distances apart. These atoms hold at any.
"""

from dataclasses import replace

import numpy as np

from frgr_gym import AtomBatch, Signature, Symbol
from frgr_gym.support.compiled import kernel

MOST_PREDICATES = 48  # more than this would be too many to learn, and none is added


@kernel
def _ways(batch: AtomBatch, unary: np.ndarray, binary: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
    """The batch's atoms and their starts, with the new ones. One breadth-first search serves all literals, as bits."""
    atoms, literals = batch.atoms, 2 * len(unary)
    added, starts = np.empty((len(atoms) * (literals + 1), atoms.shape[1]), atoms.dtype), batch.atom_starts.copy()
    for state, objects in enumerate(batch.objects):
        own = atoms[batch.atom_starts[state] : batch.atom_starts[state + 1]]
        end = starts[state] + len(own)
        added[starts[state] : end] = own
        holds = np.full(objects, (1 << literals) - (1 << len(unary)), np.int64)
        for bit, predicate in enumerate(unary):
            for o in own[own[:, 0] == predicate, 1]:
                holds[o] = (holds[o] | 1 << bit) & ~(1 << len(unary) + bit)
        for place, predicate in enumerate(binary):
            edges, reached, frontier = own[own[:, 0] == predicate], holds.copy(), holds.copy()
            while frontier.any():
                nearest = frontier.copy()
                frontier[:] = 0
                for row in range(len(edges)):
                    leads = nearest[edges[row, 2]] & ~reached[edges[row, 1]]
                    frontier[edges[row, 1]] |= leads
                    for bit in range(literals if leads else 0):
                        if leads >> bit & 1:
                            added[end] = edges[row]
                            added[end, 0] = first + place * literals + bit
                            end += 1
                reached[:] = reached | frontier
        starts[state + 1] = end
    return added[: starts[-1]], starts


class Ways:
    """`signature` may have further predicates after those of `own`, which get no ways."""

    def __init__(self, own: Signature, signature: Signature, wanted: bool) -> None:
        symbols, self._first = own.predicates, len(signature.predicates)
        unary, binary = (np.flatnonzero([each.arity == arity for each in symbols]) for arity in (1, 2))
        used = wanted and 0 < 2 * len(unary) * len(binary) <= MOST_PREDICATES
        self._unary, self._binary = (unary, binary) if used else (unary[:0], binary[:0])
        literals = [sign + symbols[p].name for sign in ("", "not ") for p in self._unary]
        added = [Symbol(f"{symbols[p].name} towards {to}", symbols[p].types) for p in self._binary for to in literals]
        self.signature = replace(signature, predicates=(*signature.predicates, *added)) if self else signature

    def __bool__(self) -> bool:
        return len(self._binary) > 0

    def added_to(self, batch: AtomBatch) -> AtomBatch:
        if not self:
            return batch
        atoms, starts = _ways(batch, self._unary, self._binary, self._first)
        return batch._replace(atoms=atoms, atom_starts=starts)
