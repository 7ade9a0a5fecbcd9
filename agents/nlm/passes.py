"""The loops that the kernels are made of. Each forward pass is followed by its transpose, for the backward pass.

A pass works on a *span* of one arity's cells, which lie at the start of the buffer `cells`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from agents.nlm.compiling import inlined, specialised
from agents.nlm.layout import CHUNK, Tables
from agents.nlm.plan import NONE
from agents.nlm.structure import MAX_BREADTH
from agents.nlm.tuples import face_orderings, orderings
from agents.nlm.vectors import (
    CELL,
    CHANNEL_TILE,
    LANES,
    ROW_TILE,
    add_times_one_pair,
    add_times_two_pairs,
    alternate,
    as_exponent,
    channel_tile,
    fill,
    first_cell,
    join,
    load,
    load_cell,
    maximum,
    mix,
    multiply_add,
    prefetch,
    row_tile,
    second_cell,
    store,
    swap,
    tag,
    unmix,
    where_greater,
    where_tagged,
)

MATRIX = CELL * LANES

Array = np.ndarray
Record = Any  # a `plan.Block` or `plan.Product`, as a row of a structured array
Floats = Any  # a `vectors.Vector`


class Span(NamedTuple):
    arity: int
    planes: int
    first_row: int
    rows: int
    first_cell: int
    cells: int


@inlined
def span_of(tables: Tables, arity: int, counts: Array, first_row: int, most_rows: int) -> Span:
    planes = tables.arities[arity].planes
    first = 2 * planes * first_row
    cells = min(counts[arity] - first, 2 * planes * most_rows)
    return Span(arity, planes, first_row, (cells + 2 * planes - 1) // (2 * planes), first, cells)


@inlined
def whole_span(tables: Tables, arity: int, counts: Array) -> Span:
    return span_of(tables, arity, counts, 0, counts[arity])


@inlined
def index(tables: Tables, at: int) -> int:
    return np.int64(tables.indices[np.uint64(at)])  # type: ignore[return-value]  # unsigned: no test for wrapping round


@inlined
def add_to_cell(array: Array, at: int, cell: Floats) -> None:
    store(array, at, load_cell(array, at) + cell)


@inlined
def add_to_vector(array: Array, at: int, vector: Floats) -> None:
    store(array, at, load(array, at) + vector)


def unrolled(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile `loop(arity, tables, span, …)` once more for each common arity, with its loops over a row unrolled."""
    body = specialised(loop)

    def dispatch(tables: Tables, span: Span, source: Any, target: Any) -> None:
        if span.arity == 2:
            body(2, tables, span, source, target)
        elif span.arity == 3:
            body(3, tables, span, source, target)
        elif span.arity == 4:
            body(4, tables, span, source, target)
        else:
            body(span.arity, tables, span, source, target)

    return inlined(dispatch)


def _tabulate_rows() -> tuple[Array, Array, Array]:
    """How a row's cells lie in its faces. These are constants to the compiler, which folds them into the loops."""
    positions, within, reduced = np.zeros((3, MAX_BREADTH + 1, math.factorial(MAX_BREADTH), MAX_BREADTH), np.int64)
    for arity in range(2, MAX_BREADTH + 1):
        for cell, (ordering, faces) in enumerate(zip(orderings(arity), face_orderings(arity), strict=True)):
            positions[arity, cell, ordering] = range(arity)
            within[arity, cell, ordering] = faces
            reduced[arity, faces[-1], ordering[-1]] = cell
    return positions, within, reduced


# POSITION[arity, cell, j]: where the row's j-th object stands in the cell's tuple.
# WITHIN[arity, cell, j]: the cell of face j that the tuple becomes without that object.
# REDUCED[arity, within, j]: the row's cell that is reduced into that cell of face j.
POSITION, WITHIN, REDUCED = _tabulate_rows()
ORDERINGS = np.array([math.factorial(arity) for arity in range(MAX_BREADTH + 1)])


# Matrix products


@inlined
def multiply(tables: Tables, product: Record, span: Span, planes: Array, matrices: Array, cells: Array) -> None:
    """Loads are scarcer than multiplications, so each load of a row takes two channels, alternating along the vector.

    An output channel then meets only one of them in its own lanes. It meets the other in its neighbour's, `crossed`.
    """
    first_term, last_term = product.first_term, product.last_term
    bias = load(matrices, product.bias * MATRIX)
    for row in range(0, span.rows, ROW_TILE):
        matrix = product.first_matrix * MATRIX
        for plane in range(span.planes):
            straight, crossed = row_tile(bias), row_tile(fill(0.0))
            for term in range(first_term, last_term):
                start = tables.terms[term, 0] + (span.first_row + row) * LANES
                for two in range((tables.terms[term, 1] + 1) >> 1):
                    at, weights = start + 4 * two, matrix + 2 * two * LANES
                    even, odd = load(matrices, weights), load(matrices, weights + LANES)
                    straight = add_times_two_pairs(planes, at, LANES, alternate(even, odd), straight)
                    crossed = add_times_two_pairs(planes, at, LANES, swap(alternate(odd, even)), crossed)
                matrix += MATRIX
            for i in range(ROW_TILE):
                store(cells, ((row + i) * span.planes + plane) * LANES, unmix(straight[i] + swap(crossed[i])))


