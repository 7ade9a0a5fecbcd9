"""Vectors with one rule chain in each lane: the last axis of every float array in the kernels."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from agents.nlm.vectors import FLOAT, FULL, INT, LANES, Builder, Value, fill, load, primitive, store
from frgr_gym.support.compiled import lean_kernel

Vector = Any

_WORDS = ir.VectorType(INT, LANES)
_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))


@lean_kernel
def get(rows: np.ndarray, row: int) -> Vector:
    return load(rows, row * LANES)


@lean_kernel
def put(rows: np.ndarray, row: int, vector: Vector) -> None:
    store(rows, row * LANES, vector)


@lean_kernel
def add(rows: np.ndarray, row: int, vector: Vector) -> None:
    put(rows, row, get(rows, row) + vector)


@primitive(types.float32)
def total(builder: Builder, vector: Value) -> Value:
    """The sum of the lanes."""
    kind = ir.FunctionType(FLOAT, [FLOAT, vector.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
    return builder.call(function, [FLOAT(-0.0), vector], fastmath=["reassoc"])


def _exponent_bits(builder: Builder, x: Value) -> Value:
    return builder.ashr(builder.sub(builder.bitcast(x, _WORDS), _WORDS([_ROOT_HALF] * LANES)), _WORDS([23] * LANES))


@primitive(FULL)
def _exponent(builder: Builder, x: Value) -> Value:
    """The e of x = m·2^e, where m lies between √½ and √2."""
    return builder.sitofp(_exponent_bits(builder, x), x.type)


@primitive(FULL)
def _mantissa(builder: Builder, x: Value) -> Value:
    """The m of `_exponent`."""
    shift = builder.shl(_exponent_bits(builder, x), _WORDS([23] * LANES))
    return builder.bitcast(builder.sub(builder.bitcast(x, _WORDS), shift), x.type)


@lean_kernel
def log(x: Vector) -> Vector:
    """Of positive numbers, by the series of 2·atanh((m − 1) / (m + 1))."""
    mantissa = _mantissa(x)
    z = (mantissa - fill(1.0)) / (mantissa + fill(1.0))
    square = z * z
    series = fill(2.0) + square * (fill(2 / 3) + square * (fill(2 / 5) + square * fill(2 / 7)))
    return _exponent(x) * fill(math.log(2)) + z * series
