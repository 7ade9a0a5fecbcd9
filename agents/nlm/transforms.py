"""The machine inside `torch.func` and forward-mode AD, whose tensors carry more than the kernels can see.

First derivatives in reverse mode and `vmap` go to the kernels' operators. All else uses the torch operations.
"""

from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import TransformType, get_interpreter_stack
from torch.autograd import forward_ad

from agents.nlm import operators, portable
from agents.nlm.engine import fits_the_kernels


@torch._disable_dynamo  # `torch.compiler.disable`, without importing the compiler until it is called
def run(description: str, weights: Tensor, facts: list[Tensor], present: Tensor | None) -> list[Tensor]:
    if fits_the_kernels(weights) and _only_grad_and_vmap():
        return _Forward.apply(description, present, weights, *facts)
    return portable.run_in_parts(operators.engine_for(description).structure, weights, facts, present)


def _only_grad_and_vmap() -> bool:
    active = {transform.key() for transform in get_interpreter_stack() or ()}
    return forward_ad._current_level < 0 and active <= {TransformType.Grad, TransformType.Vmap}


def _split(description: str, tensors: tuple[Tensor, ...]) -> tuple[list[Tensor], list[Tensor]]:
    """The inputs, and the outputs' gradients that follow them."""
    inputs = len(operators.engine_for(description).structure.inputs)
    return list(tensors[:inputs]), list(tensors[inputs:])


def _portable_backward(description: str, present: Tensor | None, weights: Tensor, *tensors: Tensor) -> Any:
    facts, gradients = _split(description, tensors)
    return portable.gradients(operators.engine_for(description).structure, weights, facts, present, gradients)


class _Function(torch.autograd.Function):
    """Of a description, `present`, the weights and further tensors that have the batch first."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.description = inputs[0]
        ctx.save_for_backward(*inputs[1:])

    @classmethod
    def vmap(cls, info: Any, dims: tuple[int | None, ...], *inputs: Any) -> Any:
        calls = [
            cls.apply(*(x if dim is None else x.select(dim, i) for x, dim in zip(inputs, dims, strict=True)))
            for i in range(info.batch_size)
        ]
        return tuple(torch.stack(results) for results in zip(*calls, strict=True)), 0


class _Forward(_Function):
    @staticmethod
    def forward(description: str, present: Tensor | None, weights: Tensor, *facts: Tensor) -> Any:
        return tuple(operators.forward(description, weights, list(facts), present))

    @staticmethod
    @torch._disable_dynamo
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        backward = _Backward.apply if _only_grad_and_vmap() else _portable_backward
        return None, None, *backward(ctx.description, *ctx.saved_tensors, *gradients)

    @classmethod
    def vmap(cls, info: Any, dims: tuple[int | None, ...], *inputs: Any) -> Any:
        """Calls that share their weights make one larger batch."""
        if dims[2] is not None:
            return super().vmap(info, dims, *inputs)

        def stacked(i: int) -> Tensor:
            return (
                inputs[i].expand(info.batch_size, *inputs[i].shape)
                if dims[i] is None
                else inputs[i].movedim(dims[i], 0)
            )

        facts = [stacked(i) for i in range(3, len(inputs))]
        present = None if inputs[1] is None else stacked(1).flatten(0, 1)
        outputs = cls.apply(inputs[0], present, inputs[2], *(x.flatten(0, 1) for x in facts))
        return tuple(y.unflatten(0, facts[0].shape[:2]) for y in outputs), 0


class _Backward(_Function):
    @staticmethod
    def forward(description: str, present: Tensor | None, weights: Tensor, *tensors: Tensor) -> Any:
        facts, gradients = _split(description, tensors)
        return tuple(operators.backward(description, weights, facts, present, gradients))

    @staticmethod
    @torch._disable_dynamo
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        present, *tensors = ctx.saved_tensors
        vjp = torch.func.vjp(lambda *xs: _portable_backward(ctx.description, present, *xs), *tensors)[1]
        return None, None, *vjp(gradients)
