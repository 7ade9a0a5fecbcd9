"""A controller together with the names of what it attends to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from agents.datalog import Rule
from agents.tensorlog import kernels
from agents.tensorlog.bodies import read_rules
from agents.tensorlog.controller import Controller
from agents.tensorlog.graph import Graph, Operator
from frgr_gym import InputError
from frgr_gym.facts import Facts
from frgr_gym.facts.spelling import check_as_in_training


@dataclass
class Model:
    """A query is a place in `heads`, which names a relation and a direction, and an entity to start from."""

    controller: Controller
    operators: Sequence[Operator]
    heads: Sequence[Operator]
    reflexive: np.ndarray  # (heads,) False where no training fact relates an entity to itself

    @property
    def predicts_links(self) -> bool:
        """Whether a relation's own facts are among those that its rules use."""
        return self.heads[0] in self.operators

    def workspace(self, graph: Graph, budget: int) -> kernels.Workspace:
        return kernels.workspace(graph.adjacency, self.controller.steps, self.controller.rank, budget)

    @torch.no_grad()
    def rules(self, query: int) -> dict[Rule, float]:
        """The rules that the query's attention holds, heaviest first, with their weights."""
        attention = [part[0].numpy() for part in self.controller(torch.tensor([query]))]
        return read_rules(attention, self.operators, self.heads[query])

    def check_facts(self, facts: Facts) -> None:
        """Refuse other facts than those of training if the model would misread them."""
        arities = {operator.relation: operator.arity for operator in (*self.operators, *self.heads)}
        check_as_in_training("these facts", facts, arities)
        if not any(facts.get(operator.relation) for operator in self.operators):
            raise InputError(
                f"These facts have none of the run's relations, such as {next(iter(arities))!r}. Name them alike."
            )
