"""The machine in torch operations, for any device and dtype, on the same rows and index tables as the kernels."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.nlm.limits import require_memory
from agents.nlm.structure import Source, Structure, Unit
from agents.nlm.tuples import DUPLICATE, count_cells, list_cells, transpositions


class Index(NamedTuple):
    """`tuples.Cells` on a device."""

    objects: Tensor
    faces: Tensor
    targets: Tensor
    places: Tensor  # (cells,): the tuple's place in a flattened tensor


@functools.lru_cache(maxsize=8)
def _index(n: int, arity: int, repeats_up_to: int, device: torch.device) -> Index:
    cells = count_cells(n, arity, arity <= repeats_up_to)
    require_memory(cells * (2 * arity + 2) * 12, n, cells)
    tables = list_cells(n, arity, repeats_up_to)
    with torch.inference_mode(False):
        places = tables.objects @ n ** np.arange(arity)[::-1]
        return Index(*(torch.as_tensor(table, dtype=torch.int64, device=device) for table in (*tables, places)))


def _convolve(x: Tensor, weight: Tensor, under: np.ndarray) -> Tensor:
    """Permute and multiply: x is (batch, cells, channels), and weight (width, transpositions, channels)."""
    (batch, cells, channels), width, orderings = x.shape, len(weight), len(under)
    matrix = weight[:, torch.from_numpy(under).to(x.device)].permute(2, 3, 1, 0).reshape(orderings * channels, -1)
    return (x.reshape(batch, cells // orderings, orderings * channels) @ matrix).view(batch, cells, width)


def run(
    structure: Structure,
    parameters: Callable[[Unit], tuple[Tensor, Tensor]],
    facts: list[Tensor],
    present: Tensor | None,
    adjust: Callable[[Unit, Tensor, Tensor], Tensor] = lambda unit, z, real: z,
) -> list[Tensor]:
    """The outputs by rising arity. `adjust` may replace a sigmoid's input, and sees which cells are not padding."""
    (batch, n), device = facts[-1].shape[:2], facts[-1].device
    index = [_index(n, r, max(structure.outputs), device) for r in range(structure.top_arity + 1)]
    if device.type == "cpu":
        floats = sum(len(index[unit.arity].targets) * (unit.gathered + 3 * unit.channels) for unit in structure.units)
        require_memory(batch * floats * facts[-1].element_size(), n)
    if present is None:
        present = torch.ones(batch, n, dtype=torch.bool, device=device)
    real = [present[:, cells.objects].all(-1, keepdim=True) for cells in index]  # (batch, cells, 1)

    values: dict[Source, Tensor] = {}  # (batch, cells, channels)
    for (r, source), x in zip(structure.inputs.items(), facts, strict=True):
        values[source] = x.reshape(batch, n**r, source.channels)[:, index[r].places].where(real[r], 0)

    reductions: dict[Source, Tensor] = {}

    def reduce(source: Source) -> Tensor:
        if source not in reductions:
            x, r = values[source], source.arity
            counts = real[r] & (index[r].targets >= 0)[:, None]
            spare = len(index[r - 1].targets)  # the tuples that take no part are reduced into a cell of their own
            targets = index[r].targets[:, None].where(counts, spare).expand_as(x)
            both = [
                x.new_full((batch, spare + 1, source.channels), start).scatter_reduce(
                    1, targets, x, how, include_self=r > 1
                )
                for start, how in ((0.0, "amax"), (1.0, "amin"))
            ]
            reductions[source] = torch.stack(both, -1)[:, :spare].flatten(2)
        return reductions[source]

    for unit in structure.units:
        r, (weight, bias) = unit.arity, parameters(unit)
        weight, split = weight.view(unit.channels, math.factorial(r), -1), sum(s.channels for s in unit.expanded)
        z = bias.expand(batch, len(index[r].targets), -1)
        if own := [values[source] for source in unit.same] + [reduce(source) for source in unit.reduced]:
            z = z + _convolve(torch.cat(own, -1), weight[..., split:], transpositions(r))
        for k in range(r if split else 0):
            below = torch.cat([values[source] for source in unit.expanded], -1)
            z = z + _convolve(below, weight[..., :split], transpositions(r, k))[:, index[r].faces[:, k]]
        values[unit] = adjust(unit, z, real[r][..., 0]).sigmoid()

    outputs = []
    for r, sources in structure.outputs.items():
        cells = torch.nonzero(index[r].targets != DUPLICATE)[:, 0]
        y = torch.cat([values[source] for source in sources], -1).where(real[r], 0)
        outputs.append(y[:, cells[index[r].places[cells].argsort()]].view(batch, *[n] * r, y.shape[-1]))
    return outputs
