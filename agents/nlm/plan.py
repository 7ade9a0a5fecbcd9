"""A machine's structure as the flat tables that the kernels read. Nothing here depends on the number of objects.

Predicates are cut into *blocks* of one cell's channels. A block is stored as *planes*: plane k has one vector for each
row, made of the row's twin cells 2k and 2k + 1 (below arity 2, of any two cells in a row of their own).

Twins read each other's inputs with the same weights: a' = A·a + B·b and b' = B·a + A·b. So a plane keeps their sum
and their difference, which do not interact: a' ± b' = (A ± B)·(a ± b). That halves the multiplications.
"""

import enum
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agents.nlm.structure import Source, Structure, Unit
from agents.nlm.tuples import transpositions
from agents.nlm.vectors import CELL

NONE = -1


class Use(enum.IntEnum):
    """When a plane is stored."""

    ALWAYS = 0
    TAPE = 1  # only for a backward pass to read
    GRADIENT = 2  # only during a backward pass


class Product(NamedTuple):
    """A matrix product: every plane of the result is a sum over terms, each a plane times an 8 × 8 matrix of pairs."""

    planes: int
    first_term: int
    last_term: int
    first_matrix: int  # there is one for each plane and term
    bias: int  # the matrix whose first vector it is
    gradient: int  # the first plane of the result's gradient


class Block(NamedTuple):
    arity: int
    channels: int
    plane: int  # the first of its values' planes
    input_channel: int  # where it starts among the machine's inputs of its arity; NONE for a unit's block
    output_channel: int  # the same among the outputs
    product: int  # from predicates of its own arity, reduced ones included
    expansions: int  # the first of `arity` products one arity down, one for each face of a tuple
    maxima: int  # the first planes, one arity down, of its two reductions
    minima: int
    argmax: int  # and of the rows that those came from
    backward: int  # the product that gathers its gradient from its readers; those of its reductions follow


@dataclass
class Planes:
    """The planes of one block or reduction, and who reads them."""

    first: int
    count: int
    channels: int
    readers: list[tuple[Planes, np.ndarray]] = field(default_factory=list)  # their gradient, and their matrices


