"""The loops that the kernels are made of. Each forward pass is followed by its transpose, for the backward pass.

A pass works on a *span* of one arity's cells, which lie at the start of the buffer `cells`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from agents.nlm.layout import Tables
from agents.nlm.plan import NONE
from agents.nlm.tuples import DUPLICATE
from agents.nlm.vectors import (
    CELL,
    LANES,
    TILE,
    add_products,
    as_exponent,
    fill,
    first_cell,
    join,
    load,
    load_cell,
    load_some,
    mix,
    second_cell,
    store,
    store_some,
    tag,
    tile_of,
    unmix,
    where_greater,
    where_tagged,
)

MATRIX = CELL * LANES
# Kernels allocate nothing, so they need not count references to arrays.
OPTIONS = {"_nrt": False, "error_model": "numpy"}
inlined = register_jitable(forceinline=True, **OPTIONS)
apart = register_jitable(**OPTIONS)  # for a hot loop, which wants all the registers to itself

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
def whole(tables: Tables, arity: int, counts: Array) -> Span:
    return span_of(tables, arity, counts, 0, counts[arity])


@inlined
def index(tables: Tables, at: int) -> int:
    return np.int64(tables.indices[np.uint64(at)])  # type: ignore[return-value]  # unsigned: no test for wrapping round


def unrolled(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile `loop(arity, tables, span, …)` once more for each common arity, with its loops over objects unrolled."""
    body = inlined(loop)

    @apart
    def dispatch(tables: Tables, span: Span, source: Any, target: Any) -> None:
        if span.arity == 2:
            body(2, tables, span, source, target)
        elif span.arity == 3:
            body(3, tables, span, source, target)
        else:
            body(span.arity, tables, span, source, target)

    return dispatch


# Matrix products


@apart
def multiply(tables: Tables, product: Record, span: Span, planes: Array, matrices: Array, cells: Array) -> None:
    first_term, last_term = product.first_term, product.last_term
    bias = load(matrices, product.bias * MATRIX)
    for row in range(0, span.rows, TILE):
        matrix = product.first_matrix * MATRIX
        for plane in range(span.planes):
            tile = tile_of(bias)
            for term in range(first_term, last_term):
                at = tables.terms[term, 0] + (span.first_row + row) * LANES
                for channel in range(tables.terms[term, 1]):
                    tile = add_products(planes, at + 2 * channel, LANES, load(matrices, matrix + channel * LANES), tile)
                matrix += MATRIX
            for i in range(TILE):
                store(cells, ((row + i) * span.planes + plane) * LANES, unmix(tile[i]))


@apart
def add_matrix_gradients(
    tables: Tables, product: Record, span: Span, values: Array, gradients: Array, matrices: Array
) -> None:
    matrix = product.first_matrix * MATRIX
    for plane in range(span.planes):
        gradient = tables.starts[product.gradient + plane] + span.first_row * LANES
        for term in range(product.first_term, product.last_term):
            for channel in range(0, tables.terms[term, 1], TILE):
                at, tile = tables.terms[term, 0] + span.first_row * LANES + 2 * channel, tile_of(fill(0.0))
                for row in range(span.rows):
                    tile = add_products(values, at + row * LANES, 2, load(gradients, gradient + row * LANES), tile)
                for i in range(TILE):
                    vector = matrix + (channel + i) * LANES
                    store(matrices, vector, load(matrices, vector) + tile[i])
            matrix += MATRIX
        if product.bias:
            total = load(matrices, product.bias * MATRIX)
            for row in range(span.rows):
                total += load(gradients, gradient + row * LANES)
            store(matrices, product.bias * MATRIX, total)


@inlined
def keep(tables: Tables, span: Span, cells: Array, planes: Array, first_plane: int) -> None:
    """Store cells as planes."""
    if span.cells % 2:
        store(cells, span.cells * CELL, first_cell(fill(0.0)))
    for plane in range(span.planes):
        at = tables.starts[first_plane + plane] + span.first_row * LANES
        for row in range(span.rows):
            store(planes, at + row * LANES, mix(load(cells, (row * span.planes + plane) * LANES)))


# Expansion


@unrolled
def add_faces(arity: int, tables: Tables, span: Span, faces: Array, cells: Array) -> None:
    table = tables.arities[arity].faces + span.first_cell * arity
    for cell in range(span.cells):
        total = load_cell(cells, cell * CELL)
        for k in range(arity):
            total += load_cell(faces, index(tables, table + cell * arity + k))
        store(cells, cell * CELL, total)


@unrolled
def add_to_faces(arity: int, tables: Tables, span: Span, cells: Array, faces: Array) -> None:
    table = tables.arities[arity].faces + span.first_cell * arity
    for cell in range(span.cells):
        gradient = load_cell(cells, cell * CELL)
        for k in range(arity):
            at = index(tables, table + cell * arity + k)
            store(faces, at, load_cell(faces, at) + gradient)


# The sigmoid

