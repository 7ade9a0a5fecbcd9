"""The sparse machine on the CPU, a state at a time, so that its features stay in the cache.

The buffers keep every layer of the last state, and the next one recomputes only the objects that a difference reaches.
That serves the steps of an episode and the marks on one state alike. The backward pass infers each state again.
"""

from typing import NamedTuple, Self

import numpy as np

from agents.networks.sparse import layout as weights
from agents.networks.sparse.graph import CHANGING, STATIC, Graph, build, degree
from agents.networks.sparse.layout import MARK, OWN, POOLED, RECEIVED, WIDTH, Layout
from agents.networks.sparse.rows import (
    add,
    add_outer,
    add_product,
    differ,
    fill,
    load,
    replace,
    slope,
    squash,
    store,
    total,
)
from agents.nlm.compiling import inlined, kernel
from agents.nlm.vectors import Value, maximum, where_greater
from frgr_gym.core.atoms import NO_OBJECT, AtomBatch

noise_row = inlined(weights.noise_row)

CACHE_LINE = 64
NULLARY, MAXIMUM, CONTEXT, GRADIENT, CONTEXT_GRADIENT = range(5)  # the rows of `Buffers.shared`


class Weights(NamedTuple):
    """A machine's parameters or their gradients, as rows. The forward pass takes matrices as (inputs, outputs)."""

    matrices: np.ndarray
    biases: np.ndarray
    embeddings: np.ndarray
    schema_biases: np.ndarray
    schema_outputs: np.ndarray


