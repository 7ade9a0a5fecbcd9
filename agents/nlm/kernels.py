"""The forward and backward passes of a whole machine.

They take one instance at a time through every block, so that its values stay in the cache, and they leave its padding
out from the start. They check nothing: `engine` sizes every array that they are given.
"""

from typing import NamedTuple

import numpy as np

from agents.nlm import passes, stealing, views
from agents.nlm.compiling import inlined, kernel
from agents.nlm.layout import CHUNK, Scratch, Tables
from agents.nlm.passes import MATRIX, Array, Record, span_of, whole_span
from agents.nlm.plan import NONE
from agents.nlm.stealing import MAIN, SHARED, Counters
from agents.nlm.vectors import LANES, fill, store, tag
from agents.nlm.views import View


class Instance(NamedTuple):
    """One instance of a batch, as the blocks see it."""

    number: int
    objects: int
    counts: Array  # its cells of each arity
    values: Array
    inputs: tuple[Array, ...]  # the whole batch's tensors by arity; in the backward pass, their gradients
    outputs: tuple[Array, ...]


@inlined
def input_view(tables: Tables, block: Record, instance: Instance, scratch: Scratch) -> View:
    tensor, stride = instance.inputs[block.arity], tables.arities[block.arity].inputs
    return views.open_view(tables, scratch, block, tensor, instance.number, stride, block.input_channel)


@inlined
def output_view(tables: Tables, block: Record, instance: Instance, scratch: Scratch) -> View:
    tensor, stride = instance.outputs[block.arity], tables.arities[block.arity].outputs
    return views.open_view(tables, scratch, block, tensor, instance.number, stride, block.output_channel)


@inlined
def expand(tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch) -> None:
    """Apply the weights before expanding, while there are n times fewer tuples."""
    below = whole_span(tables, block.arity - 1, instance.counts)
    for k in range(block.arity):
        passes.multiply(
            tables, tables.products[block.expansions + k], below, instance.values, matrices, scratch.faces[k]
        )


@inlined
def forward_block(
    tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch, sharing: tuple[Counters, int]
) -> None:
    """Compute a block's rows, or those that this thread claims, and reduce them into `scratch.extremes`."""
    counters, thread = sharing
    shared, cells, values, argmax = counters[MAIN, SHARED], scratch.cells, instance.values, NONE
    if block.maxima != NONE:
        below, argmax = whole_span(tables, block.arity - 1, instance.counts), tables.starts[block.argmax]
        passes.clear_extremes(below, instance.objects, scratch.extremes)
        for cell in range(below.cells if argmax != NONE else 0):
            store(values, argmax + cell * LANES, tag(NONE))

    chunks, finished = (whole_span(tables, block.arity, instance.counts).rows + CHUNK - 1) // CHUNK, 0
    for turn in range(chunks):
        chunk = stealing.claim(counters, thread, chunks) if shared else turn
        if chunk == NONE:
            break
        finished += 1
        span = span_of(tables, block.arity, instance.counts, chunk * CHUNK, CHUNK)
        if block.product == NONE:
            views.read_input(span, input_view(tables, block, instance, scratch), cells)
        else:
            passes.multiply(tables, tables.products[block.product], span, values, matrices, cells)
            if block.expansions != NONE:
                passes.add_faces(tables, span, scratch.faces, cells)
            passes.activate(span, cells)
        if argmax != NONE:
            passes.reduce(tables, span, cells, (scratch.extremes, values[argmax:]))
        elif block.maxima != NONE:
            passes.reduce(tables, span, cells, (scratch.extremes, None))
        if block.output_channel != NONE:
            views.write_output(span, cells, output_view(tables, block, instance, scratch))
        if tables.starts[block.plane] != NONE:
            passes.store_planes(tables, span, cells, values, block.plane)
    if shared:
        stealing.finish_block(counters, thread, finished, chunks)


