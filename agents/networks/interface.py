"""All that training, FRGR, saving and evaluation know of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from agents.networks.shape import Shape
from frgr_gym import AtomBatch, InputError, Signature

Observations = Mapping[str, np.ndarray]  # a task's arrays, batch first; the key "present", if given, marks real objects
Scorer = Callable[[AtomBatch], np.ndarray]  # gives a logit to each action of a batch


class Network(nn.Module, ABC):
    """Gives a logit to each action or target atom of a signature, with weights that serve at any size."""

    def __init__(self, signature: Signature, shape: Shape) -> None:
        super().__init__()
        self.signature, self.shape = signature, shape

    @abstractmethod
    def forward(self, observations: Observations, allowed: np.ndarray | None = None) -> Tensor:
        """The fast form: (batch, flat actions) logits. Where the bools `allowed` are false, any finite value serves."""

    @abstractmethod
    def score(self, batch: AtomBatch) -> Tensor:
        """The general form: one logit for each row of `batch.actions`."""

    def scorer(self, static: np.ndarray | None = None, effort: float = 1) -> Scorer:
        """`score` without gradients, until the weights change. The `static` atoms are added to every state.

        A network that repeats a layer does so `effort` times as often as usual.
        """

        def logits(batch: AtomBatch) -> np.ndarray:
            with torch.inference_mode():
                return self.score(batch if static is None else batch.with_atoms(static)).numpy(force=True)

        return logits

    @abstractmethod
    def initialise(self, generator: torch.Generator, sample: Observations | AtomBatch | None) -> None:
        """Draw new weights in place, and calibrate them on the sample if there is one."""

    @abstractmethod
    def unit_weights(self) -> dict[str, Tensor]:
        """By name, the matrices that FRGR watches and the optimiser rotates: parameters, or contiguous slices."""

    @abstractmethod
    def column_names(self) -> dict[str, list[str]]:
        """For each of those matrices in turn, under its name in words, what each of its columns reads."""

    def basis_size(self, name: str) -> int:
        """The columns that one of the optimiser's bases spans: fewer than all, if a row reads alike several times."""
        return self.unit_weights()[name].shape[1]

    @abstractmethod
    def bytes_needed(self, objects: int, states: int = 1) -> int:
        """The memory that a pass over this many states takes."""

    @abstractmethod
    def work(self, objects: int) -> int:
        """Roughly, the multiplications that one state takes. Unlike a time, it is the same in every run."""

    @abstractmethod
    def shift_logits(self, amount: float) -> None:
        """Change the weights so that every logit rises by this much."""

    def new_head(self, generator: torch.Generator) -> nn.Module:
        """Optional: a second head for `forward_with`, which the recipe's `legality` trains."""
        raise InputError(f"The {self.shape.model} network cannot predict legality. Add --tune legality=0.")

    def forward_with(self, head: nn.Module, observations: Observations) -> tuple[Tensor, Tensor]:
        """The logits of the network's own head and of the second, from one pass."""
        raise NotImplementedError
