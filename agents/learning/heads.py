"""From a machine's predicates to a logit for each action or target atom."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

Facts = Mapping[int, Tensor]


class TupleHead(nn.Linear):
    """One linear map on the predicates of the action's own arity."""

    def __init__(self, arity: int, channels: int) -> None:
        super().__init__(channels, 1)
        self.arity = arity

    def forward(self, facts: Facts, conclusions: Facts) -> Tensor:  # type: ignore[override]
        return (conclusions[self.arity] @ self.weight[0] + self.bias).unsqueeze(-1).flatten(1)


class WorldsHead(nn.Linear):
    """One linear map for a task that shows each thing once in each of several worlds.

    It reads each named thing's unary predicates in every world; then, if the action names two, the input relations
    between them in every world.
    """

    def __init__(self, arity: int, channels: int, worlds: int, relations: int) -> None:
        self.arity, self.worlds = arity, worlds
        self.split = [arity * worlds * channels, worlds * relations * (arity == 2)]
        super().__init__(sum(self.split), 1)

    def forward(self, facts: Facts, conclusions: Facts) -> Tensor:  # type: ignore[override]
        on_things, on_pairs = self.weight[0].split(self.split)
        things = torch.cat(conclusions[1].chunk(self.worlds, dim=1), -1)  # (batch, m, worlds × channels)
        batch, m = things.shape[:2]
        logits: Tensor = self.bias
        for k, term in enumerate(functional.linear(things, on_things.view(self.arity, -1)).unbind(-1)):
            logits = logits + term.view(batch, *(m if axis == k else 1 for axis in range(self.arity)))
        for world, weight in enumerate(on_pairs.view(self.worlds, -1) if len(on_pairs) else ()):
            within = slice(world * m, (world + 1) * m)
            logits = logits + facts[2][:, within, within] @ weight
        return logits.flatten(1)


def machine_output(arity: int, worlds: int) -> int:
    """The arity that the head reads."""
    return arity if worlds == 1 or arity == 0 else 1


def make_head(inputs: Mapping[int, int], outputs: Mapping[int, int], arity: int, worlds: int) -> nn.Linear:
    if worlds == 1 or arity == 0:
        return TupleHead(arity, outputs[arity])
    return WorldsHead(arity, outputs[1], worlds, inputs.get(2, 0))
