import math
import random

import numpy as np
import pytest

from agents.datalog import parse_program
from agents.datalog.database import Database
from agents.relaxation import descent
from agents.relaxation.grounding import ground
from agents.relaxation.loss import backward, forward, make_valuation
from agents.relaxation.pinning import make_pins
from agents.relaxation.problem import Problem
from tests.agents.relaxation import cases


def grounded(problem):
    return ground(problem, Database(problem.inputs), problem.candidates)


def test_a_value_is_the_best_product_of_weights():
    rules = parse_program(cases.PATH + "path(x, z) :- edge(x, y), edge(y, z).").rules
    grounding = grounded(Problem({"edge": ["ab", "bc"]}, {"path": [("a", "b"), ("a", "c"), ("c", "a")]}, rules))
    valuation = make_valuation(grounding)
    for weights, far, used in [([0.5, 0.8, 0.3], 0.4, [1, 1, 0]), ([0.5, 0.8, 0.6], 0.6, [1, 0, 1])]:
        loss = forward(grounding, np.array(weights), valuation)
        backward(grounding, np.array(weights), valuation)
        assert loss == pytest.approx(0.5**2 + 0.5**2 + (1 - far) ** 2)
        assert valuation.used.tolist() == used
    assert grounding.underivable == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_matches_finite_differences(seed):
    rng = random.Random(seed)
    problem = cases.labelled(cases.STRONG, cases.graph(rng, 9), hidden=["path"])
    grounding = grounded(cases.with_decoys(problem, cases.STRONG, 20, rng))
    valuation = make_valuation(grounding)
    weights = np.random.default_rng(seed).uniform(0.25, 0.75, grounding.rules)
    loss = forward(grounding, weights, valuation)
    backward(grounding, weights, valuation)
    slopes = [(forward(grounding, weights + step, valuation) - loss) / 1e-7 for step in 1e-7 * np.eye(len(weights))]
    assert valuation.gradient.any()
    assert valuation.gradient == pytest.approx(slopes, abs=1e-4)


def test_the_moves_follow_the_published_formulas():
    grounding = grounded(Problem({}, {}, parse_program(cases.PATH).rules))
    weights = np.array([0.5, 0.5])
    descent.newton_step(weights, make_pins(grounding), np.array([3.0, -4.0]), 3.5)
    assert weights == pytest.approx([0.5 - 3.5 * 3 / 25, 0.99])
    assert [descent.propose(0.6, x) for x in (0.0, 0.125, 0.5, 0.875)] == pytest.approx([0.01, 0.3, 0.6, 0.8])
    assert descent.acceptance(-1.0, 0) == 1
    assert descent.acceptance(100.0, 60) == pytest.approx(math.exp(-100 * 0.001 * math.log(7)))
