"""The machine as a torch operator, which `torch.compile` and `torch.export` put in a graph without looking inside.

Eager calls do not come this way, since the dispatcher costs more than a small machine does. The size of the kernels'
tape has no symbolic form, so the backward operator runs the forward pass again, and one graph serves every n.
"""

import functools
import json
from typing import Any

import torch
from torch import Tensor

from agents.nlm import portable
from agents.nlm.engine import Engine, as_mask, fits_the_kernels
from agents.nlm.structure import Structure

ARGUMENTS = "str description, Tensor weights, Tensor[] facts, Tensor? present"  # torch 2.6 cannot infer these


def describe(structure: Structure, depth: int, width: int, residual: bool) -> str:
    """A machine's arguments as text, since a graph cannot hold Python objects."""
    inputs = [(r, source.channels) for r, source in structure.inputs.items()]
    return json.dumps([inputs, list(structure.outputs), int(depth), structure.breadth, int(width), bool(residual)])


@functools.lru_cache(maxsize=8)
def engine_for(description: str) -> Engine:
    inputs, *others = json.loads(description)
    return Engine(Structure(dict(inputs), *others))


@torch.library.custom_op("frgr::logic_machine", mutates_args=(), schema=f"({ARGUMENTS}) -> Tensor[]")
def forward(description: str, weights: Tensor, facts: list[Tensor], present: Tensor | None) -> list[Tensor]:
    engine = engine_for(description)
    if fits_the_kernels(weights):
        return engine.forward(weights, facts, as_mask(present), training=False)[0]
    return [y.contiguous() for y in portable.run_in_parts(engine.structure, weights, facts, present)]


@torch.library.custom_op(
    "frgr::logic_machine_backward", mutates_args=(), schema=f"({ARGUMENTS}, Tensor[] gradients) -> Tensor[]"
)
def backward(
    description: str, weights: Tensor, facts: list[Tensor], present: Tensor | None, gradients: list[Tensor]
) -> list[Tensor]:
    """The gradients of the weights and of each input, from those of the outputs."""
    engine = engine_for(description)
    if fits_the_kernels(weights):
        tape: Any = engine.forward(weights, facts, as_mask(present), training=True)[1]
        return engine.backward(tape, weights, as_mask(present), facts[-1].shape[1], [x.shape for x in facts], gradients)
    return [x.contiguous() for x in portable.gradients(engine.structure, weights, facts, present, gradients)]


@forward.register_fake
def _output_shapes(description: str, weights: Tensor, facts: list[Tensor], present: Tensor | None) -> list[Tensor]:
    (batch, n), outputs = facts[-1].shape[:2], engine_for(description).structure.output_channels
    return [weights.new_empty(batch, *[n] * r, channels) for r, channels in outputs.items()]


@backward.register_fake
def _gradient_shapes(description: str, weights: Tensor, facts: list[Tensor], *others: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in (weights, *facts)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.description, weights, facts, present = inputs
    ctx.save_for_backward(weights, present, *facts)


def _differentiate(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    weights, present, *facts = ctx.saved_tensors
    of_weights, *of_facts = backward(ctx.description, weights, facts, present, gradients)
    return None, of_weights, of_facts, None


forward.register_autograd(_differentiate, setup_context=_save)
