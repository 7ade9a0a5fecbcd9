"""What the protocols have in common, and the loop that trains on any of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from agents.datalog import Rule
from agents.runs.scores import share
from agents.tensorlog.controller import Controller
from agents.tensorlog.graph import Graph
from agents.tensorlog.kernels import Workspace
from agents.tensorlog.model import Model
from frgr_gym import InputError
from frgr_gym.facts import Facts

MAX_ATTENTION = 50_000_000  # numbers in one batch's attention
MAX_WEIGHTS = 30_000_000
ADAM: Any = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-15,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}

Rules = dict[Rule, dict[str, Any]]  # each with its confidence, support and precision


class Problem(ABC):
    name: str
    facts: Facts  # all that is known, for a saved run to answer from
    given: Facts  # what a training query may use
    graph: Graph  # the same, as operators
    labels: Graph  # the answers to learn from; its operators are the query relations
    examples: int
    depths: Sequence[int] = (3,)  # the steps to try in turn, while `needs_more_steps`
    updates = 600  # unless the user gives a number
    budget: int  # the edges that a step may cross in training
    joining = 0.0  # the share of the updates during which the chains join, one by one

    @abstractmethod
    def loss(self, model: Model, space: Workspace, examples: np.ndarray) -> Tensor:
        """The mean loss on a batch of example numbers."""

    @abstractmethod
    def choose_rules(self, model: Model) -> Rules:
        """The rules worth printing, chosen without the test's labels."""

    @abstractmethod
    def examine(self, model: Model, rules: Rules) -> dict[str, Any]:
        """The summary's "test", its "solved", and any other results."""

    def needs_more_steps(self, rules: Rules) -> bool:
        return False

    def check_size(self, steps: int, rank: int, batch: int) -> None:
        operators, heads = self.graph.operators, self.labels.operators
        if not operators:
            raise InputError("Neural LP needs a unary or binary relation to build rules from, and the facts have none.")
        width = len(operators) * steps * rank
        if width * min(batch, len(heads)) > MAX_ATTENTION or width * Controller.WIDTH > MAX_WEIGHTS:
            raise InputError(
                f"{len(operators):,} operators × {steps} steps × rank {rank} is past the limit for a batch of {batch}. "
                "Lower --rank, --steps or --batch, or leave out rare relations."
            )

    def new_controller(self, steps: int, rank: int) -> Controller:
        return Controller(len(self.labels.operators), len(self.graph.operators), steps, rank)

    def new_model(self, steps: int, rank: int, seed: int) -> Model:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            controller = self.new_controller(steps, rank)
        return Model(controller, self.graph.operators, self.labels.operators, self.labels.reflexive())

    def fit(self, model: Model, updates: int, batch: int, learning_rate: float, seed: int) -> Iterator[float]:
        """Adam over shuffled epochs, its rate falling to 0 through the second half. Yields each update's loss."""
        controller, space = model.controller, model.workspace(self.graph, self.budget)
        parameters = list(controller.parameters())
        moments = {p: (torch.zeros_like(p), torch.zeros_like(p), torch.zeros(())) for p in parameters}
        for update, examples in zip(range(updates), self._batches(batch, seed), strict=False):
            controller.awake = math.ceil(controller.rank * min(1, (update + 1) / max(self.joining * updates, 1)))
            controller.zero_grad()
            with _without_denormals():
                loss = self.loss(model, space, examples)
                loss.backward()
            if not torch.nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                raise InputError(f"Training diverged at update {update + 1}. Lower --learning-rate or --steps.")
            _adam_step(moments, learning_rate * min(1, 2 * (1 - update / updates)))
            yield loss.item()

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The example numbers in one epoch's order."""
        return rng.permutation(self.examples)

    def _batches(self, size: int, seed: int) -> Iterator[np.ndarray]:
        rng = np.random.default_rng(seed)
        while True:
            yield from map(np.sort, np.array_split(self.shuffled(rng), -(-self.examples // size)))


@torch.no_grad()
def _adam_step(moments: Mapping[Any, tuple[Tensor, Tensor, Tensor]], rate: float) -> None:
    """Torch's function, since its class Adam imports the compiler, which takes as long as importing torch."""
    rows = [(parameter, parameter.grad, *own) for parameter, own in moments.items() if parameter.grad is not None]
    parameters, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
    adam(parameters, gradients, means, squares, [], steps, lr=rate, **ADAM)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Products of attention become so small that many processors would take a slow path for each."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def quality(right: int, derived: int) -> dict[str, Any]:
    """Support is the number of true facts that a rule derives; precision, their share of all that it derives."""
    return {"support": right, "precision": share(right, derived)}
