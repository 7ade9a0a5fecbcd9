"""The Neural Logic Machine as its equations are written: the oracle for the tests, and the benchmark's baseline."""

import itertools

import torch
from torch import nn


def expand(x, n):
    return x.unsqueeze(-2).expand(*x.shape[:-1], n, x.shape[-1])


def on_axis(values, axis, arity):
    """View (batch, n) values so that they run along one object axis of a predicate tensor."""
    return values.view(len(values), *(values.shape[1] if a == axis else 1 for a in range(arity)), 1)


def reduce(x):
    """∃ and ∀ over the last object, interleaved. Tuples with a repeated object count as 0 in one and 1 in the other."""
    arity, ids = x.dim() - 2, torch.arange(x.shape[1], device=x.device)[None]
    counts = torch.ones((), dtype=torch.bool, device=x.device)
    for a, b in itertools.combinations(range(arity), 2):
        counts = counts & (on_axis(ids, a, arity) != on_axis(ids, b, arity))
    counts = counts.to(x.dtype)
    kept = x * counts
    return torch.stack([kept.max(-2).values, (kept + (1 - counts)).min(-2).values], -1).flatten(-2)


def permute(x):
    arity = x.dim() - 2
    return torch.cat([x.permute(0, *axes, -1) for axes in itertools.permutations(range(1, arity + 1))], -1)


class Textbook(nn.Module):
    def __init__(self, inputs, outputs, depth, breadth, width=8, residual=False):
        super().__init__()
        self.outputs, self.residual = outputs, residual
        channels, orderings = dict(inputs), [1, 1, 2, 6, 24, 120]
        for d in range(depth):
            layer = nn.ModuleDict()
            for r in range(breadth + 1):
                gathered = channels.get(r - 1, 0) + channels.get(r, 0) + 2 * channels.get(r + 1, 0)
                if gathered:
                    layer[f"arity{r}"] = nn.Linear(gathered * orderings[r], width)
            self.add_module(f"layer{d}", layer)
            channels = {r: width + residual * channels.get(r, 0) for r in range(breadth + 1) if f"arity{r}" in layer}

    def forward(self, facts):
        n = facts[max(facts)].shape[1]
        for layer in self.children():
            reduced = {r - 1: reduce(x) for r, x in facts.items() if r}
            inferred = {}
            for name, linear in layer.items():
                r = int(name.removeprefix("arity"))
                parts = [expand(facts[r - 1], n) if r - 1 in facts else None, facts.get(r), reduced.get(r)]
                new = torch.sigmoid(linear(permute(torch.cat([part for part in parts if part is not None], -1))))
                inferred[r] = torch.cat([facts[r], new], -1) if self.residual and r in facts else new
            facts = inferred
        return {r: facts[r] for r in self.outputs}
