import numpy as np
import pytest
import torch

from agents.datalog.database import Database
from agents.tensorlog.bodies import read_rules
from agents.tensorlog.controller import Controller
from agents.tensorlog.graph import CLASS_SIZES, Graph, Operator, operators_of
from agents.tensorlog.inference import infer
from agents.tensorlog.kernels import workspace
from frgr_gym.facts import Facts
from tests.agents.tensorlog import matrices
from tests.agents.tensorlog.graphs import random_facts


def graph_of(facts):
    return Graph.of(facts, facts.entities, operators_of(facts, guards=True))


def dense(scores, shape):
    return torch.zeros(shape).index_put((torch.tensor(scores.rows), torch.tensor(scores.entities)), scores.values)


@pytest.mark.parametrize(("steps", "rank"), [(1, 1), (3, 16), (4, 19)])
def test_scores_and_gradients_equal_those_of_whole_matrices(steps, rank):
    rng = np.random.default_rng(steps)
    graph = graph_of(random_facts(rng, entities=25))
    shapes = [part.shape for part in Controller(2, len(graph.operators), steps, rank)(torch.arange(2))]
    attention = [torch.tensor(rng.random(shape, np.float32) / 2, requires_grad=True) for shape in shapes]
    queries, sources = rng.integers(2, size=12), rng.integers(len(graph.entities), size=12)
    whole = matrices.operator_matrices(graph)
    rows = ([part[query] for part in attention] for query in queries)
    expected = torch.stack([matrices.outputs(whole, *both).sum(1) for both in zip(rows, sources, strict=True)])
    space = workspace(graph.adjacency, steps, rank, budget=len(graph))
    found = dense(infer(graph, space, attention, queries, sources), expected.shape)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
    mixture = torch.tensor(rng.random(expected.shape, np.float32))
    gradients = [torch.autograd.grad((scores * mixture).sum(), attention) for scores in (found, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_the_controller_never_reads_a_slot_before_it_is_written():
    operators, inputs, *_ = Controller(2, 5, steps=3, rank=4)(torch.arange(2))
    torch.testing.assert_close(operators.sum(2), torch.ones(2, 3, 4))
    assert ((inputs[0, :, 0, :, 0] > 0) == torch.ones(3, 3).tril()).all()


@pytest.mark.parametrize("inverse", [False, True])
def test_the_rules_read_off_hard_attention_derive_what_it_reaches(inverse):
    rng = np.random.default_rng(0)
    facts = random_facts(rng)
    graph, database, steps, everyone = graph_of(facts), Database(facts), 4, np.arange(len(facts.entities))
    choices = np.array([*range(len(graph.operators)), *[-1, -2] * 3])
    compared, space = 0, workspace(graph.adjacency, steps, 1, budget=len(graph))
    for _ in range(150):
        operators = np.eye(len(graph.operators) + 2)[rng.choice(choices, steps)]
        inputs = np.eye(steps)[[[step, rng.integers(step + 1)] for step in range(steps)]]
        attention = [part[..., None].astype(np.float32) for part in (operators, inputs, np.eye(steps + 1)[-1])]
        attention.append(np.ones((steps, len(CLASS_SIZES), 1), np.float32))
        rules = read_rules(attention, graph.operators, Operator("t", 2, inverse))
        scores = infer(graph, space, [torch.tensor(part[None]) for part in attention], 0 * everyone, everyone)
        rows, entities, _ = scores.where(scores.values.numpy() > 0)
        reached = {(facts.entities[x], facts.entities[y]) for x, y in zip(rows, entities, strict=True) if x != y}
        derived = {pair[:: -1 if inverse else 1] for pair in database.consequences(rules) if pair[0] != pair[1]}
        assert derived == reached
        compared += bool(reached)
    assert compared > 100


@pytest.mark.parametrize("seed", range(10))
def test_a_hub_on_the_way_is_not_crossed_but_a_hub_that_is_asked_about_is(seed):
    torch.manual_seed(seed)
    facts = Facts({"in": [(f"p{i}", "hub") for i in range(500)], "next": [("p0", "a"), ("a", "b")]})
    graph = Graph.of(facts, facts.entities, operators_of(facts))
    attention, space = Controller(1, 4, 2, 1)(torch.arange(1)), workspace(graph.adjacency, 2, 1, budget=100)
    scores = infer(graph, space, attention, np.zeros(2), np.array([facts.index["p0"], facts.index["hub"]]))
    assert {facts.entities[entity] for entity in scores.entities[scores.rows == 0]} == {"p0", "hub", "a", "b"}
    assert (scores.rows == 1).sum() >= 501