@inlined
def store_reductions(tables: Tables, block: Record, instance: Instance, scratch: Scratch) -> None:
    below = whole_span(tables, block.arity - 1, instance.counts)
    for half in range(2):
        passes.split_extremes(below, scratch.extremes, half, scratch.faces[0])
        passes.store_planes(tables, below, scratch.faces[0], instance.values, block.minima if half else block.maxima)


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
    progress: Array,
    thread: int,
    extremes: Array,
) -> None:
    """Run a range of instances. `values` has a row for each, or one for them all.

    If `progress` has a shared block, it serves one instance. `extremes` then has each thread's `scratch.extremes`.
    """
    for number in range(*instances):
        objects = views.locate_objects(tables, present, number, scratch)
        instance = Instance(number, objects, tables.counts[objects], values[number % len(values)], inputs, outputs)
        for step in range(len(tables.blocks)):
            block, counters = tables.blocks[step], progress[step]
            if not stealing.joins_block(progress, step, thread):
                continue
            if block.expansions != NONE:  # each for itself, which is quicker than fetching it from another core
                expand(tables, block, instance, matrices, scratch)
            forward_block(tables, block, instance, matrices, scratch, (counters, thread))
            if thread == MAIN and block.maxima != NONE:
                if counters[MAIN, SHARED]:
                    stealing.merge_extremes(counters, extremes, instance.counts[block.arity - 1])
                store_reductions(tables, block, instance, scratch)
        if thread == MAIN and not views.has_finite_inputs(tables, scratch, instance.counts, inputs, number):
            views.write_nans(tables, scratch, outputs, number)  # a vector maximum may have dropped them


@inlined
def backward_block(
    tables: Tables, block: Record, instance: Instance, matrices: Array, scratch: Scratch, gradients: Array, sums: Array
) -> None:
    """Gather a block's gradient from its readers, put its products' in `gradients`, add their matrices' to `sums`."""
    cells, values, faces = scratch.cells, instance.values, scratch.faces
    below = whole_span(tables, max(block.arity - 1, 0), instance.counts)
    expansions = block.arity if block.expansions != NONE else 0
    for half in range(2 if block.maxima != NONE else 0):
        passes.multiply(tables, tables.products[block.backward + 1 + half], below, gradients, matrices, faces[0])
        passes.join_extremes(below, faces[0], half, scratch.extremes)
    for k in range(expansions):
        for vector in range(below.rows * below.planes):
            store(faces[k], vector * LANES, fill(0.0))

    for row in range(0, whole_span(tables, block.arity, instance.counts).rows, CHUNK):
        span = span_of(tables, block.arity, instance.counts, row, CHUNK)
        passes.multiply(tables, tables.products[block.backward], span, gradients, matrices, cells)
        if block.output_channel != NONE:
            views.add_output_gradient(span, output_view(tables, block, instance, scratch), cells)
        if block.maxima != NONE:
            passes.reduce_backward(tables, span, (scratch.extremes, values[tables.starts[block.argmax] :]), cells)
        if block.product == NONE:
            views.add_input_gradient(span, cells, input_view(tables, block, instance, scratch))
            continue
        product = tables.products[block.product]
        total = passes.activate_backward(tables, span, values, block.plane, cells, gradients, product.gradient)
        passes.add_to_vector(sums, product.bias * MATRIX, total)
        if expansions:
            passes.expand_backward(tables, span, cells, faces)
        passes.add_matrix_gradients(tables, product, span, values, gradients, sums)

    for k in range(expansions):
        product = tables.products[block.expansions + k]
        passes.store_planes(tables, below, faces[k], gradients, product.gradient)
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
        objects = views.locate_objects(tables, present, number, scratch)
        instance = Instance(number, objects, tables.counts[objects], values[number], inputs, outputs)
        for step in range(len(tables.blocks) - 1, -1, -1):
            block = tables.blocks[step]
            if block.product != NONE or len(inputs[block.arity]):
                backward_block(tables, block, instance, matrices, scratch, gradients, sums)
