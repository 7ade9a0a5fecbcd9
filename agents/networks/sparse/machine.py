"""The torch module."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.networks.sparse import kernels, portable
from agents.networks.sparse.graph import Graph
from agents.networks.sparse.kernels import Backward, Buffers, Weights, aligned_rows
from agents.networks.sparse.layout import OWN, POOLED, RECEIVED, WIDTH, Layout
from frgr_gym.core.atoms import AtomBatch
from frgr_gym.core.signature import Signature


class SparseMachine(nn.Module):
    """Gives a logit to each action of some states, from their true atoms.

    An object's features start from an embedding of its unary atoms. In each layer, every other atom sends each of its
    objects a linear function of the others, and an object keeps the maximum of what it is sent. An action that names
    several objects is scored with its first object marked, so that the others can be related to that one.
    """

    def __init__(self, signature: Signature) -> None:
        super().__init__()
        self.layout = layout = Layout.of(signature)
        rows = layout.matrices * WIDTH, layout.matrices, len(signature.predicates) + 1, *[len(signature.schemas)] * 2
        self._rows = list(rows)
        self.weights = nn.Parameter(torch.empty(sum(rows) * WIDTH))
        self.reset_parameters()

    def parts(self, flat: Tensor) -> list[Tensor]:
        """Views of `weights`, or of anything laid out like it, as `Weights` names them."""
        matrices, *vectors = flat.view(-1, WIDTH).split(self._rows)
        return [matrices.view(-1, WIDTH, WIDTH), *vectors]

    @torch.no_grad()
    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        self.weights.copy_(torch.randn(self.weights.shape, generator=generator))
        matrices, biases, embeddings, schema_biases, schema_outputs = self.parts(self.weights)
        matrices /= math.sqrt(WIDTH)
        matrices[OWN] = 0.1 * matrices[OWN] + 0.7 * torch.eye(WIDTH, device=matrices.device)
        matrices[RECEIVED] *= 0.5
        matrices[POOLED] *= 0.1
        biases *= 0.1
        embeddings *= 0.3
        schema_biases.zero_()
        schema_outputs *= 0.1

    @property
    def on_kernels(self) -> bool:
        return self.weights.is_cpu and self.weights.dtype is torch.float32

    def forward(self, batch: AtomBatch, repeats: np.ndarray, noise: Tensor | None = None) -> Tensor:
        """`repeats` says how many layers each state goes through. In each, an object gets a row of `noise`."""
        if self.on_kernels:
            return _Kernels.apply(self.weights, self, batch, repeats, noise)
        return portable.run(self.layout, self.parts(self.weights), batch, repeats, noise)


class Engine:
    """Runs the kernels on a copy of a machine's weights. Each call recomputes only what differs from the last.

    `static` atoms hold in every state that it is given, beside the state's own. They are for `logits` alone.
    """

    def __init__(
        self, machine: SparseMachine, weights: Tensor, static: np.ndarray | None = None, noise: Tensor | None = None
    ) -> None:
        self._machine, self._layout = machine, machine.layout
        self._static = np.empty((0, 2), np.int32) if static is None else static
        matrices, *vectors = machine.parts(weights.detach())
        self._matrices = matrices
        self._weights = Weights(_as_rows(matrices.mT), *map(_as_rows, vectors))
        self._noise = aligned_rows(1) if noise is None else _as_rows(noise)
        self._room = 0, 0, 0  # for objects, atoms and repeats

    def logits(self, batch: AtomBatch, repeats: np.ndarray) -> np.ndarray:
        logits = np.empty(len(batch.actions), np.float32)
        kernels.forward(*self._arguments(batch, repeats), logits)
        return logits

    def gradient(self, batch: AtomBatch, repeats: np.ndarray, of_logits: np.ndarray) -> Tensor:
        arguments = self._arguments(batch, repeats)
        flat = torch.from_numpy(aligned_rows(len(self._machine.weights) // WIDTH)).flatten()
        gradients = Weights(*(part.view(-1, WIDTH).numpy() for part in self._machine.parts(flat)))
        buffers = Backward.sized(self._layout, self._room[0], _as_rows(self._matrices), gradients)
        kernels.backward(*arguments, buffers, of_logits)
        return flat

    def _arguments(self, batch: AtomBatch, repeats: np.ndarray) -> Sequence[Any]:
        objects, atoms, layers = kernels.room_needed(batch.objects, batch.atom_starts, repeats)
        room = self._room
        if objects > room[0] or atoms > room[1] or layers > room[2]:
            self._room = room = max(objects, room[0]), max(2 * atoms, room[1]), max(layers, room[2])
            self._graph = Graph.sized(self._layout, room[0], room[1], self._static)
            self._buffers = Buffers.sized(self._layout, room[0], room[2], self._noise)
        return self._layout, self._weights, self._buffers, self._graph, batch, repeats


def _as_rows(values: Tensor) -> np.ndarray:
    rows = aligned_rows(values.numel() // WIDTH)
    torch.from_numpy(rows).view(values.shape).copy_(values)
    return rows


class _Kernels(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        weights: Tensor,
        machine: SparseMachine,
        batch: AtomBatch,
        repeats: np.ndarray,
        noise: Tensor | None,
    ) -> Tensor:
        context.save_for_backward(weights)
        context.inputs = machine, batch, repeats, noise
        return torch.from_numpy(Engine(machine, weights, noise=noise).logits(batch, repeats))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradients: Tensor) -> Any:
        (weights,), (machine, batch, repeats, noise) = context.saved_tensors, context.inputs
        engine = Engine(machine, weights, noise=noise)
        return engine.gradient(batch, repeats, gradients.contiguous().numpy()), None, None, None, None
