"""From a logic machine's inputs and output features to a logit for each action or target atom."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from frgr_gym import Signature

ByArity = Mapping[int, Tensor]


class TupleHead(nn.Linear):
    """One linear map on the features of the schema's own arity."""

    def __init__(self, arity: int, channels: int) -> None:
        super().__init__(channels, 1)
        self.arity = arity

    def forward(self, facts: ByArity, features: ByArity) -> Tensor:  # type: ignore[override]
        return functional.linear(features[self.arity], self.weight, self.bias).flatten(1)


class WorldsHead(nn.Linear):
    """One linear map for a task that shows each thing once in each of several worlds.

    It reads each named thing's unary features in every world; then, if the action names two, the input relations
    between them in every world.
    """

    def __init__(self, arity: int, channels: int, worlds: int, relations: int) -> None:
        self.arity, self.worlds = arity, worlds
        self.split = [arity * worlds * channels, worlds * relations * (arity == 2)]
        super().__init__(sum(self.split), 1)

    def forward(self, facts: ByArity, features: ByArity) -> Tensor:  # type: ignore[override]
        on_things, on_pairs = self.weight.split_with_sizes(self.split, 1)
        things = torch.cat(features[1].chunk(self.worlds, dim=1), -1)  # (batch, m, worlds × channels)
        batch, m, _ = things.shape
        logits: Tensor = self.bias
        if self.split[1]:
            across = facts[2].reshape(batch, self.worlds, m, self.worlds, m, facts[2].shape[-1])
            within = across.diagonal(0, 1, 3).mT.flatten(3)  # (batch, m, m, worlds × relations)
            logits = functional.linear(within, on_pairs, logits).squeeze(-1)
        for k, term in enumerate(functional.linear(things, on_things.view(self.arity, -1)).unbind(-1)):
            logits = logits + term.view(batch, *(m if axis == k else 1 for axis in range(self.arity)))
        return logits.flatten(1)


class SchemaHeads(nn.ModuleList):
    """A head for each schema. The flat actions are the schemas' blocks in turn."""

    def forward(self, facts: ByArity, features: ByArity) -> Tensor:
        return torch.cat([head(facts, features) for head in self], 1)


def machine_output(arity: int, worlds: int) -> int:
    """The arity that a schema's head reads."""
    return arity if worlds == 1 or arity == 0 else 1


def make_head(signature: Signature, outputs: Mapping[int, int]) -> nn.Module:
    worlds, relations = signature.worlds, len(signature.by_arity.get(2, ()))
    heads = [
        TupleHead(r, outputs[r]) if worlds == 1 or r == 0 else WorldsHead(r, outputs[1], worlds, relations)
        for r in (schema.arity for schema in signature.schemas)
    ]
    return SchemaHeads(heads) if len(heads) > 1 else heads[0]
