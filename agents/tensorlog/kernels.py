"""TensorLog's message passing and its gradient, over only the entities that a query reaches.

The chains run in blocks of `LANES`. For each chain,

    first, second = Σ inputs[step, 0 or 1, slot] · memory[slot]
    memory[step + 1] = Σ operators[step, k] · M_k first + union · (first + second) + intersection · first · second
    output = Σ answer[slot] · memory[slot]

A *fan* is the edges that leave one entity under one operator. In M_k, they weigh damping[step, the fan's size class].
Every step but the first is a beam: it crosses at most `budget` edges, so a hub on the way does not set a query's cost.
"""

from typing import NamedTuple

import numpy as np

from agents.nlm.vectors import LANES, fill
from agents.tensorlog.beam import BINS, keep_best
from agents.tensorlog.graph import SIZE_CLASS, Adjacency
from agents.tensorlog.lanes import Vector, add, get, put, total
from frgr_gym.support.compiled import kernel, lean_kernel

UNION, INTERSECTION = -2, -1  # their places among the operators
FAN_BITS = 32
FAN_MASK = (1 << FAN_BITS) - 1
NOTHING_HIDDEN = np.full(2, -1)


class Chains(NamedTuple):
    """The attention, or its gradient. Every array is (query relations, blocks, …, LANES)."""

    operators: np.ndarray
    inputs: np.ndarray
    answer: np.ndarray
    damping: np.ndarray


class Workspace(NamedTuple):
    """One query's state. An entity gets a row when it is reached, so memory beyond the query's reach is not touched."""

    row_of: np.ndarray  # (entities,) -1 where not reached
    reached: np.ndarray  # (entities,) by row
    rows: np.ndarray  # (1,) how many are in use
    counts: np.ndarray  # (blocks, slots): the rows that each slot can be non-zero in
    memory: np.ndarray  # (blocks, slots, entities, LANES)
    d_memory: np.ndarray  # (slots, entities, LANES)
    first: np.ndarray  # (entities, LANES) a step's first input, and its gradient
    d_first: np.ndarray
    followed: np.ndarray  # (blocks, steps, fans): each fan that was followed, below its row
    lengths: np.ndarray  # (blocks, steps) of those lists
    expanded: np.ndarray  # (entities,) the rows whose fans a step considers
    priorities: np.ndarray  # (fans,) with `costs` and `bins`, for `keep_best`
    priority_bits: np.ndarray
    costs: np.ndarray
    bins: np.ndarray
    budget: int  # the edges that one step may cross


