from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import rankdata

from agents.tensorlog.link_prediction import LinkPrediction
from agents.tensorlog.ranking import CHAINS, PRIOR, WHOLE, ranks
from agents.tensorlog.splits import Splits
from frgr_gym.facts import Facts
from tests.agents.tensorlog import matrices
from tests.agents.tensorlog.graphs import random_facts


def untrained(rank):
    problem = LinkPrediction("random", {"facts": random_facts(np.random.default_rng(0), 60, 70)}, seed=0)
    model = problem.new_model(steps=2, rank=rank, seed=0)
    rng = torch.Generator().manual_seed(0)
    for parameter in (model.controller.prior.weight, model.controller.own_prior, model.controller.loops):
        parameter.data.normal_(std=0.3, generator=rng)
    return problem, model


@pytest.mark.parametrize("silent", [False, True])
def test_ranks_are_filtered_and_ties_get_their_mean(silent):
    problem, model = untrained(rank=2)
    if silent:
        model.controller.answer.bias.data.fill_(-torch.inf)
    splits, expected = problem.splits, []
    for source, query, answer in splits.test.edges.T:
        chains, prior = matrices.logits(model.controller, problem.graph, query, source).detach().numpy()
        chains[source] = chains[source] if model.reflexive[query] else -np.inf
        head = model.heads[query]
        pairs = problem.facts.array(head.relation)[:, :: -1 if head.inverse else 1]
        rivals = np.setdiff1d(np.arange(len(prior)), pairs[pairs[:, 0] == source, 1])
        expected.append([rankdata(-row[[answer, *rivals]], "average")[0] for row in (chains + prior, chains, prior)])
    found = ranks(model, problem.graph, splits.test.edges, splits.known)
    assert found[[WHOLE, CHAINS, PRIOR]].T.tolist() == expected
    assert not silent or found[CHAINS].min() > 20


def test_the_loss_and_its_gradient_are_those_of_a_softmax_on_the_graph_without_the_fact():
    problem, model = untrained(rank=19)
    graph, losses = problem.graph, []
    examples = np.flatnonzero(problem.labels.edges[0] != problem.labels.edges[2])[::31]
    for source, query, answer in problem.labels.edges[:, examples].T:
        hidden = graph.both_ways(*np.array([[source], [query], [answer]]))
        chains, prior = matrices.logits(
            model.controller, replace(graph, keys=np.delete(graph.keys, hidden)), query, source
        )
        # The source's own profile keeps the fact.
        with_fact = matrices.logits(model.controller, graph, query, source)[1]
        logits = chains + torch.where(torch.arange(len(prior)) == source, with_fact, prior)
        rivals = np.setdiff1d(np.arange(len(logits)), graph.targets(source, query))
        losses.append(-logits[[answer, *rivals]].log_softmax(0)[0])
    found, expected = problem.loss(model, model.workspace(graph, len(graph)), examples), torch.stack(losses).mean()
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    gradients = [torch.autograd.grad(loss, list(model.controller.parameters())) for loss in (found, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_no_test_fact_is_in_the_graph():
    train, test = Facts({"r": [("a", "b"), ("b", "c")]}), Facts({"r": [("b", "c")]})
    assert Splits({"train": train, "test": test}, seed=0).training == {"r": [("a", "b")]}
