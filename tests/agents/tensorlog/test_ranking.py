import numpy as np
import pytest
import torch
from scipy.stats import rankdata

from agents.tensorlog.link_prediction import LinkPrediction
from agents.tensorlog.ranking import ranks
from frgr_gym.facts import Facts
from tests.agents.tensorlog import matrices
from tests.agents.tensorlog.graphs import random_facts


@pytest.mark.parametrize("silent", [False, True])
def test_ranks_are_filtered_and_ties_get_their_mean(silent):
    problem = LinkPrediction("random", {"facts": random_facts(np.random.default_rng(0), 60, 70)}, seed=0)
    model, graph = problem.new_model(steps=2, rank=2, seed=0), problem.graph
    if silent:
        model.controller.answer.bias.data.fill_(-torch.inf)
    sources, queries, answers = problem.test.edges
    attention, nothing = model.controller(torch.arange(len(model.heads))), np.full((len(sources), 2), -1)
    scores = matrices.scores(graph, matrices.operator_matrices(graph), attention, queries, sources, nothing).detach()
    expected = []
    for row, source, query, answer in zip(scores.numpy(), sources, queries, answers, strict=True):
        row[source] *= model.reflexive[query]
        head = model.heads[query]
        pairs = problem.facts.array(head.relation)[:, :: -1 if head.inverse else 1]
        rivals = np.setdiff1d(np.arange(len(row)), pairs[pairs[:, 0] == source, 1])
        expected.append(rankdata(-row[[answer, *rivals]], "average")[0])
    assert ranks(model, graph, problem.test.edges, problem.known).tolist() == expected
    assert not silent or min(expected) > 20


def test_no_test_fact_is_in_the_graph():
    train, test = Facts({"r": [("a", "b"), ("b", "c")]}), Facts({"r": [("b", "c")]})
    assert LinkPrediction("leaky", {"train": train, "test": test}, seed=0).training == {"r": [("a", "b")]}


def test_a_training_query_cannot_use_its_own_fact():
    facts = Facts({"r": [(f"a{i}", f"b{i}") for i in range(9)], "s": [(f"a{i}", f"c{i}") for i in range(9)]})
    problem = LinkPrediction("unrelated", {"train": facts, "test": Facts({"r": [("a0", "b1")]})}, seed=0)
    loss = problem.loss(problem.new_model(steps=3, rank=1, seed=0), np.arange(problem.examples))
    assert loss.item() == 0  # no answer is reached, so there is nothing to learn
