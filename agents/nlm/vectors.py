"""Explicit float32 vectors for numba.

They are LLVM's portable vectors, which it splits to fit whatever registers the processor has. A *cell* is the 8
channels of one tuple; a full vector is two cells. Arrays are flat and indexed in floats, with no bounds check.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

CELL = 8
LANES = 2 * CELL
# As many sums as stay in registers: two vectors for each row of a product, or one for each channel of a matrix.
# A vector fills one of AVX-512's 32 registers, but two of AVX2's 16.
ROW_TILE, CHANNEL_TILE = (8, 8) if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else (2, 4)

FLOAT, INT = ir.FloatType(), ir.IntType(32)
type Builder = ir.IRBuilder
type Value = Any


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.lanes))


HALF, FULL = Vector(CELL), Vector(LANES)


def primitive(returns: Any = None) -> Callable[[Callable[..., Value]], Any]:
    """Make `emit(builder, *arguments)` callable from a kernel. It returns the type `returns`, or its last argument's.

    An array arrives as the address of its first float, a whole number as 64 bits, and any other number as a float32.
    """

    def convert(context: Any, builder: Builder, kind: Any, value: Value) -> Value:
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Number):
            return context.cast(builder, value, kind, types.int64 if isinstance(kind, types.Integer) else types.float32)
        return value

    def decorate(emit: Callable[..., Value]) -> Any:
        def typer(typing: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Builder, signature: Any, packed: Any) -> Value:
                values = cgutils.unpack_tuple(builder, packed[0])
                return emit(builder, *(convert(context, builder, *both) for both in zip(kinds, values, strict=True)))

            return (kinds[-1] if returns is None else returns)(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typer)

    return decorate


def address(builder: Builder, array: Value, at: Value, pointee: Any) -> Value:
    return builder.bitcast(builder.gep(array, [at]), pointee.as_pointer())


def _constant(element: Any, values: Sequence[float]) -> Value:
    return ir.Constant(ir.VectorType(element, len(values)), list(values))


def _shuffle(builder: Builder, a: Value, b: Value, lanes: Sequence[int]) -> Value:
    return builder.shuffle_vector(a, b, _constant(INT, lanes))


def splat(builder: Builder, scalar: Value, lanes: int) -> Value:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, INT(0))
    return _shuffle(builder, single, single, [0] * lanes)


def _bits(builder: Builder, vector: Value) -> Value:
    return builder.bitcast(vector, ir.VectorType(INT, vector.type.count))


def call(builder: Builder, name: str, returns: Any, arguments: list[Value], flags: Sequence[str] = ()) -> Value:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=flags)


def _first_lanes(builder: Builder, count: Value) -> Value:
    return builder.icmp_signed("<", _constant(INT, range(CELL)), splat(builder, builder.trunc(count, INT), CELL))


# Memory


@primitive(FULL)
def load(builder: Builder, array: Value, at: Value) -> Value:
    return builder.load(address(builder, array, at, ir.VectorType(FLOAT, LANES)), align=4)


@primitive(HALF)
def load_cell(builder: Builder, array: Value, at: Value) -> Value:
    return builder.load(address(builder, array, at, ir.VectorType(FLOAT, CELL)), align=4)


@primitive(HALF)
def load_some(builder: Builder, array: Value, at: Value, count: Value) -> Value:
    """A cell of `count` floats, then zeros. The memory past them is not touched."""
    cell = ir.VectorType(FLOAT, CELL)
    place = address(builder, array, at, cell)
    return call(builder, "llvm.masked.load.v8f32.p0", cell, [place, INT(4), _first_lanes(builder, count), cell(None)])


@primitive()
def store(builder: Builder, array: Value, at: Value, vector: Value) -> Value:
    builder.store(vector, address(builder, array, at, vector.type), align=4)
    return vector


@primitive()
def store_some(builder: Builder, array: Value, at: Value, count: Value, cell: Value) -> Value:
    place = address(builder, array, at, cell.type)
    call(builder, "llvm.masked.store.v8f32.p0", ir.VoidType(), [cell, place, INT(4), _first_lanes(builder, count)])
    return cell


@primitive(types.none)
def prefetch(builder: Builder, array: Value, at: Value) -> Value:
    """Start to bring a cache line in. The address need not exist."""
    place = address(builder, array, at, ir.IntType(8))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), [place, INT(0), INT(3), INT(1)])
    return place.type(None)


# Making vectors and taking them apart


@primitive(FULL)
def fill(builder: Builder, value: Value) -> Value:
    return splat(builder, value, LANES)


@primitive(FULL)
def tag(builder: Builder, number: Value) -> Value:
    """A whole number in the bits of every lane, for `where_tagged`."""
    return splat(builder, builder.bitcast(builder.trunc(number, INT), FLOAT), LANES)


@primitive(FULL)
def join(builder: Builder, first: Value, second: Value) -> Value:
    return _shuffle(builder, first, second, range(LANES))


@primitive(HALF)
def first_cell(builder: Builder, vector: Value) -> Value:
    return _shuffle(builder, vector, vector, range(CELL))


@primitive(HALF)
def second_cell(builder: Builder, vector: Value) -> Value:
    return _shuffle(builder, vector, vector, range(CELL, LANES))


def _butterfly(builder: Builder, x: Value, firsts: list[int], seconds: list[int], signs: list[float]) -> Value:
    signed = builder.fmul(_shuffle(builder, x, x, seconds), _constant(FLOAT, signs), flags=["contract"])
    return builder.fadd(_shuffle(builder, x, x, firsts), signed, flags=["contract"])


@primitive()
def mix(builder: Builder, cells: Value) -> Value:
    """From two cells a and b to the pairs (a₀ + b₀, a₀ − b₀), (a₁ + b₁, a₁ − b₁), …"""
    channels = [lane // 2 for lane in range(LANES)]
    return _butterfly(builder, cells, channels, [CELL + c for c in channels], [1.0, -1.0] * CELL)


@primitive()
def unmix(builder: Builder, pairs: Value) -> Value:
    """The transpose of `mix`, and twice its inverse."""
    sums = list(range(0, LANES, 2)) * 2
    return _butterfly(builder, pairs, sums, [s + 1 for s in sums], [1.0] * CELL + [-1.0] * CELL)


@primitive()
def alternate(builder: Builder, a: Value, b: Value) -> Value:
    """The pairs a₀, b₁, a₂, b₃, …"""
    return _shuffle(builder, a, b, [lane + LANES * (lane // 2 % 2) for lane in range(LANES)])


@primitive()
def swap(builder: Builder, a: Value) -> Value:
    """The pairs a₁, a₀, a₃, a₂, …"""
    return _shuffle(builder, a, a, [lane ^ 2 for lane in range(LANES)])


# Arithmetic


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    emit = primitive()(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(operation)(lambda a, b: (lambda a, b: emit(a, b)) if isinstance(a, Vector) and a == b else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@primitive()
def multiply_add(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    """a·b + c in one instruction, which the compiler would not choose where a·b is used twice."""
    return call(builder, f"llvm.fmuladd.v{a.type.count}f32", a.type, [a, b, c])


@primitive()
def maximum(builder: Builder, a: Value, b: Value) -> Value:
    """One instruction, which may give anything for a NaN."""
    return call(builder, f"llvm.maxnum.v{a.type.count}f32", a.type, [a, b], ["nnan"])


@primitive()
def where_greater(builder: Builder, a: Value, b: Value, then: Value, otherwise: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@primitive()
def where_tagged(builder: Builder, tags: Value, wanted: Value, then: Value) -> Value:
    """`then` in the lanes that have the wanted tag, and 0 in the others."""
    return builder.select(
        builder.icmp_signed("==", _bits(builder, tags), _bits(builder, wanted)), then, then.type(None)
    )


@primitive()
def as_exponent(builder: Builder, x: Value) -> Value:
    """The floats whose exponent fields are the lowest bits of x."""
    return builder.bitcast(builder.shl(_bits(builder, x), _constant(INT, [23] * x.type.count)), x.type)


# Tiles


def _tile_of(size: int) -> Any:
    return primitive(types.UniTuple(FULL, size))(lambda builder, vector: cgutils.pack_array(builder, [vector] * size))


def _add_products(floats: int) -> Any:
    @primitive()
    def add(builder: Builder, array: Value, at: Value, step: Value, vector: Value, tile: Value) -> Value:
        """Add to tile[i] the product of `vector` and the few floats at array[at + i·step], repeated along it."""
        sums, kind = [], ir.VectorType(ir.DoubleType(), floats // 2)
        for i, total in enumerate(cgutils.unpack_tuple(builder, tile)):
            few = builder.load(address(builder, array, builder.add(at, builder.mul(step, step.type(i))), kind), align=4)
            repeated = builder.bitcast(_shuffle(builder, few, few, [k % kind.count for k in range(CELL)]), vector.type)
            sums.append(builder.fadd(total, builder.fmul(repeated, vector, flags=["contract"]), flags=["contract"]))
        return cgutils.pack_array(builder, sums)

    return add


row_tile, channel_tile = _tile_of(ROW_TILE), _tile_of(CHANNEL_TILE)
add_times_one_pair, add_times_two_pairs = _add_products(2), _add_products(4)
