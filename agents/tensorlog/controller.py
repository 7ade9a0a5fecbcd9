"""The recurrent controller, which turns a query relation into attention over operators and memory."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.tensorlog.graph import CLASS_SIZES


class Attention(NamedTuple):
    """Each part has a row for each query relation, and the chains last."""

    operators: Tensor  # (queries, steps, operators + union + intersection, rank)
    inputs: Tensor  # (queries, steps, 2, slots before the last, rank), 0 on the slots not yet written
    answer: Tensor  # (queries, slots, rank), positive but not normalised, since it also weighs the chains
    damping: Tensor  # (queries, steps, size classes, rank): the weight of an edge, by how many its fan has


class Controller(nn.Module):
    """One LSTM with a head for each of `rank` rule chains. Rank 1 is the paper's model; more is DRUM's sum."""

    WIDTH = 64

    def __init__(self, queries: int, operators: int, steps: int, rank: int) -> None:
        super().__init__()
        self.steps, self.rank = steps, rank
        self.awake = rank  # the chains that count so far
        self.embedding = nn.Embedding(queries, self.WIDTH)
        self.cell = nn.LSTMCell(self.WIDTH, self.WIDTH)
        self.operators = nn.ModuleList(nn.Linear(self.WIDTH, rank * (operators + 2)) for _ in range(steps))
        self.inputs = nn.ModuleList(nn.Linear(self.WIDTH, rank * 2 * steps) for _ in range(steps))
        self.answer = nn.Linear(self.WIDTH, rank * (steps + 1))
        # While all scores are small, squared error pulls towards the true answers far more than it pushes from the
        # false ones. From larger scores, it first teaches every chain to lead nowhere, and a rare rule is never found.
        self.answer.bias.data -= 5

    def forward(self, queries: Tensor) -> Attention:
        return self.attend(queries, self.states(queries))

    def states(self, queries: Tensor) -> list[Tensor]:
        """The LSTM's output at each step, and once more for the answer."""
        relation, state, states = self.embedding(queries), None, []
        for _ in range(self.steps + 1):
            state = self.cell(relation, state)
            states.append(state[0])
        return states

    def operator_logits(self, queries: Tensor, step: int, state: Tensor) -> Tensor:
        return self.operators[step](state).unflatten(1, (-1, self.rank))

    def attend(self, queries: Tensor, states: list[Tensor]) -> Attention:
        operators = [self.operator_logits(queries, step, states[step]) for step in range(self.steps)]
        inputs = [self.inputs[step](states[step]).unflatten(1, (2, -1, self.rank)) for step in range(self.steps)]
        answer = self.answer(states[-1]).unflatten(1, (-1, self.rank))
        # Starting with an eye on the newest slot gives long chains a gradient as strong as short ones get.
        recency = torch.full((self.steps, self.steps), -torch.inf).triu(1) + 2 * torch.eye(self.steps)
        return Attention(
            torch.stack(operators, 1).softmax(2),
            (torch.stack(inputs, 1) + recency[:, None, :, None]).softmax(3),
            answer.exp() * (torch.arange(self.rank) < self.awake) / self.rank,
            torch.ones(len(queries), self.steps, len(CLASS_SIZES), self.rank),
        )
