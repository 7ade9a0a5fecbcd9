"""The facts behind a score: a chain's memory, followed back from the answer along its largest terms."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agents.nlm.vectors import LANES
from agents.tensorlog.bodies import START, Body, intersect, to_atoms
from agents.tensorlog.graph import Graph, Incoming, Operator
from agents.tensorlog.kernels import INTERSECTION, UNION, Chains, Workspace
from frgr_gym.facts import Fact
from frgr_gym.support.compiled import kernel, lean_kernel

CHAINS = 6  # followed for each answer
END = UNION  # in a trace, the query's own entity. A union leaves no mark there, since one side is proof enough.


class Proof(NamedTuple):
    body: Body
    edges: tuple[int, ...]  # one for each of the body's operators, in the order in which they apply
    evidence: float  # what its chain adds to the score

    def facts(self, graph: Graph, head: Operator) -> list[tuple[str, Fact]]:
        """One for each atom of the body's rule."""
        edges = dict(zip(to_atoms(self.body, graph.operators, head)[1], self.edges, strict=True))
        return [graph.fact(edge) for edge in edges.values()][:: -1 if head.inverse else 1]


def best_proofs(
    graph: Graph, chains: Chains, space: Workspace, hidden: np.ndarray, entity: int, evidence: np.ndarray
) -> list[Proof]:
    """From the memory of one query, whose attention is the only row of `chains`. `evidence` is by chain."""
    strongest = np.argsort(-evidence, kind="stable")[:CHAINS]
    strongest = strongest[evidence[strongest] > 0]
    marks = iter(_trace(graph.incoming, chains, space, hidden, int(entity), strongest))
    proofs = [Proof(*_parse(marks, graph.edges[1]), float(evidence[chain])) for chain in strongest]
    return [proof for proof in proofs if proof.body != START]


def _parse(marks: Iterator[int], kinds: Sequence[int] | np.ndarray) -> tuple[Body, tuple[int, ...]]:
    mark = next(marks)
    if mark == END:
        return START, ()
    if mark == INTERSECTION:
        (first, before), (second, after) = sorted([_parse(marks, kinds), _parse(marks, kinds)])
        return intersect(first, second), before if first == second else before + after
    body, edges = _parse(marks, kinds)
    return Body(int(kinds[mark]), (body,)), (*edges, mark)


@lean_kernel
def _best_slot(memory: np.ndarray, attention: np.ndarray, slots: int, row: int, lane: int) -> tuple[int, float]:
    """The slot that adds most to a read of one row, and the whole read."""
    best, most, whole = 0, 0.0, 0.0
    for slot in range(slots):
        term = np.float64(attention[slot, lane]) * memory[slot, row, lane]
        whole += term
        if term > most:
            best, most = slot, term
    return best, whole


@kernel
def _trace(
    graph: Incoming, chains: Chains, space: Workspace, hidden: np.ndarray, answer: int, chosen: np.ndarray
) -> list[int]:
    """Each chosen chain's proof in prefix order: edges, INTERSECTION before its two sides, and END."""
    marks = [0 for _ in range(0)]
    for chain in chosen:
        block, lane = divmod(chain, LANES)
        memory = space.memory[block]
        pending = [(_best_slot(memory, chains.answer[0, block], len(memory), space.row_of[answer], lane)[0], answer)]
        while pending:
            slot, entity = pending.pop()
            if slot == 0:
                marks.append(END)
                continue
            weights, damping = chains.operators[0, block, slot - 1], chains.damping[0, block, slot - 1]
            left, right = chains.inputs[0, block, slot - 1, 0], chains.inputs[0, block, slot - 1, 1]
            left_slot, one = _best_slot(memory, left, slot, space.row_of[entity], lane)
            right_slot, other = _best_slot(memory, right, slot, space.row_of[entity], lane)
            mark, most = UNION, weights[UNION, lane] * (one + other)
            before = (left_slot if one >= other else right_slot, entity)
            if weights[INTERSECTION, lane] * one * other > most:
                mark, most, before = INTERSECTION, weights[INTERSECTION, lane] * one * other, (left_slot, entity)
            for place in range(graph.starts[entity], graph.starts[entity + 1]):
                edge, source = graph.edges[place], graph.sources[place]
                if (
                    0 <= space.row_of[source] < space.counts[block, slot - 1]
                    and edge != hidden[0]
                    and edge != hidden[1]
                ):
                    source_slot, read = _best_slot(memory, left, slot, space.row_of[source], lane)
                    term = read * weights[graph.kinds[place], lane] * damping[graph.classes[place], lane]
                    if term > most:
                        mark, most, before = edge, term, (source_slot, source)
            if mark == INTERSECTION:
                pending.append((right_slot, entity))
            if mark != UNION:
                marks.append(mark)
            pending.append(before)
    return marks
