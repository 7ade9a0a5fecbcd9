"""Where a plan's planes lie in memory for some number of objects, and the buffers that the kernels work in."""

import heapq
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from agents.nlm import tuples
from agents.nlm.plan import NONE, Plan, Use, count_planes
from agents.nlm.structure import Structure
from agents.nlm.vectors import CELL, LANES, ROW_TILE

CHUNK = 96  # the rows that go through all of a block's passes together, while they are in the fastest cache


class Tables(NamedTuple):
    """All that the kernels look up."""

    blocks: np.ndarray
    products: np.ndarray
    terms: np.ndarray  # (terms, 2): where the plane starts, and its channels
    starts: np.ndarray  # (planes,): where each starts among the values or the gradients; NONE if it is not stored
    counts: np.ndarray  # (n + 1, arities): the cells of an instance with so many objects
    arities: np.ndarray  # an ARITY record for each
    indices: np.ndarray  # the long tables of every arity, end to end


ARITY = np.dtype(
    [
        ("planes", np.int64),
        ("inputs", np.int64),  # the channels of the caller's tensors
        ("outputs", np.int64),
        ("offsets", np.int64),  # where its cells start in `Scratch.offsets`
        # Where its tables start in `Tables.indices`:
        ("faces", np.int64),  # (rows, arity): where each of a row's faces starts in `Scratch.faces`
        ("targets", np.int64),  # (rows, arity): the same in `Scratch.extremes`; NONE for a row with a repeated object
        ("objects", np.int64),  # (cells, arity + 1): the tuple, and whether it is a duplicate; if the caller has it
    ]
)


class Scratch(NamedTuple):
    """One thread's working memory."""

    cells: np.ndarray  # the current chunk
    faces: np.ndarray  # (arity, floats): what each tuple one arity down adds to those with one more, k-th, object
    extremes: np.ndarray  # for each tuple one arity down, a vector: the maxima so far, then the negated minima
    unpadded: np.ndarray  # the objects that are not padding
    offsets: np.ndarray  # given those, where each cell is in the caller's tensors; inverted (~) for a duplicate


def aligned(floats: int) -> np.ndarray:
    """Zeros that start at a cache line. The system provides their memory only as it is used."""
    buffer = np.zeros(floats + LANES, np.float32)
    skip = -buffer.ctypes.data // 4 % LANES
    return buffer[skip : skip + floats]


class Layout:
    """The sizes are worked out at once, in Python's unbounded integers; nothing is allocated until it is asked for."""

    def __init__(self, structure: Structure, plan: Plan, n: int, training: bool) -> None:
        self._structure, self.plan, self.n = structure, plan, n
        self._arities = range(structure.top_arity + 1)
        self._repeats = max(structure.outputs)  # the highest arity that has rows with a repeated object
        self._shared = sorted({*structure.inputs, *structure.outputs})  # the arities of the caller's tensors
        self.cells = structure.cells(n)
        self.work = sum(self.cells[arity] for arity in plan.blocks["arity"].tolist())  # cells computed an instance
        self.outputs = sum(n**r * channels for r, channels in structure.output_channels.items())  # floats an instance
        # A product writes whole tiles. One vector more keeps the planes from falling on the same cache sets.
        self._floats = [
            (-(-c // (2 * count_planes(r) * ROW_TILE)) * ROW_TILE + 1) * LANES for r, c in enumerate(self.cells)
        ]
        self._face_floats = max(self._floats[r] * count_planes(r) for r in self._arities[:-1])
        self._starts = [NONE] * len(plan.plane_uses)
        # In floats, for one instance. The tape holds every value until the backward pass; other planes reuse memory.
        self.values = self._place([Use.ALWAYS, Use.TAPE], reuse=False) if training else self._place([Use.ALWAYS])
        self.gradients = self._place([Use.GRADIENT]) if training else 0

    def _place(self, uses: list[Use], reuse: bool = True) -> int:
        """Give some planes their starts in one buffer, and return its size.

        A plane may take the place of one that its own block is the last to read: it reads a row before it writes it.
        """
        size, plan = 0, self.plan
        uses_of, arities = plan.plane_uses.tolist(), plan.plane_arities.tolist()
        taken: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by arity, a heap of (last read, start)
        for (written, last_read), plane in sorted((life, i) for i, life in enumerate(plan.plane_lifetimes)):
            if uses_of[plane] in uses:
                arity = arities[plane]
                if reuse and taken[arity] and taken[arity][0][0] <= written:
                    self._starts[plane] = heapq.heappop(taken[arity])[1]
                else:
                    self._starts[plane], size = size, size + self._floats[arity]
                heapq.heappush(taken[arity], (last_read, self._starts[plane]))
        return size

    def bytes_needed(self, instances: int, threads: int) -> int:
        """With so many instances' values held at once. The tables count twice, since they are built in pieces."""
        tables = sum(cells // math.factorial(r) * 2 * r for r, cells in enumerate(self.cells))
        tables += sum(self.cells[r] * (r + 1) for r in self._shared)
        scratch = self.gradients + (len(self._arities) + 1) * self._face_floats
        scratch += 2 * sum(self.cells[r] for r in self._shared)
        return 4 * (2 * tables + instances * self.values + threads * scratch)

    def tables(self) -> Tables:
        structure, plan = self._structure, self.plan
        arities, indices, size = np.zeros(len(self._arities), ARITY), [], 0
        for r, record in enumerate(arities):
            record["planes"] = count_planes(r)
            record["inputs"] = structure.inputs[r].channels if r in structure.inputs else 0
            record["outputs"] = structure.output_channels.get(r, 0)
            record["offsets"] = sum(self.cells[shared] for shared in self._shared if shared < r)
            for name, table in self._long_tables(r).items():
                record[name] = size
                indices.append(table.astype(np.int32, copy=False).ravel())
                size += table.size
        starts = np.array(self._starts, np.int64)
        terms = np.column_stack([starts[plan.terms], plan.plane_channels[plan.terms]])
        counts = np.array([structure.cells(n) for n in range(self.n + 1)], np.int64)
        return Tables(plan.blocks, plan.products, terms, starts, counts, arities, np.concatenate(indices))

    def _long_tables(self, r: int) -> dict[str, np.ndarray]:
        tables = {}
        if r > 0:
            rows = tuples.list_rows(self.n, r, r <= self._repeats)
            faces = tuples.list_faces(rows, self.n, r - 1 <= self._repeats) * math.factorial(r - 1)
            tables["faces"] = faces * CELL
            tables["targets"] = np.where(tuples.have_repeats(rows)[:, None], NONE, faces * LANES)
        if r in self._shared:
            cells = tuples.list_cells(self.n, r, self._repeats)
            tables["objects"] = np.column_stack([cells.objects, cells.targets == tuples.DUPLICATE])
        return tables

    def extremes(self, threads: int) -> np.ndarray:
        return aligned(threads * 2 * self._face_floats).reshape(threads, -1)

    def scratch(self, extremes: np.ndarray) -> Scratch:
        top = self._arities[-1]
        return Scratch(
            cells=aligned(CHUNK * count_planes(top) * LANES),
            faces=aligned(top * self._face_floats).reshape(top, -1),
            extremes=extremes,
            unpadded=np.full(self.n, NONE),
            offsets=np.zeros(sum(self.cells[r] for r in self._shared), np.int64),
        )
