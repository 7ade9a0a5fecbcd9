"""The kernels as differentiable functions of the attention."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from agents.tensorlog import kernels, softmax
from agents.tensorlog.controller import Attention
from agents.tensorlog.graph import Graph
from agents.tensorlog.log_linear import LogLinearController
from agents.tensorlog.profiles import Profiles, change_when_hidden


class Scores(NamedTuple):
    """A sparse (queries, entities) matrix; an entity that a query does not reach scores 0."""

    rows: np.ndarray
    entities: np.ndarray
    values: Tensor

    def where(self, kept: np.ndarray) -> Scores:
        places = np.flatnonzero(kept)
        return Scores(self.rows[places], self.entities[places], self.values.index_select(0, torch.from_numpy(places)))


def in_blocks(part: Tensor) -> Tensor:
    """(queries, …, rank) as (queries, blocks, …, LANES)."""
    if missing := -part.shape[-1] % kernels.LANES:
        part = pad(part, (0, missing))
    return part.unflatten(-1, (-1, kernels.LANES)).movedim(-2, 1).contiguous()


def arrays(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def infer(
    graph: Graph, space: kernels.Workspace, attention: Attention, queries: np.ndarray, sources: np.ndarray
) -> Scores:
    """The sum of the chains' outputs, from each source with the attention's row `queries[i]`."""
    batch = (*(np.ascontiguousarray(part, np.int64) for part in (queries, sources)), space)
    sizes, entities, values = _Propagation.apply(graph, batch, *map(in_blocks, attention))
    return Scores(np.repeat(np.arange(len(sources)), sizes), entities, values)


class _Propagation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: Graph, batch: tuple[Any, ...], *attention: Tensor) -> tuple[Any, ...]:
        ctx.arguments = (graph.adjacency, kernels.Chains(*arrays(attention)), *batch)
        sizes, entities, values = kernels.forward(*ctx.arguments)
        return sizes, entities, torch.from_numpy(values)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Tensor | None, ...]:
        d_chains = kernels.Chains(*map(np.zeros_like, ctx.arguments[1]))
        kernels.backward(*ctx.arguments, *arrays(gradients[-1:]), d_chains)
        return None, None, *map(torch.from_numpy, d_chains)


def cross_entropy(
    graph: Graph,
    profiles: Profiles,
    space: kernels.Workspace,
    controller: LogLinearController,
    edges: np.ndarray,
) -> Tensor:
    """The mean loss of predicting each of these edges of the graph, with it and its inverse hidden."""
    sources, heads, answers = np.ascontiguousarray(edges[:, np.argsort(edges[1], kind="stable")])
    distinct, queries = np.unique(heads, return_inverse=True)
    attention, readout = controller.with_readout(torch.from_numpy(distinct))
    priors = _Product.apply(readout.prior.flatten(1), profiles.features)
    # The hidden fact must leave the answer's profile too, or that would give the answer away.
    change = torch.from_numpy(change_when_hidden(graph, heads, answers))
    own = profiles.features[profiles.of[answers]].toarray()
    answer_priors = (readout.prior.flatten(1)[queries] * torch.from_numpy(own)).sum(1)
    answer_priors = answer_priors + (readout.prior[queries, heads ^ 1] * change).sum(1)
    hidden, known = graph.both_ways(sources, heads, answers), graph.span(sources, heads)
    fixed = (graph.adjacency, profiles.of, profiles.sizes, softmax.Examples(queries, sources, answers, hidden, known))
    parts = (*map(in_blocks, (*attention, readout.weights)), priors, readout.loops, answer_priors)
    return _CrossEntropy.apply((*fixed, space), *parts) / len(sources)


class _Product(torch.autograd.Function):
    """weights @ features.T, where the features are a SciPy sparse matrix."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, features: Any) -> Tensor:
        ctx.features = features
        return torch.from_numpy(features @ weights.detach().numpy().T).T.contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Tensor, None]:
        return torch.from_numpy(ctx.features.T @ gradients[0].T.contiguous().numpy()).T, None


class _CrossEntropy(torch.autograd.Function):
    """The kernel finds the gradient with the loss, while each query's memory is at hand."""

    @staticmethod
    def forward(ctx: Any, fixed: tuple[Any, ...], *parts: Tensor) -> Tensor:
        values, split = arrays(parts), len(kernels.Chains._fields)
        ctx.gradients = [np.zeros_like(value) for value in values]
        both = [(kernels.Chains(*each[:split]), softmax.Terms(*each[split:])) for each in (values, ctx.gradients)]
        return torch.tensor(softmax.cross_entropy(*fixed, *both[0], *both[1]))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Tensor | None, ...]:
        return None, *(torch.from_numpy(gradient) * gradients[0] for gradient in ctx.gradients)