def count_planes(arity: int) -> int:
    return max(1, math.factorial(arity) // 2)


class Plan:
    """The blocks in running order, their products, and how to make the products' matrices from the weights.

    The weights are first gathered into *columns*, cells that each hold a block's weights on one of its inputs. Column 0
    is zeros. Each vector of a matrix is then mixed from two columns, the A and B above.
    """

    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._planes: list[tuple[int, int, Use]] = []
        self._products: list[Product] = []
        self._terms: list[int] = []
        self._columns = [np.full((1, CELL), NONE)]
        self._pairs = [np.zeros((1, CELL, 2), int)]
        self._column_count = self._matrix_count = 1
        self._transposed: list[int] = []
        self._stored: dict[Source, list[list[Planes]]] = defaultdict(list)  # each block's values, then its reductions
        self._read = {source for unit in structure.units for source in unit.expanded + unit.same}
        self._reduced = {source for unit in structure.units for source in unit.reduced}

        sources = (*structure.inputs.values(), *structure.units)
        blocks = [self._add_block(source, start) for source in sources for start in range(0, source.channels, CELL)]
        stored = [planes for source in sources for planes in self._stored[source]]
        blocks = [
            block._replace(backward=self._add_backward(planes)) for block, planes in zip(blocks, stored, strict=True)
        ]

        self.blocks = np.array(blocks, [(name, np.int64) for name in Block._fields])
        self.layers = [s.layer if isinstance(s, Unit) else NONE for s in sources for _ in self._stored[s]]  # by block
        self.products = np.array(self._products, [(name, np.int64) for name in Product._fields])
        self.terms = np.array(self._terms, np.int64)
        self.plane_arities, self.plane_channels, self.plane_uses = np.array(self._planes, np.int64).T.copy()
        self.plane_lifetimes = self._lifetimes([planes[0].first for planes in stored], [p for ps in stored for p in ps])
        self.columns = np.concatenate(self._columns).astype(np.int32).ravel()  # each float's index among the weights
        self.pairs = np.concatenate(self._pairs).astype(np.int32).reshape(-1, 2)  # each vector's two columns
        self.transposed = np.array(self._transposed, np.int64)  # the matrices that the backward products transpose

    def _lifetimes(self, firsts: list[int], stored: list[Planes]) -> list[tuple[int, int]]:
        """When each plane is written and last read. Block i runs at time i, and backward at time -i."""
        owners = (np.searchsorted(firsts, np.arange(len(self._planes)), side="right") - 1).tolist()
        written = [-i if use == Use.GRADIENT else i for i, (_, _, use) in zip(owners, self._planes, strict=True)]
        last_read = [time + 1 for time in written]
        for planes in stored:
            for gradient, _ in planes.readers:
                for read, time in ((planes, owners[gradient.first]), (gradient, -owners[planes.first])):
                    for plane in range(read.first, read.first + read.count):
                        last_read[plane] = max(last_read[plane], time)
        return list(zip(written, last_read, strict=True))

    def _add_planes(self, arity: int, channels: int, use: Use) -> Planes:
        planes = Planes(len(self._planes), count_planes(arity), channels)
        self._planes += [(arity, channels, use)] * planes.count
        return planes

    def _add_block(self, source: Source, start: int) -> Block:
        arity, channels = source.arity, min(CELL, source.channels - start)
        stored = [self._add_planes(arity, channels, Use.ALWAYS if source in self._read else Use.TAPE)]
        block = Block(arity, channels, stored[0].first, start, *[NONE] * 7)
        self._stored[source].append(stored)

        outputs = self._structure.outputs.get(arity, ())
        if source in outputs:
            block = block._replace(output_channel=start + sum(s.channels for s in outputs[: outputs.index(source)]))
        if source in self._reduced:
            stored += [self._add_planes(arity - 1, channels, Use.ALWAYS) for _ in "∃∀"]
            argmax = [self._add_planes(arity - 1, channels, Use.TAPE) for _ in "∃∀"]
            block = block._replace(maxima=stored[1].first, minima=stored[2].first, argmax=argmax[0].first)
        if isinstance(source, Unit):
            columns = self._add_columns(source, start, channels)
            block = block._replace(input_channel=NONE, product=self._add_product(source, channels, columns))
            if source.expanded:
                expansions = [self._add_product(source, channels, columns, dropped) for dropped in range(arity)]
                block = block._replace(expansions=expansions[0])
        return block

    def _add_columns(self, unit: Unit, start: int, channels: int) -> int:
        """Add a column for each of the unit's inputs, then one for its bias. Return the first."""
        rows, offset = np.arange(start, start + channels), self._structure.offsets[unit]
        columns = np.full((unit.columns + 1, CELL), NONE)
        columns[:-1, :channels] = offset + rows * unit.columns + np.arange(unit.columns)[:, None]
        columns[-1, :channels] = offset + unit.channels * unit.columns + rows
        self._columns.append(columns)
        self._column_count += len(columns)
        return self._column_count - len(columns)

    def _add_matrices(self, pairs: np.ndarray) -> int:
        self._pairs.append(pairs.reshape(-1, CELL, 2))
        self._matrix_count += len(self._pairs[-1])
        return self._matrix_count - len(self._pairs[-1])

    def _operands(self, unit: Unit, expanded: bool) -> list[tuple[Planes, np.ndarray]]:
        """The planes that one of the unit's products reads, with their channels' positions among the gathered ones."""
        operands = []
        for source, first in unit.first_columns():
            if (source.arity < unit.arity) == expanded:
                for i, (values, *reductions) in enumerate(self._stored[source]):
                    channels = i * CELL + np.arange(values.channels)
                    if source.arity > unit.arity:
                        operands += [(planes, first + 2 * channels + k) for k, planes in enumerate(reductions)]
                    else:
                        operands.append((values, first + channels))
        return operands

    def _add_product(self, unit: Unit, channels: int, first_column: int, dropped: int | None = None) -> int:
        arity = unit.arity - (dropped is not None)
        gradient = self._add_planes(arity, channels, Use.GRADIENT)
        operands, count = self._operands(unit, dropped is not None), gradient.count
        # (result's plane, operand's plane, 1, A or B); only A below arity 2, where a vector's cells are not twins
        under = transpositions(unit.arity, dropped)[::2].reshape(count, count, 1, -1)

        pairs = np.zeros((count, len(operands), count, CELL, 2), int)
        for i, (planes, offsets) in enumerate(operands):
            pairs[:, i, :, : planes.channels, : under.shape[-1]] = (
                first_column + under * unit.gathered + offsets[:, None]
            )
        first_matrix = self._add_matrices(pairs)
        matrices = first_matrix + np.arange(count * len(operands) * count).reshape(count, len(operands), count)
        for i, (planes, _) in enumerate(operands):
            planes.readers.append((gradient, matrices[:, i]))

        bias = 0
        if dropped is None:
            bias = self._add_matrices(np.pad([[first_column + unit.columns] * 2], ((0, CELL - 1), (0, 0))))
        return self._append(count, [planes for planes, _ in operands], first_matrix, bias, gradient.first)

    def _add_backward(self, stored: list[Planes]) -> int:
        first = len(self._products)
        for planes in stored:
            first_matrix = self._matrix_count + len(self._transposed)
            for plane in range(planes.count):
                self._transposed += [matrix for _, matrices in planes.readers for matrix in matrices[:, plane].tolist()]
            self._append(planes.count, [gradient for gradient, _ in planes.readers], first_matrix, 0, NONE)
        return first

    def _append(self, count: int, operands: list[Planes], first_matrix: int, bias: int, gradient: int) -> int:
        first_term = len(self._terms)
        self._terms += [planes.first + k for planes in operands for k in range(planes.count)]
        self._products.append(Product(count, first_term, len(self._terms), first_matrix, bias, gradient))
        return len(self._products) - 1
