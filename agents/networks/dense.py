"""The dense network: a logic machine, with a head for each schema."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from agents.networks.diagonals import Diagonals
from agents.networks.heads import machine_output, make_head
from agents.networks.interface import Network, Observations
from agents.networks.shape import Shape
from agents.nlm import LogicMachine
from agents.nlm.structure import Unit
from frgr_gym import ARITY, AtomBatch, Signature
from frgr_gym.core.dense import flat_actions, to_dense

VARIABLES = "xyzuvw"


class DenseNetwork(Network):
    def __init__(self, signature: Signature, shape: Shape) -> None:
        super().__init__(signature, shape)
        outputs = {machine_output(schema.arity, signature.worlds) for schema in signature.schemas}
        self._diagonals = Diagonals(signature.by_arity, shape.diagonal, equality=max(outputs) > 1)
        self._inputs = self._diagonals.names
        self.machine = self._new_machine(outputs)
        self.head = make_head(signature, self.machine.output_channels)

    def _new_machine(self, outputs: set[int]) -> LogicMachine:
        shape, inputs = self.shape, {arity: len(names) for arity, names in self._inputs.items()}
        return LogicMachine(inputs, outputs, shape.depth, shape.breadth, shape.width, shape.residual)

    def features(self, facts: dict[int, Tensor], present: Tensor | None) -> dict[int, Tensor]:
        return self.machine(self._diagonals.added_to(facts), present)

    def calibrate(
        self, facts: dict[int, Tensor], present: Tensor | None, generator: torch.Generator | None = None
    ) -> None:
        self.machine.calibrate(self._diagonals.added_to(facts), present)

    def forward(self, observations: Observations, allowed: np.ndarray | None = None) -> Tensor:
        facts, present = self.tensors(observations)
        return self.head(facts, self.features(facts, present))

    def forward_with(self, head: nn.Module, observations: Observations) -> tuple[Tensor, Tensor]:
        facts, present = self.tensors(observations)
        features = self.features(facts, present)
        return self.head(facts, features), head(facts, features)

    def score(self, batch: AtomBatch) -> Tensor:
        states = np.arange(len(batch.objects)).repeat(np.diff(batch.action_starts))
        actions = flat_actions(self.signature, batch.actions, int(batch.objects.max()) // self.signature.worlds)
        return self(self._padded(batch))[states, actions]

    def initialise(self, generator: torch.Generator, sample: Observations | AtomBatch | None) -> None:
        self.machine.reset_parameters(generator)
        self.head.load_state_dict(self.new_head(generator).state_dict())
        if sample is not None:
            self.calibrate(*self.tensors(self._padded(sample) if isinstance(sample, AtomBatch) else sample), generator)

    def new_head(self, generator: torch.Generator) -> nn.Module:
        head = make_head(self.signature, self.machine.output_channels)
        for linear in _linears(head):
            for values in map(Tensor.detach, linear.parameters()):
                values.copy_((2 * torch.rand(values.shape, generator=generator) - 1) / math.sqrt(linear.in_features))
        return head.to(self.machine.weights.device)

    def unit_weights(self) -> dict[str, Tensor]:
        return {f"machine.{name}": weight for name, weight in self.machine.unit_weights().items()}

    def column_names(self) -> dict[str, list[str]]:
        return machine_columns(self.machine, self._inputs)

    def basis_size(self, name: str) -> int:
        """A unit reads the same predicates under every transposition of its objects, so one basis serves them all."""
        return next(unit.gathered for unit in self.machine.structure.units if name == f"machine.{unit.name}.weight")

    def bytes_needed(self, objects: int, states: int = 1) -> int:
        facts = sum(objects**r * len(names) for r, names in self._inputs.items())
        features = sum(objects**r * channels for r, channels in self.machine.output_channels.items())
        return self.machine.engine.bytes_needed(objects) + states * (6 * facts + 4 * features)

    def work(self, objects: int) -> int:
        return sum(objects**unit.arity * unit.columns * unit.channels for unit in self.machine.structure.units)

    def shift_logits(self, amount: float) -> None:
        for linear in _linears(self.head):
            linear.bias.detach().add_(amount)

    def tensors(self, observations: Observations) -> tuple[dict[int, Tensor], Tensor | None]:
        """The machine's two arguments."""
        device, present = self.machine.weights.device, observations.get("present")
        arrays = {ARITY[key]: x.astype(np.float32) for key, x in observations.items() if key != "present"}
        facts = {arity: torch.from_numpy(x).to(device) for arity, x in arrays.items()}
        return facts, None if present is None else torch.from_numpy(present != 0).to(device)

    def _padded(self, batch: AtomBatch) -> Observations:
        observations, present = to_dense(self.signature, batch)
        return observations | {"present": present}


def _linears(head: nn.Module) -> list[nn.Linear]:
    return [module for module in head.modules() if isinstance(module, nn.Linear)]


def machine_columns(machine: LogicMachine, inputs: Mapping[int, Sequence[str]]) -> dict[str, list[str]]:
    """What each column of each unit reads, when the unit infers a predicate of (x, y, …)."""
    names = {}
    for unit in machine.structure.units:
        bound, columns = VARIABLES[unit.arity], []
        for axes, source in itertools.product(itertools.permutations(range(unit.arity)), unit.sources):
            arguments = [VARIABLES[axes.index(place)] for place in range(unit.arity)] + [bound]
            quantifiers = (f"∃{bound} ", f"∀{bound} ") if source.arity > unit.arity else ("",)
            for channel in range(source.channels):
                name = f"{source.name}[{channel}]" if isinstance(source, Unit) else inputs[source.arity][channel]
                atom = f"{' '.join(name.split())}({', '.join(arguments[: source.arity])})"
                columns += [quantifier + atom for quantifier in quantifiers]
        names[f"layer {unit.layer}, arity {unit.arity}"] = columns
    return names
