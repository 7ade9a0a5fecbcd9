"""Scores for a batch of queries, as a differentiable function of the attention."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from agents.tensorlog import kernels
from agents.tensorlog.controller import Attention
from agents.tensorlog.graph import Graph


class Scores(NamedTuple):
    """A sparse (queries, entities) matrix; an entity that a query does not reach scores 0."""

    rows: np.ndarray
    entities: np.ndarray
    values: Tensor

    def where(self, kept: np.ndarray) -> "Scores":
        places = np.flatnonzero(kept)
        return Scores(self.rows[places], self.entities[places], self.values.index_select(0, torch.from_numpy(places)))


def infer(
    graph: Graph, attention: Attention, queries: np.ndarray, sources: np.ndarray, hidden: np.ndarray | None = None
) -> Scores:
    """Start from each source with the attention's row `queries[i]`, never crossing the two edges `hidden[i]`."""
    hidden = np.full((len(sources), 2), -1) if hidden is None else hidden
    batch = tuple(np.ascontiguousarray(part, np.int64) for part in (queries, sources, hidden))
    vectors = (pad(part, (0, -part.shape[-1] % kernels.LANES)).split(kernels.LANES, -1) for part in attention)
    results = [_Propagation.apply(graph, batch, *chains) for chains in zip(*vectors, strict=True)]
    sizes, entities, values = zip(*results, strict=True)
    return Scores(np.repeat(np.arange(len(sources)), sizes[0]), entities[0], torch.stack(values).sum(0))


class _Propagation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: Graph, batch: kernels.Arrays, *attention: Tensor) -> tuple[Any, ...]:
        ctx.arguments = (graph.adjacency, tuple(part.detach().contiguous().numpy() for part in attention), *batch)
        sizes, entities, values = kernels.forward(*ctx.arguments)
        return sizes, entities, torch.from_numpy(values)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Tensor | None, ...]:
        arguments = (*ctx.arguments, gradients[-1].contiguous().numpy())
        return None, None, *map(torch.from_numpy, kernels.backward(*arguments))
