"""The forward and backward passes of a whole machine.

They take one instance at a time through every block, so that its values stay in the cache, and they leave its padding
out from the start. They check nothing: `engine` sizes every array that they are given.
"""

from typing import NamedTuple

import numpy as np

from agents.nlm import passes, teams, windows
from agents.nlm.compiling import inlined, kernel
from agents.nlm.layout import CHUNK, Scratch, Tables
from agents.nlm.passes import MATRIX, Array, Record, span_of, whole
from agents.nlm.plan import NONE
from agents.nlm.teams import LEADER, SHARED, Counters
from agents.nlm.vectors import LANES, fill, load, store, tag
from agents.nlm.windows import Window


class Instance(NamedTuple):
    """One instance of a batch, as the blocks see it."""

    number: int
    objects: int
    counts: Array  # its cells of each arity
    values: Array
    inputs: tuple[Array, ...]  # the whole batch's tensors by arity; in the backward pass, their gradients
    outputs: tuple[Array, ...]


@inlined
def input_window(tables: Tables, block: Record, instance: Instance, scratch: Scratch) -> Window:
    tensor, stride = instance.inputs[block.arity], tables.arities[block.arity].inputs
    return windows.open_window(tables, scratch, block, tensor, instance.number, stride, block.input_channel)


@inlined
def output_window(tables: Tables, block: Record, instance: Instance, scratch: Scratch) -> Window:
    tensor, stride = instance.outputs[block.arity], tables.arities[block.arity].outputs
    return windows.open_window(tables, scratch, block, tensor, instance.number, stride, block.output_channel)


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
    tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch, team: tuple[Counters, int]
) -> None:
    """Compute a block's rows, or those that this member of a team claims, and reduce them into `scratch.extremes`."""
    counters, member = team
    shared, cells, values, winners = counters[LEADER, SHARED], scratch.cells, instance.values, NONE
    if block.maxima != NONE:
        below, winners = whole(tables, block.arity - 1, instance.counts), tables.starts[block.winners]
        passes.clear_extremes(below, instance.objects, scratch.extremes)
        for cell in range(below.cells if winners != NONE else 0):
            store(values, winners + cell * LANES, tag(NONE))

    chunks, finished = (whole(tables, block.arity, instance.counts).rows + CHUNK - 1) // CHUNK, 0
    for turn in range(chunks):
        chunk = teams.claim(counters, member, chunks) if shared else turn
        if chunk == NONE:
            break
        finished += 1
        span = span_of(tables, block.arity, instance.counts, chunk * CHUNK, CHUNK)
        if block.product == NONE:
            windows.read_input(span, input_window(tables, block, instance, scratch), cells)
        else:
            passes.multiply(tables, tables.products[block.product], span, values, matrices, cells)
            if block.expansions != NONE:
                passes.add_faces(tables, span, scratch.faces, cells)
            passes.activate(span, cells)
        if winners != NONE:
            passes.reduce(tables, span, cells, (scratch.extremes, values[winners:]))
        elif block.maxima != NONE:
            passes.reduce(tables, span, cells, (scratch.extremes, None))
        if block.output_channel != NONE:
            windows.write_output(span, cells, output_window(tables, block, instance, scratch))
        if tables.starts[block.plane] != NONE:
            passes.keep(tables, span, cells, values, block.plane)
    if shared:
        teams.part(counters, member, finished, chunks)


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
    board: Array,
    member: int,
    extremes: Array,
) -> None:
    """Run a range of instances. `values` has a row for each, or one for them all.

    A board on which any block is shared serves one instance. `extremes` then has each member's `scratch.extremes`.
    """
    for number in range(*instances):
        objects = windows.seat_members(tables, present, number, scratch)
        instance = Instance(number, objects, tables.counts[objects], values[number % len(values)], inputs, outputs)
        for step in range(len(tables.blocks)):
            block, counters = tables.blocks[step], board[step]
            if not teams.takes_part(board, step, member):
                continue
            if block.expansions != NONE:  # each for itself, which is quicker than fetching it from another core
                expand(tables, block, instance, matrices, scratch)
            infer(tables, block, instance, matrices, scratch, (counters, member))
            if member == LEADER and block.maxima != NONE:
                if counters[LEADER, SHARED]:
                    teams.pool_extremes(counters, extremes, instance.counts[block.arity - 1])
                keep_reductions(tables, block, instance, scratch)
        if member == LEADER and not windows.has_finite_inputs(tables, scratch, instance.counts, inputs, number):
            windows.write_nans(tables, scratch, outputs, number)  # a vector maximum may have dropped them


@inlined
def differentiate(
    tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch, gradients: Array, sums: Array
) -> None:
    """Pull a block's gradient from its readers, put its products' in `gradients` and add their matrices' to `sums`."""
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
            windows.add_output_gradient(span, output_window(tables, block, instance, scratch), cells)
        if block.maxima != NONE:
            passes.add_winnings(tables, span, (scratch.extremes, values[tables.starts[block.winners] :]), cells)
        if block.product == NONE:
            windows.add_input_gradient(span, cells, input_window(tables, block, instance, scratch))
            continue
        product = tables.products[block.product]
        total = passes.deactivate(tables, span, values, block.plane, cells, gradients, product.gradient)
        store(sums, product.bias * MATRIX, load(sums, product.bias * MATRIX) + total)
        if expansions:
            passes.add_to_faces(tables, span, cells, faces)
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
    """From the gradients in `outputs`, add to those in `inputs` that are not empty, and set the matrices' `sums`."""
    sums[:] = np.float32(0)
    for number in range(*instances):
        objects = windows.seat_members(tables, present, number, scratch)
        instance = Instance(number, objects, tables.counts[objects], values[number], inputs, outputs)
        for step in range(len(tables.blocks) - 1, -1, -1):
            block = tables.blocks[step]
            if block.product != NONE or len(inputs[block.arity]):
                differentiate(tables, block, instance, matrices, scratch, gradients, sums)
