"""One state's atoms as lists of messages, by the object that receives them."""

from typing import NamedTuple, Self

import numpy as np

from agents.networks.sparse import layout as weights
from agents.networks.sparse.layout import Layout
from agents.nlm.compiling import inlined, kernel
from frgr_gym.core.atoms import NO_OBJECT

message_matrix = inlined(weights.message_matrix)

STATIC, CHANGING = 0, 1  # the atoms that all states share are listed once, ahead of each state's own


class Graph(NamedTuple):
    """Buffers for a state of up to `len(digests)` objects. A message is a sum of `layout.terms` projections."""

    starts: (
        np.ndarray
    )  # (2, objects + 2): of each part, object o receives the messages from starts[part, o] to the next
    terms: np.ndarray  # (messages × terms,): each a projection's number, matrix × capacity + sender
    senders: np.ndarray  # (messages × terms,)
    projections: np.ndarray  # (objects, matrices): each object's first few are the matrices that it is sent through
    projection_counts: np.ndarray  # (objects,)
    static_counts: np.ndarray  # (objects,): how many of those the static atoms need
    is_projected: np.ndarray  # (matrices × objects,)
    digests: np.ndarray  # (objects,): equal for an object whose changing messages come from the same places
    static_labels: np.ndarray  # the static atoms that name at most one object, however often

    @classmethod
    def sized(cls, layout: Layout, objects: int, atoms: int, static: np.ndarray) -> Self:
        """With room for this many changing atoms, and with the static ones listed."""
        terms, senders = np.empty((2, (len(static) + atoms) * (layout.terms + 1) * layout.terms), np.int32)
        named = static[:, 1:]
        graph = cls(
            np.zeros((2, objects + 2), np.int64),
            terms,
            senders,
            np.empty((objects, layout.message_matrices), np.int32),
            np.zeros(objects, np.int64),
            np.zeros(objects, np.int64),
            np.zeros(layout.message_matrices * objects, np.bool_),
            np.zeros(objects, np.uint64),
            static[((named == named[:, :1]) | (named == NO_OBJECT)).all(axis=1)],
        )
        build(graph, layout, static, STATIC)
        return graph


@inlined
def _scramble(x: np.uint64) -> np.uint64:
    x = (x ^ (x >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (x ^ (x >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)


@kernel
def build(graph: Graph, layout: Layout, atoms: np.ndarray, part: int) -> None:
    """List the static atoms of a new graph, or replace the changing ones."""
    capacity, starts = len(graph.digests), graph.starts[part]
    for o in range(capacity):
        for k in range(graph.static_counts[o], graph.projection_counts[o]):
            graph.is_projected[graph.projections[o, k] * capacity + o] = False
        graph.projection_counts[o], graph.digests[o], starts[o + 2] = graph.static_counts[o], 0, 0
    starts[0] = starts[1] = graph.starts[STATIC, capacity]
    for row in range(len(atoms)):
        arity = layout.predicate_arities[atoms[row, 0]]
        for position in range(arity if arity > 1 else 0):
            starts[atoms[row, 1 + position] + 2] += 1
    for o in range(capacity):
        starts[o + 2] += starts[o + 1]

    for row in range(len(atoms)):
        arity, first = layout.predicate_arities[atoms[row, 0]], layout.predicate_matrices[atoms[row, 0]]
        for position in range(arity if arity > 1 else 0):
            receiver = atoms[row, 1 + position]
            at, digest = starts[receiver + 1] * layout.terms, np.uint64(0)
            starts[receiver + 1] += 1
            for other in range(arity):
                if other != position:
                    sender, matrix = atoms[row, 1 + other], message_matrix(first, arity, other, position)
                    term = matrix * capacity + sender
                    graph.terms[at], graph.senders[at], at = term, sender, at + 1
                    digest = _scramble(digest + np.uint64(term))
                    if not graph.is_projected[term]:
                        graph.is_projected[term] = True
                        graph.projections[sender, graph.projection_counts[sender]] = matrix
                        graph.projection_counts[sender] += 1
            for spare in range(at, at + layout.terms + 1 - arity):  # nothing is projected to row 0, so it stays 0
                graph.terms[spare], graph.senders[spare] = 0, receiver
            graph.digests[receiver] += digest
    for o in range(capacity if part == STATIC else 0):
        graph.static_counts[o] = graph.projection_counts[o]


@inlined
def degree(graph: Graph, first: int, end: int) -> int:
    """How many messages a range of objects receives."""
    starts = graph.starts
    return starts[STATIC, end] - starts[STATIC, first] + starts[CHANGING, end] - starts[CHANGING, first]