def workspace(graph: Adjacency, steps: int, rank: int, budget: int) -> Workspace:
    entities, fans, blocks = len(graph.fans) - 1, len(graph.kinds), -(-rank // LANES)
    priorities = np.empty(max(entities, fans), np.float32)
    return Workspace(
        np.full(entities, -1, np.int32),
        np.empty(entities, np.uint32),
        np.zeros(1, np.int64),
        np.zeros((blocks, steps + 1), np.int64),
        _aligned(blocks, steps + 1, entities),
        _aligned(steps + 1, entities),
        _aligned(entities),
        _aligned(entities),
        np.empty((blocks, steps, max(min(fans, budget), np.diff(graph.fans).max(initial=0))), np.int64),
        np.zeros((blocks, steps), np.int64),
        np.empty(entities, np.int64),
        priorities,
        priorities.view(np.uint32),
        np.empty(len(priorities), np.uint32),
        np.empty(BINS, np.int64),
        budget,
    )


def _aligned(*shape: int) -> np.ndarray:
    """Zero vectors that each lie in one cache line."""
    floats = np.zeros((np.prod(shape) + 1) * LANES, np.float32)
    start = -floats.ctypes.data // 4 % LANES
    return floats[start : start - LANES].reshape(*shape, LANES)


@lean_kernel
def reach(space: Workspace, entity: int) -> int:
    """The entity's row."""
    if space.row_of[entity] < 0:
        space.row_of[entity], space.reached[space.rows[0]] = space.rows[0], entity
        space.rows[0] += 1
    return space.row_of[entity]


@lean_kernel
def read(memory: np.ndarray, counts: np.ndarray, row: int, attention: np.ndarray, slots: int) -> Vector:
    """One entity's memory, weighted by the attention over its first slots."""
    result, slot = fill(0.0), slots - 1
    while slot >= 0 and row < counts[slot]:
        result += get(attention, slot) * get(memory, slot * memory.shape[1] + row)
        slot -= 1
    return result


@lean_kernel
def unread(
    memory: np.ndarray,
    counts: np.ndarray,
    row: int,
    attention: np.ndarray,
    slots: int,
    d_read: Vector,
    d_memory: np.ndarray,
    d_attention: np.ndarray,
) -> None:
    """The gradient of `read`."""
    slot = slots - 1
    while slot >= 0 and row < counts[slot]:
        add(d_memory, slot * memory.shape[1] + row, get(attention, slot) * d_read)
        add(d_attention, slot, get(memory, slot * memory.shape[1] + row) * d_read)
        slot -= 1


@lean_kernel
def size_class(start: int, end: int, own: int, inverse: int) -> int:
    """Of the fan with these edges, less the hidden ones."""
    size = np.int64(end) - np.int64(start) - ((start <= own) & (own < end)) - ((start <= inverse) & (inverse < end))
    return SIZE_CLASS[np.uint64(np.minimum(size, len(SIZE_CLASS) - 1))]


@lean_kernel
def _choose_fans(
    graph: Adjacency,
    weights: np.ndarray,
    damping: np.ndarray,
    count: int,
    budget: int,
    space: Workspace,
    followed: np.ndarray,
) -> int:
    """List the fans of the first rows or, past the budget, those whose edges carry the largest share of the chains."""
    fans, starts, kinds, _ = graph
    reached, first, expanded = space.reached, space.first, space.expanded
    priorities, costs = space.priorities, space.costs
    mass, edges, listed = fill(1e-30), 0, 0
    for row in range(count):
        begin, end = fans[reached[row]], fans[reached[row] + 1]
        expanded[row], costs[row] = row, end - begin
        edges += starts[end] - np.int64(starts[begin])
        listed += end - np.int64(begin)
        mass += get(first, row)
    scale = fill(1.0) / mass
    if listed > budget:
        for row in range(count):
            priorities[row] = total(get(first, row) * scale)
        count = keep_best(expanded, count, space.priority_bits, costs, space.bins, budget)
    listed, crowded = 0, edges > budget
    for row in expanded[:count]:
        share = get(first, row) * scale
        for fan in range(fans[reached[row]], fans[reached[row] + 1]):
            followed[listed] = (row << FAN_BITS) + np.int64(fan)
            if crowded:
                costs[listed] = starts[fan + 1] - starts[fan]
                weight = get(weights, kinds[fan]) * get(damping, size_class(starts[fan], starts[fan + 1], -1, -1))
                priorities[listed] = total(share * weight)
            listed += 1
    return keep_best(followed, listed, space.priority_bits, costs, space.bins, budget) if crowded else listed


@lean_kernel
def propagate(graph: Adjacency, chains: Chains, query: int, source: int, hidden: np.ndarray, space: Workspace) -> None:
    """Fill the memory for one query, never crossing the two hidden edges."""
    _, starts, kinds, targets = graph
    row_of, reached, first, own, inverse = space.row_of, space.reached, space.first, hidden[0], hidden[1]
    for row in range(space.rows[0]):
        row_of[reached[row]] = -1
    row_of[source], reached[0], count = 0, source, 1
    for block in range(len(space.memory)):
        memory, counts = space.memory[block], space.counts[block]
        for slot in range(len(counts)):
            for row in range(counts[slot]):
                put(memory[slot], row, fill(0.0))
        put(memory, 0, fill(1.0))
        counts[0] = 1
        for step in range(len(counts) - 1):
            weights, damping = chains.operators[query, block, step], chains.damping[query, block, step]
            left, right = chains.inputs[query, block, step, 0], chains.inputs[query, block, step, 1]
            union, intersection = get(weights, len(weights) + UNION), get(weights, len(weights) + INTERSECTION)
            result, followed = memory[step + 1], space.followed[block, step]
            for row in range(counts[step]):
                one, other = read(memory, counts, row, left, step + 1), read(memory, counts, row, right, step + 1)
                put(first, row, one)
                put(result, row, union * (one + other) + intersection * one * other)
            budget = space.budget if step else len(targets)
            space.lengths[block, step] = _choose_fans(graph, weights, damping, counts[step], budget, space, followed)
            for item in followed[: space.lengths[block, step]]:
                fan = np.uint64(item & FAN_MASK)
                start, end = starts[fan], starts[fan + np.uint64(1)]
                weight = get(weights, kinds[fan]) * get(damping, size_class(start, end, own, inverse))
                message = weight * get(first, item >> FAN_BITS)
                for edge in range(start, end):
                    if edge != own and edge != inverse:
                        target = targets[edge]
                        if row_of[target] < 0:
                            row_of[target], reached[count] = count, target
                            count += 1
                        add(result, row_of[target], message)
            counts[step + 1] = count
    space.rows[0] = count


@lean_kernel
def unpropagate(
    graph: Adjacency, chains: Chains, query: int, block: int, hidden: np.ndarray, space: Workspace, d_chains: Chains
) -> None:
    """The gradient of one block of `propagate`, last step first. It uses up `d_memory`, and leaves zeros there."""
    _, starts, kinds, targets = graph
    row_of, first, d_first, own, inverse = space.row_of, space.first, space.d_first, hidden[0], hidden[1]
    memory, counts, d_memory = space.memory[block], space.counts[block], space.d_memory
    for step in range(len(counts) - 2, -1, -1):
        weights, d_weights = chains.operators[query, block, step], d_chains.operators[query, block, step]
        damping, d_damping = chains.damping[query, block, step], d_chains.damping[query, block, step]
        left, right = chains.inputs[query, block, step, 0], chains.inputs[query, block, step, 1]
        d_left, d_right = d_chains.inputs[query, block, step, 0], d_chains.inputs[query, block, step, 1]
        d_result = d_memory[step + 1]
        for row in range(counts[step]):
            put(first, row, read(memory, counts, row, left, step + 1))
            put(d_first, row, fill(0.0))
        for item in space.followed[block, step, : space.lengths[block, step]]:
            fan, row, d_message = np.uint64(item & FAN_MASK), item >> FAN_BITS, fill(0.0)
            start, end = starts[fan], starts[fan + np.uint64(1)]
            for edge in range(start, end):
                if edge != own and edge != inverse:
                    d_message += get(d_result, row_of[targets[edge]])
            kind, size = kinds[fan], size_class(start, end, own, inverse)
            d_weight = d_message * get(first, row)
            add(d_weights, kind, d_weight * get(damping, size))
            add(d_damping, size, d_weight * get(weights, kind))
            add(d_first, row, d_message * get(weights, kind) * get(damping, size))
        union, intersection = len(weights) + UNION, len(weights) + INTERSECTION
        for row in range(counts[step]):
            one, other, d_own = get(first, row), read(memory, counts, row, right, step + 1), get(d_result, row)
            add(d_weights, union, d_own * (one + other))
            add(d_weights, intersection, d_own * one * other)
            d_one = get(d_first, row) + d_own * (get(weights, union) + get(weights, intersection) * other)
            d_other = d_own * (get(weights, union) + get(weights, intersection) * one)
            unread(memory, counts, row, left, step + 1, d_one, d_memory, d_left)
            unread(memory, counts, row, right, step + 1, d_other, d_memory, d_right)
        for row in range(counts[step + 1]):
            put(d_result, row, fill(0.0))
    put(d_memory, 0, fill(0.0))


@lean_kernel
def add_outputs(chains: Chains, query: int, space: Workspace, scores: np.ndarray) -> None:
    """Each row's score as the paper has it: the sum of the chains' outputs."""
    scores[: space.rows[0]] = 0
    for block in range(len(space.memory)):
        memory, counts, answer = space.memory[block], space.counts[block], chains.answer[query, block]
        for row in range(counts[-1]):
            scores[row] += total(read(memory, counts, row, answer, len(counts)))


@kernel
def forward(
    graph: Adjacency, chains: Chains, queries: np.ndarray, sources: np.ndarray, space: Workspace
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many entities each query reaches; then, query after query, those entities and their summed outputs."""
    sizes, hidden = np.empty(len(queries), np.int64), np.full(2, -1)
    entities, scores, end = np.empty(0, np.int64), np.empty(0, np.float32), 0
    for number, query in enumerate(queries):
        propagate(graph, chains, query, sources[number], hidden, space)
        size = sizes[number] = space.rows[0]
        if end + size > len(scores):
            entities = np.concatenate((entities, np.empty(end + size, np.int64)))
            scores = np.concatenate((scores, np.empty(end + size, np.float32)))
        for row in range(size):
            entities[end + row] = space.reached[row]
        add_outputs(chains, query, space, scores[end:])
        end += size
    return sizes, entities[:end], scores[:end]


@kernel
def backward(
    graph: Adjacency,
    chains: Chains,
    queries: np.ndarray,
    sources: np.ndarray,
    space: Workspace,
    d_scores: np.ndarray,
    d_chains: Chains,
) -> None:
    """The gradient of `forward`. Each query's memory is filled again, so that only one is ever held."""
    end, hidden = 0, np.full(2, -1)
    for number, query in enumerate(queries):
        propagate(graph, chains, query, sources[number], hidden, space)
        for block in range(len(space.memory)):
            memory, counts = space.memory[block], space.counts[block]
            answer, d_answer = chains.answer[query, block], d_chains.answer[query, block]
            for row in range(counts[-1]):
                unread(memory, counts, row, answer, len(counts), fill(d_scores[end + row]), space.d_memory, d_answer)
            unpropagate(graph, chains, query, block, hidden, space, d_chains)
        end += space.rows[0]