@inlined
def add_matrix_gradients(
    tables: Tables, product: Record, span: Span, values: Array, gradients: Array, matrices: Array
) -> None:
    matrix = product.first_matrix * MATRIX
    for plane in range(span.planes):
        gradient = tables.starts[product.gradient + plane] + span.first_row * LANES
        for term in range(product.first_term, product.last_term):
            for channel in range(0, tables.terms[term, 1], CHANNEL_TILE):
                at, tile = tables.terms[term, 0] + span.first_row * LANES + 2 * channel, channel_tile(fill(0.0))
                for row in range(span.rows):
                    prefetch(values, at + (CHUNK + row) * LANES)  # the tape has long left the cache
                    tile = add_times_one_pair(
                        values, at + row * LANES, 2, load(gradients, gradient + row * LANES), tile
                    )
                for i in range(CHANNEL_TILE):
                    add_to_vector(matrices, matrix + (channel + i) * LANES, tile[i])
            matrix += MATRIX


@inlined
def store_planes(tables: Tables, span: Span, cells: Array, planes: Array, first_plane: int) -> None:
    if span.cells % 2:
        store(cells, span.cells * CELL, first_cell(fill(0.0)))
    for plane in range(span.planes):
        at = tables.starts[first_plane + plane] + span.first_row * LANES
        for row in range(span.rows):
            store(planes, at + row * LANES, mix(load(cells, (row * span.planes + plane) * LANES)))


# Expansion


@inlined
def twins_in_face(arity: int, plane: int, j: int, faces: Array) -> tuple[int, int]:
    """Where a plane's two cells are within face j. From the third face on they are twins there too, side by side."""
    first, second = 2 * plane, 2 * plane + 1
    return (
        POSITION[arity, first, j] * faces.shape[1] + WITHIN[arity, first, j] * CELL,
        POSITION[arity, second, j] * faces.shape[1] + WITHIN[arity, second, j] * CELL,
    )


@inlined
def add_to_twins(arity: int, plane: int, j: int, faces: Array, face: int, vector: Floats) -> None:
    first, second = twins_in_face(arity, plane, j, faces)
    if j < 2:
        add_to_cell(faces, face + first, first_cell(vector))
        add_to_cell(faces, face + second, second_cell(vector))
    else:
        add_to_vector(faces, face + first, vector)


@unrolled
def add_faces(arity: int, tables: Tables, span: Span, faces: Array, cells: Array) -> None:
    table, planes = tables.arities[arity].faces + span.first_row * arity, (ORDERINGS[arity] + 1) // 2
    for row in range(span.rows):
        for plane in range(planes):
            vector = (row * planes + plane) * LANES
            total = load(cells, vector)
            for j in range(arity):
                face, (first, second) = index(tables, table + row * arity + j), twins_in_face(arity, plane, j, faces)
                if j < 2:
                    total += join(load_cell(faces, face + first), load_cell(faces, face + second))
                else:
                    total += load(faces, face + first)
            store(cells, vector, total)


@unrolled
def expand_backward(arity: int, tables: Tables, span: Span, cells: Array, faces: Array) -> None:
    table, planes = tables.arities[arity].faces + span.first_row * arity, (ORDERINGS[arity] + 1) // 2
    for plane in range(planes):
        row = 0
        while row < span.rows:
            shared, total = index(tables, table + row * arity), fill(0.0)  # a run's sum stays in a register
            while row < span.rows and index(tables, table + row * arity) == shared:
                gradient = load(cells, (row * planes + plane) * LANES)
                total += gradient
                for j in range(1, arity):
                    add_to_twins(arity, plane, j, faces, index(tables, table + row * arity + j), gradient)
                row += 1
            add_to_twins(arity, plane, 0, faces, shared, total)


# The sigmoid

LOG2_E = math.log2(math.e)
ROUNDER = 1.5 * 2**23 + 127  # a sum with this is rounded to a whole number, and its lowest bits are a biased exponent
# Between -½ and ½, 2ᶠ is (f² + EVEN + ODD·f) / (f² + EVEN - ODD·f) to within 5e-7.
EVEN, ODD = 25.039107, 8.6778388


@inlined
def sigmoid(z: Floats) -> Floats:
    """1 / (1 + 2ˣ), with 2ˣ as a whole power of two times a fraction. Good to 3e-7; NaN stays NaN."""
    z = where_greater(z, fill(40.0), fill(40.0), z)
    z = where_greater(fill(-40.0), z, fill(-40.0), z)
    rounded = multiply_add(z, fill(-LOG2_E), fill(ROUNDER))
    f = multiply_add(z, fill(-LOG2_E), fill(ROUNDER) - rounded)
    even = multiply_add(f, f, fill(EVEN))
    above, below = multiply_add(f, fill(ODD), even), multiply_add(f, fill(-ODD), even)
    return below / multiply_add(above, as_exponent(rounded), below)


