"""A controller together with the names of what it attends to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from agents.datalog import Rule
from agents.tensorlog.bodies import read_rules
from agents.tensorlog.controller import Controller
from agents.tensorlog.graph import Graph, Operator
from agents.tensorlog.inference import Scores, infer


@dataclass
class Model:
    """A query is a place in `heads`, which names a relation and a direction, and an entity to start from."""

    controller: Controller
    operators: Sequence[Operator]
    heads: Sequence[Operator]
    reflexive: np.ndarray  # (heads,) False where no training fact relates an entity to itself

    def scores(
        self, graph: Graph, sources: np.ndarray, queries: np.ndarray, hidden: np.ndarray | None = None
    ) -> Scores:
        distinct, rows = np.unique(queries, return_inverse=True)
        scores = infer(graph, self.controller(torch.from_numpy(distinct)), rows, sources, hidden)
        # A sum of chains cannot say X != Y, and "a brother's brother" would put everyone first among their brothers.
        return scores.where(self.reflexive[queries][scores.rows] | (scores.entities != sources[scores.rows]))

    @torch.no_grad()
    def rules(self, query: int) -> dict[Rule, float]:
        """The rules that the query's attention holds, heaviest first, with their weights."""
        attention = [part[0].numpy() for part in self.controller(torch.tensor([query]))]
        return read_rules(attention, self.operators, self.heads[query])
