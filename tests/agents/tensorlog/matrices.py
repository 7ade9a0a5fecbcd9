"""Neural LP's recurrence as the paper writes it, on whole matrices: the kernels' oracle."""

import numpy as np
import torch

from agents.tensorlog.graph import CLASS_SIZES


def operator_matrices(graph):
    """Each operator, transposed so that it multiplies a column of entities."""
    source, operator, target = graph.edges
    matrices = torch.zeros(len(graph.operators), len(graph.entities), len(graph.entities))
    matrices[operator, target, source] = 1
    return matrices


def size_classes(degrees):
    return torch.tensor(np.searchsorted(CLASS_SIZES, degrees.numpy(), "right") - 1).clip(min=0)


def outputs(matrices, attention, source):
    """(entities, rank), for one query relation's attention."""
    operators, inputs, answer, damping = attention
    memory = [torch.zeros(matrices.shape[1], answer.shape[1])]
    memory[0][source] = 1
    classes = size_classes(matrices.sum(1))
    for step, weights in enumerate(operators):
        first, second = (sum(inputs[step, side, t] * slot for t, slot in enumerate(memory)) for side in (0, 1))
        moved = (weights[:-2, None] * (matrices @ (first * damping[step, classes]))).sum(0)
        memory.append(moved + weights[-2] * (first + second) + weights[-1] * first * second)
    return sum(answer[t] * slot for t, slot in enumerate(memory))


def logits(controller, graph, query, source):
    """(parts, entities): what the chains add to a logit in link prediction, and the prior."""
    attention, readout = controller.with_readout(torch.tensor([query]))
    matrices = operator_matrices(graph)
    chains = outputs(matrices, [part[0] for part in attention], source).log1p() @ readout.weights[0]
    degrees = matrices.sum(1).T
    features = torch.stack([degrees > 0, torch.tensor(CLASS_SIZES)[size_classes(degrees)].log()], 2)
    loop = readout.loops * (torch.arange(len(chains)) == source)
    return torch.stack([chains + loop, (features * readout.prior).sum((1, 2))])
