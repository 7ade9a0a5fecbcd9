"""The passes between the kernels' cells and the caller's (batch, n, …, n, channels) tensors."""

from typing import NamedTuple

import numpy as np

from agents.nlm.compiling import inlined
from agents.nlm.layout import Scratch, Tables
from agents.nlm.passes import Array, Floats, Record, Span, add_to_cell, index
from agents.nlm.plan import NONE
from agents.nlm.vectors import CELL, load_cell, load_some, store, store_some


class Window(NamedTuple):
    """A block's channels of one instance, within a flattened tensor."""

    tensor: Array
    places: Array
    start: int
    stride: int
    channels: int


@inlined
def seat_members(tables: Tables, present: Array, number: int, scratch: Scratch) -> int:
    """Count an instance's objects and set `scratch.places` for them. Those of the last instance mostly serve again."""
    members, count, moved = scratch.members, 0, False
    for i in range(len(members)):
        if len(present) == 0 or present[number, i]:
            moved |= members[count] != i
            members[count] = i
            count += 1
    if moved:
        members[count:] = NONE
        for arity in range(len(tables.arities)):
            record = tables.arities[arity]
            for cell in range(tables.counts[count, arity] if record.inputs or record.outputs else 0):
                entry, place = record.objects + cell * (arity + 1), 0
                for k in range(arity):
                    place = place * len(members) + members[index(tables, entry + k)]
                scratch.places[record.places + cell] = ~place if index(tables, entry + arity) else place
    return count


@inlined
def open_window(
    tables: Tables, scratch: Scratch, block: Record, tensor: Array, number: int, stride: int, channel: int
) -> Window:
    start = number * len(scratch.members) ** block.arity * stride + channel
    return Window(tensor, scratch.places[tables.arities[block.arity].places :], start, stride, block.channels)


@inlined
def read(window: Window, place: int) -> Floats:
    return load_some(window.tensor, window.start + place * window.stride, window.channels)


@inlined
def write(window: Window, place: int, cell: Floats) -> None:
    if window.channels == CELL:  # a masked store is slow without AVX-512
        store(window.tensor, window.start + place * window.stride, cell)
    else:
        store_some(window.tensor, window.start + place * window.stride, window.channels, cell)


@inlined
def read_input(span: Span, window: Window, cells: Array) -> None:
    for cell in range(span.cells):
        place = window.places[np.uint64(span.first_cell + cell)]
        store(cells, cell * CELL, read(window, max(place, ~place)))


@inlined
def add_input_gradient(span: Span, cells: Array, window: Window) -> None:
    for cell in range(span.cells):
        signed = window.places[np.uint64(span.first_cell + cell)]
        place = max(signed, ~signed)
        write(window, place, read(window, place) + load_cell(cells, cell * CELL))


@inlined
def write_output(span: Span, cells: Array, window: Window) -> None:
    for cell in range(span.cells):
        place = window.places[np.uint64(span.first_cell + cell)]
        if place >= 0:
            write(window, place, load_cell(cells, cell * CELL))


@inlined
def add_output_gradient(span: Span, window: Window, cells: Array) -> None:
    for cell in range(span.cells):
        place = window.places[np.uint64(span.first_cell + cell)]
        if place >= 0:
            add_to_cell(cells, cell * CELL, read(window, place))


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
        channels, places = tables.arities[arity].inputs, scratch.places[tables.arities[arity].places :]
        size = len(scratch.members) ** arity * channels
        facts = inputs[arity][number * size : (number + 1) * size]
        for place in places[: 0 if all_finite(facts) else counts[arity]]:
            if place >= 0 and not all_finite(facts[place * channels : (place + 1) * channels]):
                return False
    return True


@inlined
def write_nans(tables: Tables, scratch: Scratch, outputs: tuple[Array, ...], number: int) -> None:
    for arity in range(len(tables.arities)):
        size = len(scratch.members) ** arity * tables.arities[arity].outputs
        outputs[arity][number * size : (number + 1) * size] = np.float32(np.nan)
