"""Neural LP's recurrence as the paper writes it, on whole matrices: the kernels' oracle and the benchmark's peer."""

import numpy as np
import torch


def operator_matrices(graph, sparse=False):
    """Each operator, transposed so that it multiplies a column of entities."""
    source, operator, target = graph.edges
    size = (len(graph.entities),) * 2
    places = (
        torch.tensor(np.array([target[operator == k], source[operator == k]])) for k in range(len(graph.operators))
    )
    matrices = (torch.sparse_coo_tensor(at, torch.ones(at.shape[1]), size, check_invariants=True) for at in places)
    return [matrix.coalesce() if sparse else matrix.to_dense() for matrix in matrices]


def scores(graph, matrices, attention, queries, sources, hidden):
    """(queries, entities), for the arguments of `agents.tensorlog.inference.infer`."""
    operators, inputs, answer = (part[queries] for part in attention)
    entities, (batch, _, rank) = len(graph.entities), answer.shape
    memory = [torch.zeros(entities, batch, rank)]
    memory[0][sources, np.arange(batch)] = 1
    rows = torch.tensor(np.nonzero(hidden >= 0)[0])
    source, operator, target = torch.tensor(graph.edges[:, hidden[hidden >= 0]])
    for step in range(operators.shape[1]):
        weights = operators[:, step]
        first, second = (sum(inputs[:, step, side, t] * slot for t, slot in enumerate(memory)) for side in (0, 1))
        result = weights[:, -2] * (first + second) + weights[:, -1] * first * second
        for k, matrix in enumerate(matrices):
            result = result + weights[:, k] * (matrix @ first.flatten(1)).view_as(first)
        memory.append(result.index_put((target, rows), -weights[rows, operator] * first[source, rows], accumulate=True))
    return sum(answer[:, t] * slot for t, slot in enumerate(memory)).sum(2).T
