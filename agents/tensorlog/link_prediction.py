"""Link prediction: rank the missing end of a fact, for all the relations at once and in both directions."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from agents.tensorlog.controller import Controller
from agents.tensorlog.covering import measure
from agents.tensorlog.inference import cross_entropy
from agents.tensorlog.kernels import Workspace
from agents.tensorlog.log_linear import LogLinearController
from agents.tensorlog.model import Model
from agents.tensorlog.precision import Estimate, Estimator
from agents.tensorlog.problem import Problem, Rules, quality
from agents.tensorlog.profiles import profiles_of
from agents.tensorlog.scoring import scorers
from agents.tensorlog.splits import Splits
from frgr_gym import InputError
from frgr_gym.facts import Facts

GROUP = 8  # queries of one relation that stay together in an epoch, since they share the controller's work
TRACED, CANDIDATES, PRINTED = 32, 40, 3  # for each relation: facts whose proofs are read, and rules
PATHS_PER_FACT = 300  # past this, a rule runs through hubs, and counting it would take quadratic time


class LinkPrediction(Problem):
    budget = 2000

    def __init__(self, name: str, splits: dict[str, Facts], seed: int) -> None:
        self.name, self.seed, self.splits = name, seed, Splits(splits, seed)
        self.facts, self.given = self.splits.facts, self.splits.training
        self.graph, self.labels = self.splits.graph, self.splits.labels
        self.examples = len(self.labels)
        if not self.examples:
            raise InputError("Link prediction needs binary facts besides the test's. Add some, or give --target.")
        self.profiles = profiles_of(self.graph)
        # As many steps as take a query to about 5,000 paths: 3 in a dense graph, and up to 6 in a sparse one.
        degree = max(self.examples / len(self.facts.entities), 2)
        self.depths = (int(np.clip(round(math.log(5000, degree)), 3, 6)),)
        self.updates = int(np.clip(round(3 * math.sqrt(self.examples), -2), 400, 10_000))

    def new_controller(self, steps: int, rank: int) -> Controller:
        operators = len(self.graph.operators)
        return LogLinearController(len(self.labels.operators), operators, steps, rank, gain=math.sqrt(2 * operators))

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        order = rng.permutation(self.examples)
        order = order[np.argsort(self.labels.edges[1, order], kind="stable")]
        places = rng.permutation(self.examples)[np.arange(self.examples) // GROUP]
        return order[np.argsort(places, kind="stable")]

    def loss(self, model: Model, space: Workspace, examples: np.ndarray) -> Tensor:
        assert isinstance(model.controller, LogLinearController)
        return cross_entropy(self.graph, self.profiles, space, model.controller, self.labels.edges[:, examples])

    def choose_rules(self, model: Model) -> Rules:
        """For each relation, the most precise of the rules by which the model proves a sample of its facts."""
        estimator, chosen = Estimator(model, self.given), {}
        for evidence in self._evidence(model, estimator):
            heaviest = sorted(evidence, key=evidence.__getitem__, reverse=True)[:CANDIDATES]
            # The 5 keeps a rule that is right once or twice from coming first.
            for estimate in sorted(heaviest, key=lambda estimate: -estimate.right / (estimate.derived + 5))[:PRINTED]:
                rule, right, derived = measure(estimate.rule, estimator.database)
                if right:
                    chosen[rule] = {"confidence": evidence[estimate] / evidence[heaviest[0]]} | quality(right, derived)
        return chosen

    def examine(self, model: Model, rules: Rules) -> dict[str, Any]:
        return {"solved": bool(rules)} | self.splits.scores(model)

    def _evidence(self, model: Model, estimator: Estimator) -> Iterator[dict[Estimate, float]]:
        """For each relation, the rules of some worth behind its sampled facts, and what they add to those scores."""
        rng, (sources, queries, answers) = np.random.default_rng(self.seed), self.labels.edges
        forward = np.flatnonzero(queries % 2 == 0)
        for scorer, places in scorers(model, self.graph, queries[forward]):
            evidence: dict[Estimate, float] = defaultdict(float)
            for edge in rng.permutation(forward[places])[:TRACED]:
                scorer.scores(sources[edge], without=answers[edge])
                for proof in scorer.proofs(answers[edge]):
                    estimate = estimator(proof.body, scorer.query)
                    if estimate.right and estimate.paths <= max(PATHS_PER_FACT * len(places), 10**6):
                        evidence[estimate] += proof.evidence
            yield evidence
