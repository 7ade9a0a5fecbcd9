"""The weight matrices that FRGR watches, as one list of rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from agents.frgr.mining import NONE
from frgr_gym import InputError
from frgr_gym.support.compiled import kernel

Item = tuple[str, int, int]  # a weight's name, a row and a column


class Matrix(NamedTuple):
    """A whole parameter, as in a Linear layer, or a slice of one, as in a logic machine."""

    name: str
    parameter: nn.Parameter
    offset: int
    rows: int
    columns: int

    def values(self) -> Tensor:
        flat = self.parameter.detach().flatten()
        return flat[self.offset : self.offset + self.rows * self.columns].view(self.rows, self.columns)


class Weights:
    """A model's matrices, one under another. A choice of weights is a column, or NONE, for each of their rows."""

    def __init__(self, model: nn.Module) -> None:
        # A matrix that layers share counts once.
        found = {(matrix.parameter, matrix.offset): matrix for matrix in _matrices(model)}
        if not found:
            raise InputError(f"FRGR needs a logic machine or Linear layers to train; {type(model).__name__} has none.")
        self.matrices = list(found.values())
        self.parameters = list(dict.fromkeys(matrix.parameter for matrix in self.matrices))
        self.rows = sum(matrix.rows for matrix in self.matrices)
        # Where each row starts, in the parameters flattened and joined.
        sizes = [parameter.numel() for parameter in self.parameters]
        starts = dict(zip(self.parameters, np.cumsum(sizes) - sizes, strict=True))
        rows = [starts[each.parameter] + each.offset + each.columns * np.arange(each.rows) for each in self.matrices]
        self._row_starts = np.concatenate(rows)
        self._row_lengths = np.concatenate([np.full(matrix.rows, matrix.columns) for matrix in self.matrices])
        self._addresses: list[int] = []
        self._views: _Views | None = None

    def largest(self) -> np.ndarray:
        """The column of each row's largest signed weight (Equation 1)."""
        if views := self._numpy_views():
            return _largest(views.flat(), self._row_starts, self._row_lengths)
        return torch.cat([matrix.values().argmax(1) for matrix in self.matrices]).cpu().numpy()

    def l1(self, columns: np.ndarray) -> Tensor:
        """The sum of the chosen weights' magnitudes."""
        flat = torch.cat([parameter.flatten() for parameter in self.parameters])
        return flat[torch.from_numpy(self._places(columns))].abs().sum()

    def add_l1_gradient(self, columns: np.ndarray, scale: float) -> None:
        """Do what `(scale * l1(columns)).backward()` does; on the CPU, with no graph."""
        if not (views := self._numpy_views()):
            with torch.enable_grad():
                (scale * self.l1(columns)).backward()
            return
        places = self._places(columns)
        views.gradient.fill(0)
        views.gradient[places] = scale * np.sign(views.flat()[places])
        with torch.no_grad():
            torch._foreach_add_([_gradient(parameter) for parameter in self.parameters], views.gradient_parts)

    def items(self, columns: np.ndarray) -> list[Item]:
        """The chosen weights by name."""
        rows = ((matrix.name, row) for matrix in self.matrices for row in range(matrix.rows))
        return [(*row, column) for row, column in zip(rows, columns.tolist(), strict=True) if column != NONE]

    def _places(self, columns: np.ndarray) -> np.ndarray:
        return (self._row_starts + columns)[columns != NONE]

    def _numpy_views(self) -> _Views | None:
        # `model.to(...)` and the like give a parameter new memory, which leaves a view of it stale.
        addresses = [parameter.data_ptr() for parameter in self.parameters]
        if addresses != self._addresses:
            self._addresses, self._views = addresses, _Views(self) if all(map(_is_viewable, self.parameters)) else None
        return self._views


class _Views:
    """On matrices this small, a NumPy call costs a fraction of a torch call."""

    def __init__(self, weights: Weights) -> None:
        self.parameters = [parameter.detach().numpy() for parameter in weights.parameters]
        self.gradient = np.zeros_like(self.flat())
        parts = torch.from_numpy(self.gradient).split([values.size for values in self.parameters])
        self.gradient_parts = [part.view(values.shape) for part, values in zip(parts, self.parameters, strict=True)]

    def flat(self) -> np.ndarray:
        return np.concatenate(self.parameters, axis=None)


@kernel
def _largest(flat: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    columns = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        values, largest = flat[starts[row] : starts[row] + lengths[row]], -np.inf
        for column in range(len(values)):
            if values[column] > largest:
                columns[row], largest = column, values[column]
    return columns


def _is_viewable(parameter: nn.Parameter) -> bool:
    return parameter.is_cpu and parameter.is_contiguous() and parameter.dtype in (torch.float32, torch.float64)


def _gradient(parameter: nn.Parameter) -> Tensor:
    if (gradient := parameter.grad) is None:
        gradient = parameter.grad = torch.zeros_like(parameter)
    return gradient


def _matrices(model: nn.Module) -> Iterator[Matrix]:
    """The machines' units, or with no machine the Linear layers' weights: those that an optimiser moves."""
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise InputError("The model has a lazy layer with no weights yet. Run it once before making FRGR.")
    has_machine = any(hasattr(module, "unit_weights") for module in model.modules())
    for prefix, module in model.named_modules():
        if callable(unit_weights := getattr(module, "unit_weights", None)):
            weights = unit_weights()
        elif isinstance(module, nn.Linear) and not has_machine:
            weights = {"weight": module.weight}
        else:
            continue
        for name, weight in weights.items():
            for parameter in module.parameters():
                offset = (weight.data_ptr() - parameter.data_ptr()) // parameter.element_size()
                if parameter.requires_grad and 0 <= offset < parameter.numel():
                    yield Matrix(f"{prefix}.{name}".removeprefix("."), parameter, offset, *weight.shape)
