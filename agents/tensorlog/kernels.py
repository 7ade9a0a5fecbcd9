"""TensorLog's message passing and its gradient, over only the entities that a query reaches.

The last axis of every float array is one vector of `LANES` rule chains. For each chain,

    first, second = Σ inputs[step, 0 or 1, slot] · memory[slot]
    memory[step + 1] = Σ operators[step, k] · M_k first + union · (first + second) + intersection · first · second
    score = Σ answer[slot] · memory[slot], summed over the chains
"""

from typing import Any

import numpy as np

from agents.nlm.vectors import LANES, fill, load, store
from frgr_gym.support.compiled import kernel, kernel_with, lean_kernel

UNION, INTERSECTION = -2, -1  # their places among the operators

Arrays = tuple[np.ndarray, ...]
Vector = Any


@lean_kernel
def _get(rows: np.ndarray, row: int) -> Vector:
    return load(rows, row * LANES)


@lean_kernel
def _add(rows: np.ndarray, row: int, vector: Vector) -> None:
    store(rows, row * LANES, load(rows, row * LANES) + vector)


@lean_kernel
def _read(memory: np.ndarray, attention: np.ndarray, slots: int) -> Vector:
    """One entity's memory, weighted by the attention over its first slots."""
    total = fill(0.0)
    for slot in range(slots):
        total += _get(attention, slot) * _get(memory, slot)
    return total


@lean_kernel
def _unread(
    memory: np.ndarray, attention: np.ndarray, slots: int, d_read: Vector, d_memory: np.ndarray, d_attention: np.ndarray
) -> None:
    """The gradient of `_read`."""
    for slot in range(slots):
        _add(d_memory, slot, _get(attention, slot) * d_read)
        _add(d_attention, slot, _get(memory, slot) * d_read)


@kernel
def _workspace(entities: int, slots: int) -> Arrays:
    """Entities get rows of the memory as they are reached, so the pages beyond a query's reach are never touched."""
    row_of = np.full(entities, -1, np.int32)
    reached = np.empty(entities, np.int32)
    counts = np.zeros(slots, np.int64)  # of the entities reached by each slot
    return row_of, reached, counts, np.empty((entities, slots, LANES), np.float32)


@lean_kernel
def _propagate(
    graph: Arrays, operators: np.ndarray, inputs: np.ndarray, source: int, hidden: np.ndarray, workspace: Arrays
) -> None:
    """Fill the memory for one query."""
    starts, kinds, targets = graph
    row_of, reached, counts, memory = workspace
    for row in range(counts[-1]):
        row_of[reached[row]] = -1
    row_of[source], reached[0], counts[0], count = 0, source, 1, 1
    memory[0] = 0
    memory[0, 0] = 1
    own, inverse, slots = hidden[0], hidden[1], len(counts)
    for step, weights in enumerate(operators):
        for row in range(counts[step]):
            first, second = _read(memory[row], inputs[step, 0], step + 1), _read(memory[row], inputs[step, 1], step + 1)
            union, intersection = _get(weights, len(weights) + UNION), _get(weights, len(weights) + INTERSECTION)
            _add(memory[row], step + 1, union * (first + second) + intersection * first * second)
            for edge in range(starts[reached[row]], starts[reached[row] + 1]):
                if edge != own and edge != inverse:
                    target = targets[edge]
                    if row_of[target] < 0:
                        row_of[target], reached[count] = count, target
                        memory[count] = 0
                        count += 1
                    _add(memory, row_of[target] * slots + step + 1, _get(weights, kinds[edge]) * first)
        counts[step + 1] = count


@kernel_with(fastmath=True)
def forward(graph: Arrays, attention: Arrays, queries: np.ndarray, sources: np.ndarray, hidden: np.ndarray) -> Arrays:
    """How many entities each query reaches; then, query after query, those entities and their scores."""
    operators, inputs, answer = attention
    workspace = _workspace(len(graph[0]) - 1, answer.shape[1])
    _, reached, counts, memory = workspace
    sizes = np.empty(len(queries), np.int64)
    entities, scores, end = np.empty(0, np.int64), np.empty(0, np.float32), 0
    chains = np.empty(LANES, np.float32)
    for number, query in enumerate(queries):
        _propagate(graph, operators[query], inputs[query], sources[number], hidden[number], workspace)
        sizes[number] = counts[-1]
        if end + counts[-1] > len(scores):
            entities = np.concatenate((entities, np.empty(end + counts[-1], np.int64)))
            scores = np.concatenate((scores, np.empty(end + counts[-1], np.float32)))
        for row in range(counts[-1]):
            store(chains, 0, _read(memory[row], answer[query], len(counts)))
            entities[end], scores[end] = reached[row], chains.sum()
            end += 1
    return sizes, entities[:end], scores[:end]


@lean_kernel
def _unpropagate(
    graph: Arrays, attention: Arrays, hidden: np.ndarray, workspace: Arrays, d_memory: np.ndarray, d_attention: Arrays
) -> None:
    """The gradient of `_propagate`, last step first."""
    starts, kinds, targets = graph
    (operators, inputs), (d_operators, d_inputs) = attention, d_attention
    row_of, reached, counts, memory = workspace
    own, inverse, slots = hidden[0], hidden[1], len(counts)
    for step in range(len(operators) - 1, -1, -1):
        weights, d_weights = operators[step], d_operators[step]
        union, intersection = len(weights) + UNION, len(weights) + INTERSECTION
        for row in range(counts[step]):
            first, second = _read(memory[row], inputs[step, 0], step + 1), _read(memory[row], inputs[step, 1], step + 1)
            d_result = _get(d_memory[row], step + 1)
            _add(d_weights, union, d_result * (first + second))
            _add(d_weights, intersection, d_result * first * second)
            d_first = d_result * (_get(weights, union) + _get(weights, intersection) * second)
            d_second = d_result * (_get(weights, union) + _get(weights, intersection) * first)
            for edge in range(starts[reached[row]], starts[reached[row] + 1]):
                if edge != own and edge != inverse:
                    message = _get(d_memory, row_of[targets[edge]] * slots + step + 1)
                    _add(d_weights, kinds[edge], first * message)
                    d_first += _get(weights, kinds[edge]) * message
            _unread(memory[row], inputs[step, 0], step + 1, d_first, d_memory[row], d_inputs[step, 0])
            _unread(memory[row], inputs[step, 1], step + 1, d_second, d_memory[row], d_inputs[step, 1])


@kernel
def backward(
    graph: Arrays, attention: Arrays, queries: np.ndarray, sources: np.ndarray, hidden: np.ndarray, d_scores: np.ndarray
) -> Arrays:
    """The attention's gradient. Each query's memory is filled again, so that only one is ever held."""
    operators, inputs, answer = attention
    d_operators, d_inputs, d_answer = np.zeros_like(operators), np.zeros_like(inputs), np.zeros_like(answer)
    workspace = _workspace(len(graph[0]) - 1, answer.shape[1])
    _, _, counts, memory = workspace
    d_memory, end = np.empty_like(memory), 0
    for number, query in enumerate(queries):
        _propagate(graph, operators[query], inputs[query], sources[number], hidden[number], workspace)
        d_memory[: counts[-1]] = 0
        for row in range(counts[-1]):
            _unread(memory[row], answer[query], len(counts), fill(d_scores[end + row]), d_memory[row], d_answer[query])
        end += counts[-1]
        gradients = (d_operators[query], d_inputs[query])
        _unpropagate(graph, (operators[query], inputs[query]), hidden[number], workspace, d_memory, gradients)
    return d_operators, d_inputs, d_answer
