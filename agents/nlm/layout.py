"""Where a plan's planes lie in memory for some number of objects, and the buffers that the kernels work in."""

from typing import NamedTuple

import numpy as np

from agents.nlm.plan import NONE, Plan, Use, count_planes
from agents.nlm.structure import MAX_BREADTH, Structure
from agents.nlm.tuples import count_cells, list_cells
from agents.nlm.vectors import CELL, LANES, TILE

CHUNK = 64  # the rows that go through all of a block's passes together, while they are in the fastest cache


class Tables(NamedTuple):
    """All that the kernels look up."""

    blocks: np.ndarray
    products: np.ndarray
    terms: np.ndarray  # (terms, 2): where the plane starts, and its channels
    starts: np.ndarray  # (planes,): where each starts among the values or the gradients; NONE if it is not stored
    counts: np.ndarray  # (n + 1, arities): the cells of an instance with so many objects
    arities: np.ndarray  # an ARITY record for each
    indices: np.ndarray  # the tables of `tuples.Cells` for every arity, end to end


ARITY = np.dtype([(name, np.int64) for name in ("planes", "inputs", "outputs", "objects", "faces", "targets")])


class Scratch(NamedTuple):
    """One thread's working memory."""

    cells: np.ndarray  # the chunk in hand
    faces: np.ndarray  # (arity, floats): what each tuple one arity down adds to those whose k-th face it is
    extremes: np.ndarray  # for each tuple one arity down, a vector: the maxima so far, then the negated minima
    members: np.ndarray  # the objects that are not padding


def aligned(floats: int) -> np.ndarray:
    """Zeros that start at a cache line. The system provides their memory only as it is used."""
    buffer = np.zeros(floats + LANES, np.float32)
    skip = -buffer.ctypes.data // 4 % LANES
    return buffer[skip : skip + floats]


class Layout:
    """The sizes are worked out at once, and in Python's unbounded integers; nothing is allocated until it is asked for."""

    def __init__(self, structure: Structure, plan: Plan, n: int, training: bool) -> None:
        self._structure, self._plan, self.n = structure, plan, n
        self._arities = range(structure.top_arity + 1)
        self.cells = self._count_cells(n)
        # A product writes whole tiles. One vector more keeps the planes from falling on the same cache sets.
        rows = [-(-cells // (2 * count_planes(r) * TILE)) * TILE + 1 for r, cells in enumerate(self.cells)]
        self._starts, self.values, self.gradients = [], 0, 0  # the last two in floats, for one instance
        for arity, use in zip(plan.plane_arities.tolist(), plan.plane_uses.tolist(), strict=True):
            if use != Use.ALWAYS and not training:
                self._starts.append(NONE)
            elif use == Use.GRADIENT:
                self._starts.append(self.gradients)
                self.gradients += rows[arity] * LANES
            else:
                self._starts.append(self.values)
                self.values += rows[arity] * LANES
        self._face_floats = max(rows[r] * count_planes(r) * LANES for r in self._arities[:-1])
        self.work = sum(self.cells[arity] for arity in plan.blocks["arity"].tolist())  # cells computed an instance

    def _count_cells(self, n: int) -> list[int]:
        return [count_cells(n, r, r <= max(self._structure.outputs)) for r in self._arities]

    def bytes_needed(self, instances: int, threads: int) -> int:
        """With so many instances' values held at once. The tables count twice, since they are built in pieces."""
        tables = 2 * sum(cells * (2 * r + 1) for r, cells in enumerate(self.cells))
        scratch = self.gradients + (len(self._arities) + 1) * self._face_floats
        return 4 * (tables + instances * self.values + threads * scratch)

    def tables(self) -> Tables:
        structure, plan = self._structure, self._plan
        arities, indices, size = np.zeros(MAX_BREADTH + 1, ARITY), [], 0
        for r in self._arities:
            inputs, outputs = structure.inputs[r].channels if r in structure.inputs else 0, structure.output_channels
            arities[r] = count_planes(r), inputs, outputs.get(r, 0), 0, 0, 0
            objects, faces, targets = list_cells(self.n, r, max(structure.outputs))
            faces *= CELL  # the kernels want offsets into `Scratch.faces` and `Scratch.extremes`
            faces += np.arange(r, dtype=np.int32) * self._face_floats
            targets[targets > 0] *= LANES
            for name, table in {"objects": objects, "faces": faces, "targets": targets}.items():
                if name != "objects" or inputs or r in outputs:
                    arities[r][name] = size
                    indices.append(table.ravel())
                    size += table.size
        starts = np.array(self._starts, np.int64)
        terms = np.column_stack([starts[plan.terms], plan.plane_channels[plan.terms]])
        counts = np.array([self._count_cells(n) for n in range(self.n + 1)], np.int64)
        return Tables(plan.blocks, plan.products, terms, starts, counts, arities, np.concatenate(indices))

    def scratch(self) -> Scratch:
        top = self._arities[-1]
        return Scratch(
            cells=aligned(CHUNK * count_planes(top) * 2 * CELL),
            faces=aligned(top * self._face_floats).reshape(top, -1),
            extremes=aligned(2 * self._face_floats),
            members=np.zeros(self.n, np.int64),
        )
