"""Link prediction: rank the missing end of a fact, for all the relations at once and in both directions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.datalog.database import Database
from agents.tensorlog.covering import measure
from agents.tensorlog.graph import Graph, operators_of
from agents.tensorlog.model import Model
from agents.tensorlog.problem import Problem, Rules, quality
from agents.tensorlog.ranking import ranking_metrics
from frgr_gym import InputError
from frgr_gym.facts import Facts

TEST_SHARE = 0.1  # of the facts, where the data has no test split
CANDIDATES, PRINTED = 40, 3  # rules for each relation
NOTHING = Facts({})


class LinkPrediction(Problem):
    def __init__(self, name: str, splits: dict[str, Facts], seed: int) -> None:
        valid, test = splits.get("valid", NOTHING), splits.get("test", NOTHING)
        self.training = splits.get("facts", NOTHING) | splits.get("train", NOTHING)
        self.name, self.facts = name, self.training | valid | test
        if not test.size:
            test = _sample(self.training, seed)
        # A fact in the graph would answer its own query.
        self.training = self.training - valid - test
        operators = operators_of(self.facts)
        heads = [operator for operator in operators if operator.moves]
        self.graph = Graph.of(self.training, self.facts.entities, operators)
        self.labels, self.valid, self.test, self.known = (
            Graph.of(facts, self.facts.entities, heads) for facts in (self.training, valid, test, self.facts)
        )
        self.examples = len(self.labels)
        if not self.examples:
            raise InputError("Link prediction needs binary facts besides the test's. Add some, or give --target.")

    def loss(self, model: Model, examples: np.ndarray) -> Tensor:
        """Cross-entropy of the answer against the entities that are no known answer, with the fact itself hidden."""
        sources, queries, answers = self.labels.edges[:, examples]
        scores = model.scores(self.graph, sources, queries, self.graph.both_ways(sources, queries, answers))
        unknown = self.labels.find(sources[scores.rows], queries[scores.rows], scores.entities) < 0
        scores = scores.where(unknown | (scores.entities == answers[scores.rows]))
        rows, right = torch.from_numpy(scores.rows), torch.from_numpy(scores.entities == answers[scores.rows])
        logits = (scores.values + 1e-15).log() * model.controller.log_sharpness.exp()
        zeros = torch.zeros(len(examples))
        logits = logits - zeros.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)[rows]
        totals = zeros.index_add(0, rows, logits.exp())
        return (totals[rows[right]].log() - logits[right]).sum() / len(examples)

    def choose_rules(self, model: Model) -> Rules:
        """For each relation, the most precise of its heaviest rules. Confidence is weight over the heaviest's."""
        database = Database(self.training)
        chosen: Rules = {}
        for query in range(0, len(model.heads), 2):
            weights = model.rules(query)
            counts = {measure(rule, database): weights[rule] for rule in list(weights)[:CANDIDATES]}
            # The 5 keeps a rule that is right once or twice from coming first.
            best = sorted((count for count in counts if count[1]), key=lambda count: -count[1] / (count[2] + 5))
            for rule, right, derived in best[:PRINTED]:
                confidence = counts[rule, right, derived] / max(weights.values())
                chosen[rule] = {"confidence": confidence} | quality(right, derived)
        return chosen

    def examine(self, model: Model, rules: Rules) -> dict[str, Any]:
        valid, test = (ranking_metrics(model, self.graph, split.edges, self.known) for split in (self.valid, self.test))
        return {"solved": bool(rules), "valid": valid, "test": test}


def _sample(facts: Facts, seed: int) -> Facts:
    rng = np.random.default_rng(seed)
    binary = [name for name in facts if facts.arity(name) == 2]
    return Facts({name: [fact for fact in facts[name] if rng.random() < TEST_SHARE] for name in binary})
