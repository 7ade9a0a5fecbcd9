"""The passes between the kernels' cells and the caller's (batch, n, …, n, channels) tensors."""

from typing import NamedTuple

import numpy as np

from agents.nlm.compiling import inlined
from agents.nlm.layout import Scratch, Tables
from agents.nlm.passes import Array, Floats, Record, Span, add_to_cell, index
from agents.nlm.plan import NONE
from agents.nlm.vectors import CELL, load_cell, load_some, store, store_some


class View(NamedTuple):
    """A block's channels of one instance, within a flattened tensor."""

    tensor: Array
    offsets: Array
    start: int
    stride: int
    channels: int


@inlined
def locate_objects(tables: Tables, present: Array, number: int, scratch: Scratch) -> int:
    """Count an instance's objects and set `scratch.offsets` for them. Those of the last instance mostly serve again."""
    unpadded, count, moved = scratch.unpadded, 0, False
    for i in range(len(unpadded)):
        if len(present) == 0 or present[number, i]:
            moved |= unpadded[count] != i
            unpadded[count] = i
            count += 1
    if moved:
        unpadded[count:] = NONE
        for arity in range(len(tables.arities)):
            record = tables.arities[arity]
            for cell in range(tables.counts[count, arity] if record.inputs or record.outputs else 0):
                entry, offset = record.objects + cell * (arity + 1), 0
                for k in range(arity):
                    offset = offset * len(unpadded) + unpadded[index(tables, entry + k)]
                scratch.offsets[record.offsets + cell] = ~offset if index(tables, entry + arity) else offset
    return count


@inlined
def open_view(
    tables: Tables, scratch: Scratch, block: Record, tensor: Array, number: int, stride: int, channel: int
) -> View:
    start = number * len(scratch.unpadded) ** block.arity * stride + channel
    return View(tensor, scratch.offsets[tables.arities[block.arity].offsets :], start, stride, block.channels)


@inlined
def read(view: View, offset: int) -> Floats:
    return load_some(view.tensor, view.start + offset * view.stride, view.channels)


@inlined
def write(view: View, offset: int, cell: Floats) -> None:
    if view.channels == CELL:  # a masked store is slow without AVX-512
        store(view.tensor, view.start + offset * view.stride, cell)
    else:
        store_some(view.tensor, view.start + offset * view.stride, view.channels, cell)


@inlined
def read_input(span: Span, view: View, cells: Array) -> None:
    for cell in range(span.cells):
        offset = view.offsets[np.uint64(span.first_cell + cell)]
        store(cells, cell * CELL, read(view, max(offset, ~offset)))


@inlined
def add_input_gradient(span: Span, cells: Array, view: View) -> None:
    for cell in range(span.cells):
        signed = view.offsets[np.uint64(span.first_cell + cell)]
        offset = max(signed, ~signed)
        write(view, offset, read(view, offset) + load_cell(cells, cell * CELL))


@inlined
def write_output(span: Span, cells: Array, view: View) -> None:
    for cell in range(span.cells):
        offset = view.offsets[np.uint64(span.first_cell + cell)]
        if offset >= 0:
            write(view, offset, load_cell(cells, cell * CELL))


@inlined
def add_output_gradient(span: Span, view: View, cells: Array) -> None:
    for cell in range(span.cells):
        offset = view.offsets[np.uint64(span.first_cell + cell)]
        if offset >= 0:
            add_to_cell(cells, cell * CELL, read(view, offset))


@inlined
def all_finite(floats: Array) -> bool:
    finite = True
    for i in range(len(floats)):
        finite &= abs(floats[i]) < np.float32(np.inf)
    return finite


@inlined
def has_finite_inputs(tables: Tables, scratch: Scratch, counts: Array, inputs: tuple[Array, ...], number: int) -> bool:
    """Padding may hold anything. It is slower to leave out, so that is done only if the quick test fails."""
    for arity in range(len(tables.arities)):
        channels, offsets = tables.arities[arity].inputs, scratch.offsets[tables.arities[arity].offsets :]
        size = len(scratch.unpadded) ** arity * channels
        facts = inputs[arity][number * size : (number + 1) * size]
        for offset in offsets[: 0 if all_finite(facts) else counts[arity]]:
            if offset >= 0 and not all_finite(facts[offset * channels : (offset + 1) * channels]):
                return False
    return True


@inlined
def write_nans(tables: Tables, scratch: Scratch, outputs: tuple[Array, ...], number: int) -> None:
    for arity in range(len(tables.arities)):
        size = len(scratch.unpadded) ** arity * tables.arities[arity].outputs
        outputs[arity][number * size : (number + 1) * size] = np.float32(np.nan)