def aligned_rows(count: int) -> np.ndarray:
    """Zeros that start on a cache line. The system backs only the pages that are written."""
    floats = np.zeros(count * WIDTH + CACHE_LINE // 4, np.float32)
    start = -floats.ctypes.data % CACHE_LINE // 4
    return floats[start : start + count * WIDTH].reshape(count, WIDTH)


class Buffers(NamedTuple):
    """Rows of features, by layer and then by object, for as many objects as `inputs` has rows."""

    inputs: np.ndarray
    new_inputs: np.ndarray
    features: np.ndarray
    received: np.ndarray  # the maximum of an object's messages
    sent: np.ndarray  # by layer, matrix and object
    arguments: np.ndarray  # by a schema's matrix and object: what the object adds to the head
    shared: np.ndarray
    noise: np.ndarray  # a table of what is added to the objects' inputs, which differs by layer
    has_argument: np.ndarray  # the pass in which each of `arguments` was last computed
    digests: np.ndarray  # those of the graph that the features were inferred on
    flags: np.ndarray  # (3, objects): whose atoms are new, whose features changed, who has a changed neighbour
    known: np.ndarray  # how many objects and layers the features hold for, and the number of passes so far

    @classmethod
    def sized(cls, layout: Layout, objects: int, repeats: int, noise: np.ndarray) -> Self:
        arguments = (layout.matrices - layout.message_matrices) * objects
        counts = objects, objects, (repeats + 1) * objects, repeats * objects
        rows = map(aligned_rows, (*counts, repeats * layout.message_matrices * objects, arguments, 5))
        flags = np.zeros((3, objects), np.bool_)
        passes, digests = np.zeros(arguments, np.int64), np.zeros(objects, np.uint64)
        return cls._make([*rows, noise, passes, digests, flags, np.zeros(3, np.int64)])


@kernel
def room_needed(objects: np.ndarray, atom_starts: np.ndarray, repeats: np.ndarray) -> tuple[int, int, int]:
    """The most objects, atoms and repeats of any state."""
    room = 1, 1, 1
    for state in range(len(objects)):
        atoms = atom_starts[state + 1] - atom_starts[state]
        room = max(room[0], objects[state]), max(room[1], atoms), max(room[2], repeats[state])
    return room


@inlined
def _subject(layout: Layout, atoms: np.ndarray, row: int) -> int:
    """The object of an atom that names only one, however often."""
    arity = layout.predicate_arities[atoms[row, 0]]
    for position in range(1, arity):
        if atoms[row, 1 + position] != atoms[row, 1]:
            return NO_OBJECT
    return atoms[row, 1] if arity else NO_OBJECT


@inlined
def _mark(layout: Layout, actions: np.ndarray, row: int) -> int:
    return actions[row, 1] if layout.schema_arities[actions[row, 0]] > 1 else NO_OBJECT


@inlined
def _message(graph: Graph, terms: int, sent: np.ndarray, first: int, message: int) -> Value:
    values = load(sent, first + graph.terms[np.uint64(message * terms)])
    for term in range(1, terms):
        values += load(sent, first + graph.terms[np.uint64(message * terms + term)])
    return values


@inlined
def _strongest(graph: Graph, terms: int, sent: np.ndarray, first: int, o: int) -> Value:
    strongest = fill(0.0)
    for part in (STATIC, CHANGING):
        for message in range(graph.starts[part, o], graph.starts[part, o + 1]):
            strongest = maximum(strongest, _message(graph, terms, sent, first, message))
    return strongest


@kernel
def _embed(layout: Layout, w: Weights, b: Buffers, graph: Graph, atoms: np.ndarray, n: int, mark: int) -> None:
    store(b.shared, NULLARY, load(w.biases, POOLED))
    for o in range(n):
        store(b.new_inputs, o, load(w.biases, OWN))
    for part in (graph.static_labels, atoms):
        for row in range(len(part)):
            o = _subject(layout, part, row)
            if layout.predicate_arities[part[row, 0]] == 0:
                add(b.shared, NULLARY, load(w.embeddings, part[row, 0] + 1))
            elif o != NO_OBJECT:
                add(b.new_inputs, o, load(w.embeddings, part[row, 0] + 1))
    if mark != NO_OBJECT:
        add(b.new_inputs, mark, load(w.embeddings, MARK))


@kernel
def _infer(layout: Layout, w: Weights, b: Buffers, graph: Graph, n: int, repeats: int) -> None:
    """Bring every layer's features up to date with `new_inputs` and the graph, and pool the last."""
    capacity, terms = len(b.inputs), layout.terms
    new, changed, informed = b.flags[0], b.flags[1], b.flags[2]
    afresh = b.known[0] != n or b.known[1] < repeats
    b.known[0], b.known[1], b.known[2] = n, repeats, b.known[2] + 1
    for o in range(n):
        changed[o] = replace(b.inputs, o, load(b.new_inputs, o)) or afresh
        new[o], b.digests[o] = changed[o] or b.digests[o] != graph.digests[o], graph.digests[o]
        if changed[o]:
            store(b.features, o, squash(load(b.inputs, o)))

    for layer in range(repeats):
        below, sent, messages = layer * capacity, layer * capacity * layout.message_matrices, 0
        for o in range(n):
            if changed[o] or new[o]:
                messages += degree(graph, o, o + 1)
                for k in range(graph.projection_counts[o]):
                    matrix = graph.projections[o, k]
                    projected = add_product(b.features, below + o, w.matrices, matrix, load(w.biases, matrix))
                    store(b.sent, sent + matrix * capacity + o, projected)
        everyone = 3 * messages > degree(graph, 0, n)  # finding who is informed would cost more than it saves
        for o in range(n):
            informed[o] = everyone or new[o]
        for o in range(0 if everyone else n):
            if changed[o]:  # an atom sends both ways, so those who inform o are those whom it informs
                for part in (STATIC, CHANGING):
                    for term in range(graph.starts[part, o] * terms, graph.starts[part, o + 1] * terms):
                        informed[graph.senders[term]] = True
        for o in range(n):
            stale = changed[o] or new[o]
            if informed[o]:
                if terms == 1:  # a constant lets the compiler unroll the sum
                    strongest = _strongest(graph, 1, b.sent, sent, o)
                elif terms == 2:
                    strongest = _strongest(graph, 2, b.sent, sent, o)
                else:
                    strongest = _strongest(graph, terms, b.sent, sent, o)
                stale |= replace(b.received, below + o, strongest)
            if stale:
                z = load(b.inputs, o) + load(b.noise, noise_row(layer, o, len(b.noise)))
                z = add_product(b.features, below + o, w.matrices, OWN, z)
                if degree(graph, o, o + 1):
                    z += add_product(b.received, below + o, w.matrices, RECEIVED, fill(0.0))
                changed[o] = replace(b.features, below + capacity + o, squash(z)) or afresh

    pooled = fill(-1.0)
    for o in range(n):
        pooled = maximum(pooled, load(b.features, repeats * capacity + o))
    store(b.shared, MAXIMUM, pooled)
    store(b.shared, CONTEXT, add_product(b.shared, MAXIMUM, w.matrices, POOLED, load(b.shared, NULLARY)))


@inlined
def _hidden(layout: Layout, w: Weights, b: Buffers, actions: np.ndarray, row: int) -> Value:
    """The head's hidden layer for one action. An object is projected once for each position of each schema."""
    capacity, schema = len(b.inputs), actions[row, 0]
    z = load(b.shared, CONTEXT) + load(w.schema_biases, schema)
    for position in range(layout.schema_arities[schema]):
        matrix, o = layout.schema_matrices[schema] + position, actions[row, 1 + position]
        at = (matrix - layout.message_matrices) * capacity + o
        if b.has_argument[at] != b.known[2]:
            b.has_argument[at] = b.known[2]
            store(b.arguments, at, add_product(b.features, b.known[1] * capacity + o, w.matrices, matrix, fill(0.0)))
        z += load(b.arguments, at)
    return squash(z)


@inlined
def _end_of_pass(layout: Layout, actions: np.ndarray, start: int, end: int) -> int:
    """Where the run of actions with one mark ends."""
    row = start + 1
    while row < end and _mark(layout, actions, row) == _mark(layout, actions, start):
        row += 1
    return row


@kernel
def forward(
    layout: Layout, w: Weights, b: Buffers, graph: Graph, batch: AtomBatch, repeats: np.ndarray, logits: np.ndarray
) -> None:
    for state in range(len(batch.objects)):
        atoms = batch.atoms[batch.atom_starts[state] : batch.atom_starts[state + 1]]
        build(graph, layout, atoms, np.int64(CHANGING))
        start, last = batch.action_starts[state], batch.action_starts[state + 1]
        while start < last:
            end = _end_of_pass(layout, batch.actions, start, last)
            _embed(layout, w, b, graph, atoms, batch.objects[state], _mark(layout, batch.actions, start))
            _infer(layout, w, b, graph, batch.objects[state], repeats[state])
            for row in range(start, end):
                hidden = _hidden(layout, w, b, batch.actions, row)
                logits[row] = total(hidden * load(w.schema_outputs, batch.actions[row, 0]))
            start = end


class Backward(NamedTuple):
    """What the backward pass reads and writes beside the buffers. Each buffer of gradients is left at 0."""

    matrices: np.ndarray  # as (outputs, inputs)
    weights: Weights  # their gradients, with matrices as (outputs, inputs)
    inputs: np.ndarray
    features: np.ndarray  # of one layer
    projections: np.ndarray  # by matrix and object, the schemas' included

    @classmethod
    def sized(cls, layout: Layout, objects: int, matrices: np.ndarray, gradients: Weights) -> Self:
        return cls(matrices, gradients, *map(aligned_rows, (objects, objects, layout.matrices * objects)))


@inlined
def _unproject(g: Backward, b: Buffers, matrix: int, layer: int, o: int) -> Value:
    """Take back the gradient of one object's projection, and return it."""
    at = matrix * len(b.inputs) + o
    gradient = load(g.projections, at)
    if differ(gradient, fill(0.0)):
        add_outer(g.weights.matrices, matrix, g.projections, at, load(b.features, layer * len(b.inputs) + o))
        store(g.features, o, add_product(g.projections, at, g.matrices, matrix, load(g.features, o)))
        store(g.projections, at, fill(0.0))
    return gradient


@kernel
def _head_backward(
    layout: Layout, w: Weights, b: Buffers, g: Backward, actions: np.ndarray, gradients: np.ndarray
) -> None:
    capacity, n, top = len(b.inputs), b.known[0], b.known[1]
    context = fill(0.0)
    for row in range(len(actions)):
        schema, hidden = actions[row, 0], _hidden(layout, w, b, actions, row)
        add(g.weights.schema_outputs, schema, fill(gradients[row]) * hidden)
        z = fill(gradients[row]) * load(w.schema_outputs, schema) * slope(hidden)
        add(g.weights.schema_biases, schema, z)
        context += z
        for position in range(layout.schema_arities[schema]):
            add(g.projections, (layout.schema_matrices[schema] + position) * capacity + actions[row, 1 + position], z)
    for row in range(len(actions)):
        for position in range(layout.schema_arities[actions[row, 0]]):
            _unproject(g, b, layout.schema_matrices[actions[row, 0]] + position, top, actions[row, 1 + position])

    pooled = load(b.shared, MAXIMUM)
    store(b.shared, CONTEXT_GRADIENT, context)
    add_outer(g.weights.matrices, POOLED, b.shared, CONTEXT_GRADIENT, pooled)
    left = add_product(b.shared, CONTEXT_GRADIENT, g.matrices, POOLED, fill(0.0))
    for o in range(n):  # each feature's gradient goes to the first object that has the maximum
        share = where_greater(pooled, load(b.features, top * capacity + o), fill(0.0), left)
        add(g.features, o, share)
        left = left - share


@kernel
def _layers_backward(layout: Layout, b: Buffers, g: Backward, graph: Graph) -> None:
    capacity, n, terms = len(b.inputs), b.known[0], layout.terms
    for layer in range(b.known[1] - 1, -1, -1):
        below, sent = layer * capacity, layer * capacity * layout.message_matrices
        for o in range(n):
            if not differ(load(g.features, o), fill(0.0)):
                continue
            z = store(b.shared, GRADIENT, load(g.features, o) * slope(load(b.features, below + capacity + o)))
            add(g.inputs, o, z)
            add_outer(g.weights.matrices, OWN, b.shared, GRADIENT, load(b.features, below + o))
            store(g.features, o, add_product(b.shared, GRADIENT, g.matrices, OWN, fill(0.0)))
            if degree(graph, o, o + 1):
                strongest = load(b.received, below + o)
                add_outer(g.weights.matrices, RECEIVED, b.shared, GRADIENT, strongest)
                left = add_product(b.shared, GRADIENT, g.matrices, RECEIVED, fill(0.0))
                left = where_greater(strongest, fill(0.0), left, fill(0.0))
                for message in range(graph.starts[CHANGING, o], graph.starts[CHANGING, o + 1]):
                    share = where_greater(strongest, _message(graph, terms, b.sent, sent, message), fill(0.0), left)
                    for term in range(message * terms, (message + 1) * terms):
                        add(g.projections, graph.terms[term], share)
                    left = left - share
        for o in range(n):
            for k in range(graph.projection_counts[o]):
                matrix = graph.projections[o, k]
                add(g.weights.biases, matrix, _unproject(g, b, matrix, layer, o))
    for o in range(n):
        add(g.inputs, o, load(g.features, o) * slope(load(b.features, o)))
        store(g.features, o, fill(0.0))


@kernel
def _embed_backward(layout: Layout, b: Buffers, g: Backward, atoms: np.ndarray, mark: int) -> None:
    context = load(b.shared, CONTEXT_GRADIENT)
    add(g.weights.biases, POOLED, context)
    for row in range(len(atoms)):
        o = _subject(layout, atoms, row)
        if layout.predicate_arities[atoms[row, 0]] == 0:
            add(g.weights.embeddings, atoms[row, 0] + 1, context)
        elif o != NO_OBJECT:
            add(g.weights.embeddings, atoms[row, 0] + 1, load(g.inputs, o))
    if mark != NO_OBJECT:
        add(g.weights.embeddings, MARK, load(g.inputs, mark))
    for o in range(b.known[0]):
        add(g.weights.biases, OWN, load(g.inputs, o))
        store(g.inputs, o, fill(0.0))


@kernel
def backward(
    layout: Layout,
    w: Weights,
    b: Buffers,
    graph: Graph,
    batch: AtomBatch,
    repeats: np.ndarray,
    g: Backward,
    gradients: np.ndarray,
) -> None:
    """Add to `g.weights`, given the logits' gradients. The graph has no static part."""
    for state in range(len(batch.objects)):
        atoms = batch.atoms[batch.atom_starts[state] : batch.atom_starts[state + 1]]
        build(graph, layout, atoms, np.int64(CHANGING))
        start, last = batch.action_starts[state], batch.action_starts[state + 1]
        while start < last:
            end, mark = _end_of_pass(layout, batch.actions, start, last), _mark(layout, batch.actions, start)
            _embed(layout, w, b, graph, atoms, batch.objects[state], mark)
            _infer(layout, w, b, graph, batch.objects[state], repeats[state])
            _head_backward(layout, w, b, g, batch.actions[start:end], gradients[start:end])
            _layers_backward(layout, b, g, graph)
            _embed_backward(layout, b, g, atoms, mark)
            start = end
