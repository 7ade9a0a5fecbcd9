"""The forward and backward passes of a whole machine.

They take one instance at a time through every block, so that its values stay in the cache, and they leave its padding
out from the start. They check nothing: `engine` sizes every array that they are given.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from agents.nlm import passes
from agents.nlm.layout import CHUNK, Scratch, Tables
from agents.nlm.passes import OPTIONS, Array, Record, Window, inlined, span_of, whole
from agents.nlm.plan import NONE
from agents.nlm.vectors import LANES, fill, store, tag

kernel = njit(cache=True, nogil=True, **OPTIONS)

# The stages of a block. Only the middle one is long, and threads can share it.
OPEN, ROWS, CLOSE, STAGES = range(4)


class Instance(NamedTuple):
    """One instance of a batch, as the blocks see it."""

    number: int
    objects: int
    counts: Array  # its cells of each arity
    values: Array
    inputs: tuple[Array, ...]  # the whole batch's tensors by arity; in the backward pass, their gradients
    outputs: tuple[Array, ...]


@inlined
def list_members(present: Array, number: int, members: Array) -> int:
    count = 0
    for i in range(len(members)):
        if len(present) == 0 or present[number, i]:
            members[count] = i
            count += 1
    return count


@inlined
def input_window(tables: Tables, block: Record, instance: Instance, members: Array) -> Window:
    stride = tables.arities[block.arity].inputs
    return Window(instance.inputs[block.arity], instance.number, members, stride, block.input_channel, block.channels)


@inlined
def output_window(tables: Tables, block: Record, instance: Instance, members: Array) -> Window:
    stride = tables.arities[block.arity].outputs
    return Window(instance.outputs[block.arity], instance.number, members, stride, block.output_channel, block.channels)


@inlined
def expand(tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch) -> None:
    """Apply the weights before expanding, while there are n times fewer tuples."""
    below = whole(tables, block.arity - 1, instance.counts)
    for k in range(block.arity):
        passes.multiply(
            tables, tables.products[block.expansions + k], below, instance.values, matrices, scratch.faces[k]
        )


@inlined
def infer(
    tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch, part: int, parts: int
) -> None:
    """Compute one part of a block's rows, and reduce them into `scratch.extremes`."""
    cells, values, winners = scratch.cells, instance.values, NONE
    if block.maxima != NONE:
        below, winners = whole(tables, block.arity - 1, instance.counts), tables.starts[block.winners]
        passes.clear_extremes(below, instance.objects, scratch.extremes)
        for cell in range(below.cells if winners != NONE else 0):
            store(values, winners + cell * LANES, tag(NONE))

    chunks = (whole(tables, block.arity, instance.counts).rows + CHUNK - 1) // CHUNK
    for chunk in range(chunks * part // parts, chunks * (part + 1) // parts):
        span = span_of(tables, block.arity, instance.counts, chunk * CHUNK, CHUNK)
        if block.product == NONE:
            passes.read_input(tables, span, input_window(tables, block, instance, scratch.members), cells)
        else:
            passes.multiply(tables, tables.products[block.product], span, values, matrices, cells)
            if block.expansions != NONE:
                passes.add_faces(tables, span, scratch.faces, cells)
            passes.activate(span, cells)
        if block.maxima != NONE:
            passes.reduce(tables, span, cells, scratch.extremes, values, winners)
        if block.output_channel != NONE:
            passes.write_output(tables, span, cells, output_window(tables, block, instance, scratch.members))
        if tables.starts[block.plane] != NONE:
            passes.keep(tables, span, cells, values, block.plane)


@inlined
def keep_reductions(tables: Tables, block: Record, instance: Instance, scratch: Scratch) -> None:
    below = whole(tables, block.arity - 1, instance.counts)
    for half in range(2):
        passes.split_extremes(below, scratch.extremes, half, scratch.faces[0])
        passes.keep(tables, below, scratch.faces[0], instance.values, block.minima if half else block.maxima)


@kernel
def forward(
    tables: Tables,
    scratch: Scratch,
    matrices: Array,
    values: Array,
    inputs: tuple[Array, ...],
    outputs: tuple[Array, ...],
    present: Array,
    instances: tuple[int, int],
    stages: tuple[int, int],
    share: tuple[int, int],
) -> None:
    """Run a range of instances through a range of stages. `values` has a row for each instance, or one for them all."""
    for number in range(*instances):
        objects = list_members(present, number, scratch.members)
        instance = Instance(number, objects, tables.counts[objects], values[number % len(values)], inputs, outputs)
        for step in range(*stages):
            block, stage = tables.blocks[step // STAGES], step % STAGES
            if stage == OPEN and block.expansions != NONE:
                expand(tables, block, instance, matrices, scratch)
            elif stage == ROWS:
                infer(tables, block, instance, matrices, scratch, share[0], share[1])
            elif stage == CLOSE and block.maxima != NONE:
                keep_reductions(tables, block, instance, scratch)


@inlined
def differentiate(
    tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch, gradients: Array, sums: Array
) -> None:
    """Gather a block's gradient from its readers, leave its products' in `gradients`, and add their matrices' to `sums`."""
    cells, values, faces = scratch.cells, instance.values, scratch.faces
    below = whole(tables, max(block.arity - 1, 0), instance.counts)
    expansions = block.arity if block.expansions != NONE else 0
    for half in range(2 if block.maxima != NONE else 0):
        passes.multiply(tables, tables.products[block.pull + 1 + half], below, gradients, matrices, faces[0])
        passes.join_extremes(below, faces[0], half, scratch.extremes)
    for k in range(expansions):
        for vector in range(below.rows * below.planes):
            store(faces[k], vector * LANES, fill(0.0))

    for row in range(0, whole(tables, block.arity, instance.counts).rows, CHUNK):
        span = span_of(tables, block.arity, instance.counts, row, CHUNK)
        passes.multiply(tables, tables.products[block.pull], span, gradients, matrices, cells)
        if block.output_channel != NONE:
            passes.add_output_gradient(tables, span, output_window(tables, block, instance, scratch.members), cells)
        if block.maxima != NONE:
            passes.add_winnings(tables, span, scratch.extremes, values, tables.starts[block.winners], cells)
        if block.product == NONE:
            passes.add_input_gradient(tables, span, cells, input_window(tables, block, instance, scratch.members))
            continue
        passes.scale_by_slopes(tables, span, values, block.plane, cells)
        if expansions:
            passes.add_to_faces(tables, span, cells, faces)
        product = tables.products[block.product]
        passes.keep(tables, span, cells, gradients, product.gradient)
        passes.add_matrix_gradients(tables, product, span, values, gradients, sums)

    for k in range(expansions):
        product = tables.products[block.expansions + k]
        passes.keep(tables, below, faces[k], gradients, product.gradient)
        passes.add_matrix_gradients(tables, product, below, values, gradients, sums)


@kernel
def backward(
    tables: Tables,
    scratch: Scratch,
    matrices: Array,
    values: Array,
    inputs: tuple[Array, ...],
    outputs: tuple[Array, ...],
    present: Array,
    instances: tuple[int, int],
    gradients: Array,
    sums: Array,
) -> None:
    """From the gradients in `outputs`, add to those of the `inputs` that are not empty, and set the matrices' `sums`."""
    sums[:] = np.float32(0)
    for number in range(*instances):
        objects = list_members(present, number, scratch.members)
        instance = Instance(number, objects, tables.counts[objects], values[number], inputs, outputs)
        for step in range(len(tables.blocks) - 1, -1, -1):
            block = tables.blocks[step]
            if block.product != NONE or len(inputs[block.arity]):
                differentiate(tables, block, instance, matrices, scratch, gradients, sums)
