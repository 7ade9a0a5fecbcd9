"""The machine in torch operations, for any device and dtype, on the same rows and index tables as the kernels."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from agents.nlm.limits import require_memory
from agents.nlm.structure import Source, Structure, Unit
from agents.nlm.tuples import DUPLICATE, count_cells, list_cells, transpositions

PART_BYTES = 2**30  # in inference, a batch that needs more goes through in parts


def slices(structure: Structure, unit: Unit, flat: Tensor) -> tuple[Tensor, Tensor]:
    start = structure.offsets[unit]
    end = start + unit.channels * unit.columns
    return flat[start:end].view(unit.channels, unit.columns), flat[end : end + unit.channels]


class Index(NamedTuple):
    """`tuples.Cells` on a device."""

    objects: Tensor
    faces: Tensor
    targets: Tensor
    offsets: Tensor  # (cells,): the tuple's position in a flattened tensor
    sources: Tensor  # (n ** arity,): the cell at each position


@functools.lru_cache(maxsize=8)
def _index(n: int, arity: int, repeats_up_to: int, device: torch.device) -> Index:
    cells = count_cells(n, arity, arity <= repeats_up_to)
    require_memory(cells * (2 * arity + 3) * 12, n, cells)
    tables = list_cells(n, arity, repeats_up_to)
    offsets = tables.objects @ n ** np.arange(arity)[::-1]
    originals = np.flatnonzero(tables.targets != DUPLICATE) if arity <= repeats_up_to else np.zeros(0, int)
    return Index(*(_on(device, table) for table in (*tables, offsets, originals[offsets[originals].argsort()])))


@functools.cache
def _transpositions(arity: int, dropped: int | None, device: torch.device) -> Tensor:
    return _on(device, transpositions(arity, dropped))


def _on(device: torch.device, table: np.ndarray) -> Tensor:
    """A plain tensor, whatever mode or transform is active: it is cached, and any other caller may use it next."""
    with torch.inference_mode(False), torch._C._DisableFuncTorch(), _disable_current_modes():
        return torch.as_tensor(table, dtype=torch.int64, device=device)


def _convolve(x: Tensor, weight: Tensor, arity: int, dropped: int | None = None) -> Tensor:
    """Permute and multiply: x is (batch, cells, channels), and weight (width, transpositions, channels)."""
    under = _transpositions(arity, dropped, x.device)
    (batch, cells, channels), width, orderings = x.shape, len(weight), len(under)
    matrix = weight[:, under].permute(2, 3, 1, 0).reshape(orderings * channels, -1)
    return (x.reshape(batch, cells // orderings, orderings * channels) @ matrix).view(batch, cells, width)


def _bytes_per_instance(structure: Structure, facts: list[Tensor]) -> int:
    cells = structure.cells(facts[-1].shape[1])
    return facts[-1].element_size() * sum(cells[u.arity] * (u.gathered + 3 * u.channels) for u in structure.units)


def run_in_parts(structure: Structure, weights: Tensor, facts: list[Tensor], present: Tensor | None) -> list[Tensor]:
    """`run`, on as many instances at a time as suit a small GPU. A backward pass would keep them all anyway."""
    batch = len(facts[-1])
    size = batch if torch.is_grad_enabled() else max(1, PART_BYTES // max(1, _bytes_per_instance(structure, facts)))
    if batch <= size:
        return run(structure, weights, facts, present)
    parts = [
        run(structure, weights, [x[rows] for x in facts], None if present is None else present[rows])
        for rows in (slice(first, first + size) for first in range(0, batch, size))
    ]
    return [torch.cat(outputs) for outputs in zip(*parts, strict=True)]


def gradients(
    structure: Structure, weights: Tensor, facts: list[Tensor], present: Tensor | None, of_outputs: list[Tensor]
) -> tuple[Tensor, ...]:
    """Of the weights and of each input."""
    return torch.func.vjp(lambda w, *xs: run(structure, w, list(xs), present), weights, *facts)[1](of_outputs)


def run(
    structure: Structure,
    weights: Tensor,
    facts: list[Tensor],
    present: Tensor | None,
    adjust: Callable[[Unit, Tensor, Tensor], Tensor] = lambda unit, z, real: z,
) -> list[Tensor]:
    """The outputs by rising arity. `adjust` may replace a sigmoid's input, and sees which cells are not padding."""
    (batch, n), device = facts[-1].shape[:2], facts[-1].device
    if device.type == "cpu":
        require_memory(batch * _bytes_per_instance(structure, facts), n)
    index = [_index(n, r, max(structure.outputs), device) for r in range(structure.top_arity + 1)]
    if present is None:
        present = torch.ones(batch, n, dtype=torch.bool, device=device)
    real = [present[:, cells.objects].all(-1, keepdim=True) for cells in index]  # (batch, cells, 1)

    values: dict[Source, Tensor] = {}  # (batch, cells, channels)
    for (r, source), x in zip(structure.inputs.items(), facts, strict=True):
        values[source] = x.reshape(batch, n**r, source.channels)[:, index[r].offsets].where(real[r], 0)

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
        r, (weight, bias) = unit.arity, slices(structure, unit, weights)
        weight, split = weight.view(unit.channels, math.factorial(r), -1), sum(s.channels for s in unit.expanded)
        z = bias.expand(batch, len(index[r].targets), -1)
        if own := [values[source] for source in unit.same] + [reduce(source) for source in unit.reduced]:
            z = z + _convolve(torch.cat(own, -1), weight[..., split:], r)
        for k in range(r if split else 0):
            below = torch.cat([values[source] for source in unit.expanded], -1)
            z = z + _convolve(below, weight[..., :split], r, k)[:, index[r].faces[:, k]]
        values[unit] = adjust(unit, z, real[r][..., 0]).sigmoid()

    outputs = []
    for r, sources in structure.outputs.items():
        y = torch.cat([values[source] for source in sources], -1).where(real[r], 0)
        outputs.append(y[:, index[r].sources].view(batch, *[n] * r, y.shape[-1]))
    return outputs