@inlined
def activate(span: Span, cells: Array) -> None:
    for at in range(0, span.cells * CELL, LANES):
        store(cells, at, sigmoid(load(cells, at)))


@inlined
def activate_backward(
    tables: Tables, span: Span, values: Array, first_plane: int, cells: Array, gradients: Array, first_gradient: int
) -> Floats:
    """Scale the cells by the sigmoid's slopes, keep them among the `gradients` too, and return their sum."""
    tiny = fill(1e-20)  # adding it and taking it away flushes what would become denormal, and slow, further down
    total = fill(0.0)
    for plane in range(span.planes):
        source = tables.starts[first_plane + plane] + span.first_row * LANES
        target = tables.starts[first_gradient + plane] + span.first_row * LANES
        for row in range(span.rows):
            twice, vector = unmix(load(values, source + row * LANES)), (row * span.planes + plane) * LANES
            slope = twice * (fill(0.5) - fill(0.25) * twice)
            gradient = store(cells, vector, load(cells, vector) * slope + tiny - tiny)
            total += store(gradients, target + row * LANES, mix(gradient))
    return total


# Reduction


@inlined
def signs() -> Floats:
    return join(first_cell(fill(1.0)), first_cell(fill(-1.0)))


@inlined
def clear_extremes(below: Span, objects: int, extremes: Array) -> None:
    """Tuples with a repeated object count as 0 in a maximum and 1 in a minimum. At arity 1 there are no such tuples."""
    start = fill(-math.inf) if below.arity == 0 and objects else join(first_cell(fill(0.0)), first_cell(fill(-1.0)))
    for cell in range(below.cells):
        store(extremes, cell * LANES, start)


@inlined
def update_best(y: Floats, row: int, best: Floats, best_row: Floats) -> tuple[Floats, Floats]:
    both = join(y, y) * signs()
    return maximum(both, best), where_greater(both, best, tag(row), best_row)


@inlined
def load_best(extremes: Array, argmax: Array | None, at: int) -> tuple[Floats, Floats]:
    return load(extremes, at), tag(NONE) if argmax is None else load(argmax, at)


@inlined
def store_best(extremes: Array, argmax: Array | None, at: int, best: Floats, best_row: Floats) -> None:
    store(extremes, at, best)
    if argmax is not None:
        store(argmax, at, best_row)


@unrolled
def reduce(arity: int, tables: Tables, span: Span, cells: Array, reduction: tuple[Array, Array | None]) -> None:
    """Take the cells into `extremes`, and tag each lane of `argmax` with the row that its extreme came from."""
    (extremes, argmax), size = reduction, ORDERINGS[arity]
    first_row, rows = span.first_cell // size, span.cells // size
    table = tables.arities[arity].targets + first_row * arity
    for within in range(ORDERINGS[arity - 1]):
        row = 0
        while row < rows:
            shared = index(tables, table + row * arity)
            if shared == NONE:
                row += 1
                continue
            best, best_row = load_best(extremes, argmax, shared + within * LANES)  # a run's best stays in a register
            while row < rows and index(tables, table + row * arity) == shared:
                y = load_cell(cells, (row * size + REDUCED[arity, within, 0]) * CELL)
                best, best_row = update_best(y, first_row + row, best, best_row)
                for j in range(1, arity):
                    at = index(tables, table + row * arity + j) + within * LANES
                    y = load_cell(cells, (row * size + REDUCED[arity, within, j]) * CELL)
                    store_best(extremes, argmax, at, *update_best(y, first_row + row, *load_best(extremes, argmax, at)))
                row += 1
            store_best(extremes, argmax, shared + within * LANES, best, best_row)


@unrolled
def reduce_backward(arity: int, tables: Tables, span: Span, reduction: tuple[Array, Array], cells: Array) -> None:
    (extremes, argmax), size = reduction, ORDERINGS[arity]
    first_row, rows = span.first_cell // size, span.cells // size
    table = tables.arities[arity].targets + first_row * arity
    for row in range(rows):
        if index(tables, table + row * arity) != NONE:
            for j in range(arity):
                face = index(tables, table + row * arity + j)
                for within in range(ORDERINGS[arity - 1]):
                    at = face + within * LANES
                    gradient = where_tagged(load(argmax, at), tag(first_row + row), load(extremes, at))
                    add_to_cell(
                        cells,
                        (row * size + REDUCED[arity, within, j]) * CELL,
                        first_cell(gradient) + second_cell(gradient),
                    )


@inlined
def split_extremes(below: Span, extremes: Array, half: int, cells: Array) -> None:
    """The maxima (half 0) or the minima (half 1), as cells."""
    sign = first_cell(fill(1.0 - 2.0 * half))
    for cell in range(below.cells):
        store(cells, cell * CELL, sign * load_cell(extremes, cell * LANES + half * CELL))


@inlined
def join_extremes(below: Span, cells: Array, half: int, extremes: Array) -> None:
    for cell in range(below.cells):
        store(extremes, cell * LANES + half * CELL, load_cell(cells, cell * CELL))
