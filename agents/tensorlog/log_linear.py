"""The controller for link prediction, whose chains add up as evidence in a log-linear model."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.tensorlog.controller import Attention, Controller
from agents.tensorlog.graph import CLASS_SIZES


class Readout(NamedTuple):
    """What turns the chains' outputs into logits, with a row for each query relation."""

    weights: Tensor  # (queries, rank): a chain whose weight is negative is evidence against an answer
    prior: Tensor  # (queries, operators, 2): the weights of an answer's profile
    loops: Tensor  # (queries,) for the answer that is the query's own entity


class LogLinearController(Controller):
    """Query relation q is operator q, and q ^ 1 is its inverse. What is learned about those two is shared by all q.

    Adam moves every parameter at about the same rate, so a constant factor on a parameter sets how fast it learns.
    """

    def __init__(self, queries: int, operators: int, steps: int, rank: int, gain: float = 1.0) -> None:
        super().__init__(queries, operators, steps, rank)
        self.answer.bias.data += 5  # outputs start where log(1 + output) bends
        # The attention is spread over all the operators, of which an entity has few. This makes up for the loss.
        self.gain = nn.Buffer(torch.tensor(gain))
        self.own_operators = nn.Parameter(0.1 * torch.randn(steps, 2, rank))
        self.own_prior = nn.Parameter(torch.zeros(2, 2))
        self.loops = nn.Parameter(torch.zeros(queries))
        self.exponents = nn.Linear(self.WIDTH, steps * rank)
        self.weights = nn.Linear(self.WIDTH, rank)
        self.prior = nn.Linear(self.WIDTH, 2 * operators)
        nn.init.zeros_(self.prior.weight)
        nn.init.zeros_(self.prior.bias)

    def operator_logits(self, queries: Tensor, step: int, state: Tensor) -> Tensor:
        logits = super().operator_logits(queries, step, state)
        # No intersection: it squares the numbers of paths, which overflow within a few steps.
        mask = torch.zeros(logits.shape[1], 1)
        mask[-1] = -torch.inf
        return _add_own(logits + mask, queries, 5 * self.own_operators[step])

    def attend(self, queries: Tensor, states: list[Tensor]) -> Attention:
        """An edge weighs its fan's size to a power between 0, which counts paths, and −1, which is a random walk."""
        exponents = self.exponents(states[-1]).sigmoid().unflatten(1, (self.steps, 1, self.rank))
        damping = self.gain * (-exponents * torch.tensor(CLASS_SIZES).log()[:, None]).exp()
        return super().attend(queries, states)._replace(damping=damping)

    def with_readout(self, queries: Tensor) -> tuple[Attention, Readout]:
        states = self.states(queries)
        weights = (2 + 4 * self.weights(states[-1])) / self.rank
        prior = _add_own(0.2 * self.prior(states[-1]).unflatten(1, (-1, 2)), queries, self.own_prior)
        return self.attend(queries, states), Readout(weights, prior, 5 * self.loops[queries])


def _add_own(by_operator: Tensor, queries: Tensor, own: Tensor) -> Tensor:
    """Add `own[0]` at each query's own operator and `own[1]` at its inverse."""
    places = (torch.arange(len(queries))[:, None], torch.stack([queries, queries ^ 1], 1))
    return by_operator.index_put_(places, own, accumulate=True)