ROUNDER = 1.5 * 2**23 + 127  # a sum with this is rounded to a whole number, and its lowest bits are a biased exponent
POWERS_OF_TWO = np.polynomial.Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5]).convert(kind=np.polynomial.Polynomial)
C0, C1, C2, C3, C4, C5 = POWERS_OF_TWO.coef.tolist()


@inlined
def sigmoid(z: Floats) -> Floats:
    """1 / (1 + 2ˣ), with 2ˣ as a whole power of two times a polynomial in the rest. Good to 2e-7; NaN stays NaN."""
    x = z * fill(-math.log2(math.e))
    x = where_greater(x, fill(60.0), fill(60.0), x)
    x = where_greater(fill(-60.0), x, fill(-60.0), x)
    rounded = x + fill(ROUNDER)
    f = x - (rounded - fill(ROUNDER))
    rest = fill(C0) + f * (fill(C1) + f * (fill(C2) + f * (fill(C3) + f * (fill(C4) + f * fill(C5)))))
    return fill(1.0) / (fill(1.0) + rest * as_exponent(rounded))


@apart
def activate(span: Span, cells: Array) -> None:
    for at in range(0, span.cells * CELL, LANES):
        store(cells, at, sigmoid(load(cells, at)))


@inlined
def scale_by_slopes(tables: Tables, span: Span, values: Array, first_plane: int, cells: Array) -> None:
    tiny = fill(1e-20)  # adding it and taking it away flushes what would become denormal, and slow, further down
    for plane in range(span.planes):
        at = tables.starts[first_plane + plane] + span.first_row * LANES
        for row in range(span.rows):
            y, vector = fill(0.5) * unmix(load(values, at + row * LANES)), (row * span.planes + plane) * LANES
            store(cells, vector, load(cells, vector) * (y - y * y) + tiny - tiny)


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


@apart
def reduce(tables: Tables, span: Span, cells: Array, extremes: Array, values: Array, winners: int) -> None:
    table = tables.arities[span.arity].targets + span.first_cell
    for cell in range(span.cells):
        at = index(tables, table + cell)
        if at >= 0:
            y = load_cell(cells, cell * CELL)
            both, best = join(y, y) * signs(), load(extremes, at)
            store(extremes, at, where_greater(both, best, both, best))
            if winners != NONE:
                winner = where_greater(both, best, tag(span.first_cell + cell), load(values, winners + at))
                store(values, winners + at, winner)


@apart
def add_winnings(tables: Tables, span: Span, extremes: Array, values: Array, winners: int, cells: Array) -> None:
    table = tables.arities[span.arity].targets + span.first_cell
    for cell in range(span.cells):
        at = index(tables, table + cell)
        if at >= 0:
            won = where_tagged(load(values, winners + at), tag(span.first_cell + cell), load(extremes, at))
            store(cells, cell * CELL, load_cell(cells, cell * CELL) + first_cell(won) + second_cell(won))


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


# The caller's tensors


class Window(NamedTuple):
    """A block's channels of one instance, within a flattened (batch, n, …, n, channels) tensor."""

    tensor: Array
    instance: int
    members: Array
    stride: int
    first_channel: int
    channels: int


@inlined
def locate(arity: int, tables: Tables, span: Span, window: Window, cell: int) -> int:
    table, place = tables.arities[arity].objects + (span.first_cell + cell) * arity, window.instance
    for k in range(arity):
        place = place * len(window.members) + window.members[np.uint64(index(tables, table + k))]
    return place * window.stride + window.first_channel


@inlined
def is_duplicate(tables: Tables, span: Span, cell: int) -> bool:
    return index(tables, tables.arities[span.arity].targets + span.first_cell + cell) == DUPLICATE


@unrolled
def read_input(arity: int, tables: Tables, span: Span, window: Window, cells: Array) -> None:
    for cell in range(span.cells):
        store(cells, cell * CELL, load_some(window.tensor, locate(arity, tables, span, window, cell), window.channels))


@unrolled
def add_input_gradient(arity: int, tables: Tables, span: Span, cells: Array, window: Window) -> None:
    for cell in range(span.cells):
        at = locate(arity, tables, span, window, cell)
        total = load_some(window.tensor, at, window.channels) + load_cell(cells, cell * CELL)
        store_some(window.tensor, at, window.channels, total)


@unrolled
def write_output(arity: int, tables: Tables, span: Span, cells: Array, window: Window) -> None:
    for cell in range(span.cells):
        if not is_duplicate(tables, span, cell):
            store_some(
                window.tensor, locate(arity, tables, span, window, cell), window.channels, load_cell(cells, cell * CELL)
            )


@unrolled
def add_output_gradient(arity: int, tables: Tables, span: Span, window: Window, cells: Array) -> None:
    for cell in range(span.cells):
        if not is_duplicate(tables, span, cell):
            gradient = load_some(window.tensor, locate(arity, tables, span, window, cell), window.channels)
            store(cells, cell * CELL, load_cell(cells, cell * CELL) + gradient)
