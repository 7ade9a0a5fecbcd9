"""The weight matrices that FRGR watches, as one list of rows."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from agents.frgr.mining import NONE
from frgr_gym import InputError

Item = tuple[str, int, int]  # a weight's name, a row and a column


class Weights:
    """A model's matrices, one under another. A choice of weights is a column, or NONE, for each of their rows."""

    def __init__(self, model: nn.Module) -> None:
        found = _trainable(_unit_weights(model)) or _trainable(_linear_weights(model))
        if not found:
            raise InputError(f"FRGR needs a logic machine or Linear layers to train; {type(model).__name__} has none.")
        self.names, self.matrices = list(found), list(found.values())
        heights, widths = np.array([matrix.shape for matrix in self.matrices]).T
        self.rows = int(heights.sum())
        self._matrix_of_row = np.repeat(np.arange(len(found)), heights)
        self._first_rows = heights.cumsum() - heights
        row_widths = widths[self._matrix_of_row]
        self._row_starts = row_widths.cumsum() - row_widths  # in the matrices flattened and joined
        self._addresses: list[int] = []
        self._views: _Views | None = None

    def largest(self) -> np.ndarray:
        """The column of each row's largest signed weight (Equation 1)."""
        if views := self._numpy_views():
            return np.concatenate([matrix.argmax(1) for matrix in views.matrices])
        return torch.cat([matrix.detach().argmax(1) for matrix in self.matrices]).cpu().numpy()

    def l1(self, columns: np.ndarray) -> torch.Tensor:
        """The sum of the chosen weights' magnitudes."""
        flat = torch.cat([matrix.flatten() for matrix in self.matrices])
        return flat[torch.from_numpy(self._places(columns))].abs().sum()

    def add_l1_gradient(self, columns: np.ndarray, scale: float) -> None:
        """Do what `(scale * l1(columns)).backward()` does; on the CPU, with no graph."""
        if not (views := self._numpy_views()):
            with torch.enable_grad():
                (scale * self.l1(columns)).backward()
            return
        places = self._places(columns)
        views.gradient.fill(0)
        views.gradient[places] = scale * np.sign(np.concatenate(views.matrices, axis=None)[places])
        with torch.no_grad():
            torch._foreach_add_([_gradient(matrix) for matrix in self.matrices], views.gradient_parts)

    def items(self, columns: np.ndarray) -> list[Item]:
        """The chosen weights by name."""
        return [
            (self.names[matrix], row - int(self._first_rows[matrix]), int(columns[row]))
            for row, matrix in enumerate(self._matrix_of_row)
            if columns[row] != NONE
        ]

    def _places(self, columns: np.ndarray) -> np.ndarray:
        return (self._row_starts + columns)[columns != NONE]

    def _numpy_views(self) -> "_Views | None":
        # `model.to(...)` and the like give a parameter new memory, which leaves a view of it stale.
        addresses = [matrix.data_ptr() for matrix in self.matrices]
        if addresses != self._addresses:
            viewable = all(m.is_cpu and m.dtype in (torch.float32, torch.float64) for m in self.matrices)
            self._addresses, self._views = addresses, _Views(self.matrices) if viewable else None
        return self._views


class _Views:
    """On matrices this small, a NumPy call costs a fraction of a torch call."""

    def __init__(self, matrices: list[nn.Parameter]) -> None:
        self.matrices = [matrix.detach().numpy() for matrix in matrices]
        self.gradient = np.zeros_like(np.concatenate(self.matrices, axis=None))
        parts = torch.from_numpy(self.gradient).split([matrix.numel() for matrix in matrices])
        self.gradient_parts = [part.view_as(matrix) for part, matrix in zip(parts, matrices, strict=True)]


def _gradient(matrix: nn.Parameter) -> torch.Tensor:
    if (gradient := matrix.grad) is None:
        gradient = matrix.grad = torch.zeros_like(matrix)
    return gradient


def _unit_weights(model: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    for prefix, module in model.named_modules():
        if callable(unit_weights := getattr(module, "unit_weights", None)):
            yield from ((f"{prefix}.{name}", weight) for name, weight in unit_weights().items())


def _linear_weights(model: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    for prefix, module in model.named_modules():
        if isinstance(module, nn.Linear):
            if nn.parameter.is_lazy(module.weight):
                raise InputError("The model has a lazy layer with no weights yet. Run it once before making FRGR.")
            yield f"{prefix}.weight", module.weight


def _trainable(weights: Iterator[tuple[str, torch.Tensor]]) -> dict[str, nn.Parameter]:
    """Those that an optimiser moves; a matrix that layers share counts once."""
    found: dict[int, tuple[str, nn.Parameter]] = {}
    for name, weight in weights:
        if isinstance(weight, nn.Parameter) and weight.requires_grad and weight.numel():
            found.setdefault(id(weight), (name.removeprefix("."), weight))
    return dict(found.values())
