"""The torch module."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from agents.nlm import operators, portable, transforms
from agents.nlm.engine import Engine, fits_the_kernels, in_a_transform
from agents.nlm.structure import Structure, Unit
from frgr_gym import InputError

STD_EPSILON = 0.02  # so that a unit that hardly varies on a sample does not get huge weights


class LogicMachine(nn.Module):
    """A Neural Logic Machine: predicates in, predicates out, with weights that do not depend on the number of objects.

    Args:
        inputs: how many predicates come in at each arity.
        outputs: the arities to return.
        depth: the number of layers.
        breadth: the highest arity inside the machine.
        width: the predicates that each unit infers.
        residual: whether a layer passes its inputs on, ahead of its own predicates.

    The units' weights are slices of one parameter, `weights`, which spares autograd and the optimiser a few dozen calls
    a step. `state_dict` and `load_state_dict` speak of the slices: `layer{d}.arity{r}.weight` and `.bias`.
    """

    def __init__(
        self,
        inputs: Mapping[int, int],
        outputs: Iterable[int],
        depth: int,
        breadth: int,
        width: int = 8,
        residual: bool = False,
    ) -> None:
        super().__init__()
        self.structure = Structure(inputs, outputs, depth, breadth, width, residual)
        self.output_channels = self.structure.output_channels
        self._description = operators.describe(self.structure, depth, width, residual)
        self.weights = nn.Parameter(torch.empty(self.structure.size))
        self.reset_parameters()

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        """Draw every unit as `nn.Linear` does."""
        for unit in self.structure.units:
            for values in self.slices(unit, self.weights.detach()):
                values.copy_((2 * torch.rand(values.shape, generator=generator) - 1) / math.sqrt(unit.columns))

    @torch.no_grad()
    def calibrate(self, facts: Mapping[int, Tensor], present: Tensor | None = None) -> None:
        """Shift and scale each unit, in turn, so that on these facts its sigmoids get inputs of mean 0 and variance 1.

        Drawn as `nn.Linear` draws them, a few layers of sigmoids give nearly the same value for every tuple, and no
        gradient reaches the first. Call this once, before training.
        """

        def standardise(unit: Unit, z: Tensor, real: Tensor) -> Tensor:
            if not real.any():  # fewer objects than the unit's arity
                return z
            weight, bias = self.slices(unit, self.weights)
            std, mean = torch.std_mean(z[real], dim=0, correction=0)
            scale = 1 / (std + STD_EPSILON)
            shifted = (z - mean) * scale  # first, since z may be a view of the bias
            weight.mul_(scale[:, None])
            bias.sub_(mean).mul_(scale)
            return shifted

        tensors = self._check(facts, present, self.weights)
        portable.run(self.structure, self.weights, tensors, present, standardise)

    def slices(self, unit: Unit, flat: Tensor) -> tuple[Tensor, Tensor]:
        """A unit's (width, columns) weight and its bias, as views of `weights` or of anything laid out like it."""
        return portable.slices(self.structure, unit, flat)

    def unit_weights(self) -> dict[str, Tensor]:
        """Each unit's weight matrix, as a view of the parameter `weights`."""
        return {f"{unit.name}.weight": self.slices(unit, self.weights)[0] for unit in self.structure.units}

    @functools.cached_property
    def engine(self) -> Engine:
        return Engine(self.structure)

    def forward(self, facts: Mapping[int, Tensor], present: Tensor | None = None) -> dict[int, Tensor]:
        """From (batch, n, …, n, predicates) tensors by arity to the same.

        `present` is (batch, n) and false for padding, which changes nothing else and whose own outputs are 0.
        """
        weights = self.weights
        if isinstance(weights, torch.fx.Proxy):
            raise InputError("torch.fx.symbolic_trace cannot trace a LogicMachine. Use torch.compile or torch.export.")
        tensors = self._check(facts, present, weights)
        compiling, kernels = torch.compiler.is_compiling(), fits_the_kernels(weights)
        outputs: Iterable[Tensor]
        if in_a_transform():
            outputs = transforms.run(self._description, weights, tensors, present)
        elif compiling or (kernels and torch._C._len_torch_dispatch_stack()):  # a tracer cannot follow the kernels
            outputs = operators.forward(self._description, weights, tensors, present)
        elif kernels:
            outputs = self.engine.run(weights, tensors, present)
        else:
            outputs = portable.run_in_parts(self.structure, weights, tensors, present)
        return dict(zip(self.output_channels, outputs, strict=False))

    def _check(self, facts: Mapping[int, Tensor], present: Tensor | None, weights: Tensor) -> list[Tensor]:
        """The inputs by rising arity, in the weights' dtype. The kernels rely on these shapes."""
        inputs = self.structure.inputs
        if weights.shape != (self.structure.size,):
            raise InputError(f"This machine has {self.structure.size} weights; got shape {tuple(weights.shape)}.")
        if not isinstance(facts, Mapping) or facts.keys() != inputs.keys():
            given = list(facts) if isinstance(facts, Mapping) else type(facts).__name__
            raise InputError(f"Expected a dict with a tensor for each of the arities {list(inputs)}; got {given}.")
        tensors = [facts[r] for r in inputs]
        batch, n = (*getattr(tensors[-1], "shape", ()), 0, 0)[:2]
        for i, (r, source) in enumerate(inputs.items()):
            x, shape = tensors[i], (batch, *[n] * r, source.channels)
            if not isinstance(x, Tensor) or x.shape != shape or x.device != weights.device:
                _refuse(f"arity {r} as (batch, {'n, ' * r}predicates)", shape, weights, x)
            if x.dtype is not weights.dtype:
                tensors[i] = x.to(weights.dtype)
        if present is not None and not (
            isinstance(present, Tensor)
            and (present.shape, present.dtype, present.device) == ((batch, n), torch.bool, weights.device)
        ):
            _refuse("`present` as bool (batch, n)", (batch, n), weights, present)
        return tensors

    def _named_slices(self, prefix: str, flat: Tensor) -> dict[str, Tensor]:
        return {
            f"{prefix}{unit.name}.{name}": values
            for unit in self.structure.units
            for name, values in zip(("weight", "bias"), self.slices(unit, flat), strict=True)
        }

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if prefix + "weights" in destination:  # pruning and parametrizations store it under other names
            destination.update(self._named_slices(prefix, destination.pop(prefix + "weights")))

    def _load_from_state_dict(self, *arguments: Any) -> None:
        with self.register_load_state_dict_pre_hook(LogicMachine._join_slices):  # it runs after the user's hooks
            super()._load_from_state_dict(*arguments)

    def _join_slices(
        self,
        state: dict[str, Tensor],
        prefix: str,
        metadata: dict[str, Any],
        strict: bool,
        missing: list[str],
        unexpected: list[str],
        errors: list[str],
    ) -> None:
        """Replace the units' entries in `state` with one for `weights`, which torch then loads as any parameter."""
        if "weights" not in self._parameters:
            return
        assign, joined = metadata.get("assign_to_params_buffers"), self.weights.detach()
        slices, given = self._named_slices(prefix, joined), {}
        for name, own in slices.items():
            if name not in state:
                missing.append(name)
            elif isinstance(values := state.pop(name), Tensor) and values.shape == own.shape:
                given[name] = values.detach()
            else:
                errors.append(f"{name} should be a tensor of shape {tuple(own.shape)}; got {_show(values)}.")
        if joined.is_meta and any(not x.is_meta for x in given.values()) and not (assign and len(given) == len(slices)):
            errors.append("A machine on the meta device loads only with assign=True, and needs every unit's weights.")
        elif given:
            like = next(iter(given.values())) if assign else joined
            joined = torch.cat([given.get(name, own).to(like).flatten() for name, own in slices.items()])
        if prefix + "weights" in state:
            unexpected.append(prefix + "weights")
        state[prefix + "weights"] = joined

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "engine"}

    def extra_repr(self) -> str:
        return f"{len(self.structure.units)} units, {self.structure.size} weights, outputs={self.output_channels}"


def _show(given: object) -> str:
    if isinstance(given, Tensor):
        return f"{given.dtype} {tuple(given.shape)} on {given.device}"
    return type(given).__name__


def _refuse(what: str, shape: tuple[int, ...], weights: Tensor, given: object) -> None:
    raise InputError(f"Expected {what}: a tensor of shape {shape} on {weights.device}. Got {_show(given)}.")
