"""The recurrent controller, which turns a query relation into attention over operators and memory."""

import torch
from torch import Tensor, nn

Attention = tuple[Tensor, Tensor, Tensor]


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
        # The ranking loss raises scores to a learned power. That changes no ranking, and it frees a sum of many
        # weak rules from having to put all its mass on one entity.
        self.log_sharpness = nn.Parameter(torch.zeros(()))

    def forward(self, queries: Tensor) -> Attention:
        """The attention, with the chains last.

        operators: (queries, steps, operators + union + intersection, rank)
        inputs: (queries, steps, 2, slots before the last, rank), 0 on the slots not yet written
        answer: (queries, slots, rank), positive but not normalised, since it also weighs the chains
        """
        relation, state = self.embedding(queries), None
        operators, inputs = [], []
        for step in range(self.steps):
            state = self.cell(relation, state)
            operators.append(self.operators[step](state[0]).unflatten(1, (-1, self.rank)))
            inputs.append(self.inputs[step](state[0]).unflatten(1, (2, -1, self.rank)))
        answer = self.answer(self.cell(relation, state)[0]).unflatten(1, (-1, self.rank))
        # Starting with an eye on the newest slot gives long chains a gradient as strong as short ones get.
        recency = torch.full((self.steps, self.steps), -torch.inf).triu(1) + 2 * torch.eye(self.steps)
        return (
            torch.stack(operators, 1).softmax(2),
            (torch.stack(inputs, 1) + recency[:, None, :, None]).softmax(3),
            answer.exp() * (torch.arange(self.rank) < self.awake) / self.rank,
        )
