"""A graph's splits for link prediction, and a model's scores on them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.tensorlog.graph import Graph, operators_of
from agents.tensorlog.log_linear import LogLinearController
from agents.tensorlog.model import Model
from agents.tensorlog.ranking import CHAINS, PRIOR, WHOLE, metrics, ranks
from frgr_gym.facts import Facts

TEST_SHARE = 0.1  # of the facts, where the data has no test split
NOTHING = Facts({})


class Splits:
    """The graphs have a trained model's operators if one is given, and otherwise those of the relations here."""

    def __init__(self, splits: Mapping[str, Facts], seed: int, model: Model | None = None) -> None:
        valid, test = splits.get("valid", NOTHING), splits.get("test", NOTHING)
        given = splits.get("facts", NOTHING) | splits.get("train", NOTHING)
        self.facts = given | valid | test
        if model:
            model.check_facts(self.facts)
        if not test.size:
            test = _sample(given, seed)
        self.training = given - valid - test  # a fact in the graph would answer its own query
        operators = model.operators if model else operators_of(self.facts)
        heads = [operator for operator in operators if operator.moves]
        self.graph = Graph.of(self.training, self.facts.entities, operators)
        self.labels, self.valid, self.test, self.known = (
            Graph.of(facts, self.facts.entities, heads) for facts in (self.training, valid, test, self.facts)
        )

    def scores(self, model: Model) -> dict[str, Any]:
        """The summary's "valid" and "test" and, if the model has a prior, the test's scores with and without it."""
        valid, test = (ranks(model, self.graph, split.edges, self.known) for split in (self.valid, self.test))
        scores = {"valid": metrics(valid[WHOLE]), "test": metrics(test[WHOLE])}
        if isinstance(model.controller, LogLinearController):
            scores |= {"test_chains_only": metrics(test[CHAINS]), "test_prior_only": metrics(test[PRIOR])}
        return scores


def _sample(facts: Facts, seed: int) -> Facts:
    rng = np.random.default_rng(seed)
    binary = [name for name in facts if facts.arity(name) == 2]
    return Facts.of_names({name: [fact for fact in facts[name] if rng.random() < TEST_SHARE] for name in binary})
