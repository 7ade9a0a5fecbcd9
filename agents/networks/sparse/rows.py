"""Numba primitives on rows of WIDTH floats, and on the square matrices that map one row to another."""

from llvmlite import ir
from numba import types

from agents.networks.sparse.layout import WIDTH
from agents.nlm import vectors
from agents.nlm.compiling import inlined
from agents.nlm.vectors import FLOAT, INT, Builder, Value, Vector, primitive

ROW, FLOATS = Vector(WIDTH), ir.VectorType(FLOAT, WIDTH)
CHAINS = max(2, vectors.ROW_TILE // 2)  # independent sums, which hide the latency of a multiply-add


def _row(builder: Builder, array: Value, row: Value, offset: int = 0) -> Value:
    start = builder.add(builder.mul(row, row.type(WIDTH)), row.type(offset * WIDTH))
    return vectors.address(builder, array, start, FLOATS)


def _element(builder: Builder, array: Value, row: Value, k: int) -> Value:
    scalar = builder.load(builder.gep(array, [builder.add(builder.mul(row, row.type(WIDTH)), row.type(k))]))
    return vectors.splat(builder, scalar, WIDTH)


def _multiply_add(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    return vectors.call(builder, f"llvm.fmuladd.v{WIDTH}f32", FLOATS, [a, b, c])


@primitive(ROW)
def load(builder: Builder, array: Value, row: Value) -> Value:
    return builder.load(_row(builder, array, row), align=4)


@primitive()
def store(builder: Builder, array: Value, row: Value, values: Value) -> Value:
    builder.store(values, _row(builder, array, row), align=4)
    return values


@primitive(ROW)
def fill(builder: Builder, value: Value) -> Value:
    return vectors.splat(builder, value, WIDTH)


@primitive()
def square_root(builder: Builder, values: Value) -> Value:
    return vectors.call(builder, f"llvm.sqrt.v{WIDTH}f32", FLOATS, [values])


@primitive(types.float32)
def total(builder: Builder, values: Value) -> Value:
    return vectors.call(builder, f"llvm.vector.reduce.fadd.v{WIDTH}f32", FLOAT, [FLOAT(0), values], ["reassoc"])


@primitive(types.boolean)
def differ(builder: Builder, a: Value, b: Value) -> Value:
    return builder.icmp_unsigned("!=", builder.bitcast(builder.fcmp_unordered("!=", a, b), INT), INT(0))


@primitive()
def add_product(builder: Builder, rows: Value, row: Value, matrices: Value, matrix: Value, start: Value) -> Value:
    """start + rows[row] @ matrices[matrix]"""
    first = builder.mul(matrix, matrix.type(WIDTH))
    sums = [start, *[FLOATS(None)] * (CHAINS - 1)]
    for k in range(WIDTH):
        weights = builder.load(_row(builder, matrices, first, k), align=4)
        sums[k % CHAINS] = _multiply_add(builder, _element(builder, rows, row, k), weights, sums[k % CHAINS])
    while len(sums) > 1:
        sums = [builder.fadd(a, b) for a, b in zip(sums[::2], sums[1::2], strict=True)]
    return sums[0]


@primitive()
def add_outer(builder: Builder, matrices: Value, matrix: Value, rows: Value, row: Value, values: Value) -> Value:
    """matrices[matrix] += outer(rows[row], values)"""
    first = builder.mul(matrix, matrix.type(WIDTH))
    for k in range(WIDTH):
        place = _row(builder, matrices, first, k)
        added = _multiply_add(builder, _element(builder, rows, row, k), values, builder.load(place, align=4))
        builder.store(added, place, align=4)
    return values


@inlined
def add(array: Value, row: int, values: Value) -> None:
    store(array, row, load(array, row) + values)


@inlined
def replace(array: Value, row: int, values: Value) -> bool:
    """Store the values, and say whether they are new."""
    changed = differ(load(array, row), values)
    store(array, row, values)
    return changed


@inlined
def squash(x: Value) -> Value:
    return x / square_root(fill(1.0) + x * x)


@inlined
def slope(squashed: Value) -> Value:
    """The derivative of `squash`, from its result."""
    rest = vectors.maximum(fill(1.0) - squashed * squashed, fill(0.0))
    return rest * square_root(rest)
