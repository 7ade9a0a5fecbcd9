from itertools import pairwise

import numpy as np
import pytest
import torch

from agents.datalog.database import Database, evaluate
from agents.tensorlog.bodies import START, Body, to_rule
from agents.tensorlog.controller import Controller
from agents.tensorlog.covering import measure
from agents.tensorlog.graph import Graph, operators_of
from agents.tensorlog.kernels import INTERSECTION
from agents.tensorlog.model import Model
from agents.tensorlog.precision import Estimator
from agents.tensorlog.scoring import scorers
from frgr_gym.facts import Facts
from tests.agents.tensorlog.graphs import random_facts


def untrained(facts, guards):
    operators = operators_of(facts, guards)
    heads = [operator for operator in operators if operator.moves]
    torch.manual_seed(0)
    return Model(Controller(len(heads), len(operators), 4, 19), operators, heads, np.ones(len(heads), bool))


def test_a_proof_is_other_facts_from_which_its_rule_gives_the_answer():
    facts = random_facts(np.random.default_rng(0))
    model, bodies = untrained(facts, guards=True), []
    for layer in model.controller.operators:
        layer.bias.data.normal_(std=3)
    # Every other chain intersects its first two steps, and counts for much.
    model.controller.operators[2].bias.data.view(-1, 19)[INTERSECTION, ::2] += 15
    model.controller.inputs[2].bias.data.view(2, 4, 19)[1, 1, ::2] += 10
    model.controller.answer.bias.data.view(5, 19)[-1, ::2] += 10
    graph = Graph.of(facts, facts.entities, model.operators)
    sources, queries, answers = Graph.of(facts, facts.entities, model.heads).edges[:, ::2]
    for scorer, places in scorers(model, graph, queries):
        head = model.heads[scorer.query]
        for source, answer in zip(sources[places], answers[places], strict=True):
            scorer.scores(source, without=answer)
            fact = (facts.entities[source], facts.entities[answer])[:: -1 if head.inverse else 1]
            for proof in scorer.proofs(answer):
                rule, premises = to_rule(proof.body, model.operators, head), proof.facts(graph, head)
                assert [name for name, _ in premises] == [atom.relation for atom in rule.body]
                assert all(row in facts[name] for name, row in premises)
                assert not {*proof.edges} & {*scorer.hidden}
                only = {name: [row for other, row in premises if other == name] for name in facts}
                assert fact in evaluate([rule._replace(head=rule.head._replace(relation="t"))], only)["t"]
                bodies.append(str(proof.body))
    assert len(bodies) > 100 and any(f"operator={INTERSECTION}" in body for body in bodies)


def test_an_estimate_from_every_entity_is_the_exact_count():
    rng = np.random.default_rng(0)
    facts = random_facts(rng, 12, 30)
    facts = Facts({name: [(x, y) for x, y in facts[name] if x != y] for name in "pqr"})
    model = untrained(facts, guards=False)
    estimator, database, useful = Estimator(model, facts), Database(facts), 0
    for _ in range(150):
        body, query = START, int(rng.integers(6))
        for operator in rng.integers(6, size=rng.integers(2, 4)).tolist():
            body = Body(operator, (body,))
        _, right, derived = measure(to_rule(body, model.operators, model.heads[query]), database)
        assert estimator(body, query)[1:3] == (right, derived) or not right
        useful += bool(right)
    assert useful > 100


def test_a_rule_through_a_hub_is_estimated_from_a_few_entities():
    people = [f"p{number}" for number in range(5000)]
    facts = Facts({"in": [(name, "hub") for name in people], "knows": list(pairwise(people))})
    estimate = Estimator(untrained(facts, guards=False), facts)(Body(1, (Body(0, (START,)),)), 2)
    assert estimate.right == 0 and estimate.derived == pytest.approx(5000 * 4999)
