"""The paper's protocol: learn one relation from the others, by squared error, and test on held-out entities."""

import math
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.datalog.database import Database
from agents.runs.scores import agreement
from agents.tensorlog.bodies import variants
from agents.tensorlog.covering import cover, precise_enough
from agents.tensorlog.graph import Graph, Operator, operators_of
from agents.tensorlog.inference import infer
from agents.tensorlog.kernels import Workspace
from agents.tensorlog.model import Model
from agents.tensorlog.problem import Problem, Rules, quality
from agents.tensorlog.ranking import WHOLE, metrics, ranks
from agents.tensorlog.scoring import BUDGET
from agents.training.rule_examples import one_step_task, score_at_both_sizes, training_examples
from frgr_gym import InputError, resolve_id
from frgr_gym.facts import Fact, Facts, split_entities


class OneRelation(Problem):
    """An example is one of the `subjects`, with all the target's facts that start with it."""

    # Chains that start together all settle on one short rule that is half right. A later one learns what is left.
    joining = 0.6
    budget = BUDGET

    def __init__(
        self, facts: Facts, target: str, subjects: np.ndarray, min_precision: float, unscored: Collection[Fact] = ()
    ) -> None:
        if facts.arity(target) > 2:
            raise InputError(
                f"Neural LP cannot express {target!r}, which has {facts.arity(target)} columns: its rules conclude "
                "unary and binary relations. Use `frgr difflog` or `frgr supervised`."
            )
        self.name, self.facts, self.min_precision = target, facts, min_precision
        background = self.given = facts.without(target)
        self.subject_names = {facts.entities[subject] for subject in subjects}
        self.positives = {fact for fact in facts[target] if fact[0] in self.subject_names}
        if not self.positives:
            raise InputError(f"No fact of {target!r} is left to train on. Give more examples, or another --seed.")
        self.unscored = {fact for fact in unscored if all(name in facts.index for name in fact)}
        self.graph = Graph.of(background, facts.entities, operators_of(background, guards=True))
        self.labels, self.ignored = (
            Graph.of(Facts({target: rows}), facts.entities, [Operator(target, facts.arity(target))])
            for rows in (self.positives, self.unscored)
        )
        self.database = Database(background)
        # Where few subjects have a fact, they are repeated until they fill about half of every batch.
        rare = np.unique(self.labels.edges[0])
        self.subjects = np.concatenate([subjects, rare.repeat(max(len(subjects) // len(rare) - 2, 0))])
        self.examples = len(self.subjects)

    def loss(self, model: Model, space: Workspace, examples: np.ndarray) -> Tensor:
        sources = self.subjects[examples]
        found = infer(self.graph, space, model.controller(torch.tensor([0])), np.zeros_like(sources), sources)
        # The source is left out as `Scorer` leaves it out.
        rows, entities, scores = found.where(model.reflexive[0] | (found.entities != sources[found.rows]))
        if model.heads[0].arity == 1:  # true of X when the body holds for some Y
            scores = torch.zeros(len(sources)).index_add(0, torch.from_numpy(rows), scores)
            rows, entities = np.arange(len(sources)), sources
        truth = torch.from_numpy(self.labels.find(sources[rows], 0, entities) >= 0)
        scored = torch.from_numpy(self.ignored.find(sources[rows], 0, entities) < 0)
        # Scores count proofs, and a second proof must not be an error, so a true fact's score is squashed below 1.
        # A false one's is not: a confident mistake would get no gradient.
        errors = torch.where(truth, torch.exp(-scores), scores)
        return (errors.square() * scored).sum() / len(examples)

    def choose_rules(self, model: Model) -> Rules:
        """A few of the model's precise rules that cover the training facts. Confidence is one proof's score."""
        weights = {variant: weight for rule, weight in model.rules(0).items() for variant in variants(rule)}
        conclusions = precise_enough(
            list(weights), self.database, self.subject_names, self.positives, self.unscored, self.min_precision
        )
        return {
            rule: {"confidence": -math.expm1(-weights[rule])}
            | quality(len(conclusions[rule] & self.positives), len(conclusions[rule]))
            for rule in cover(conclusions, self.positives, self.min_precision)
        }


class HeldOutEntities(OneRelation):
    """The user's relation, tested on the facts whose first entity is held out."""

    def __init__(self, facts: Facts, target: str, min_precision: float, seed: int) -> None:
        self.truth = set(facts.require(target))
        super().__init__(facts, target, split_entities(len(facts.entities), seed)[0], min_precision)

    def examine(self, model: Model, rules: Rules) -> dict[str, Any]:
        wanted, found = self.truth - self.positives, set()
        for rule, figures in rules.items():
            derived = {fact for fact in self.database.consequences([rule]) if fact[0] not in self.subject_names}
            figures |= {f"held_out_{key}": value for key, value in quality(len(derived & wanted), len(derived)).items()}
            found |= derived
        return {"solved": bool(rules), "test": target_scores(model, self.graph, found, wanted, self.truth)}


def target_scores(
    model: Model, graph: Graph, derived: Set[Fact], wanted: Set[Fact], known: Set[Fact]
) -> dict[str, Any]:
    """How well the rules derive the wanted facts and, for a binary target, how well the model ranks them."""
    (head,), scores = model.heads, agreement(derived, wanted)
    if head.arity == 1:
        return scores
    asked, filtered = (Graph.of(Facts({head.relation: rows}), graph.entities, [head]) for rows in (wanted, known))
    return scores | metrics(ranks(model, graph, asked.edges, filtered)[WHOLE])


class TaskInstances(OneRelation):
    """A one-step task. Its labels are exact, so the rules must be; they are tested on fresh instances."""

    depths = (3, 4, 5, 6)

    def __init__(self, env: str, arguments: Mapping[str, Any], instances: int, seed: int) -> None:
        self.env, self.arguments, self.seed = env, arguments, seed
        examples = training_examples(one_step_task(env, arguments), instances, seed)
        facts = Facts({**examples.facts, examples.target: examples.positive})
        super().__init__(facts, examples.target, np.arange(len(facts.entities)), 1.0, examples.unscored)

    def needs_more_steps(self, rules: Rules) -> bool:
        return not self.positives <= self.database.consequences(list(rules))

    def examine(self, model: Model, rules: Rules) -> dict[str, Any]:
        test = score_at_both_sizes(list(rules), self.env, self.arguments, self.seed)
        return {"env": resolve_id(self.env), "solved": not self.needs_more_steps(rules), "test": test}
