import random

import numpy as np

from agents.datalog import parse_program
from agents.datalog.arrays import CompiledProgram
from agents.datalog.database import evaluate
from agents.datalog.projection import split_rules


def test_a_long_chain_in_a_dense_graph_does_not_walk_every_path():
    rules = parse_program("p(A, G) :- e(A, B), e(B, C), e(C, D), e(D, E), e(E, F), e(F, G).").rules
    assert len(split_rules(rules)) == 5
    assert len(CompiledProgram(rules)({"e": np.ones((200, 200), bool)}, 200)["p"]) == 200**2


def test_split_rules_mean_the_same():
    rng, split = random.Random(0), 0
    for _ in range(150):
        atoms = [f"{rng.choice('ef')}({rng.choice('ABCDE')}, {rng.choice('ABCDE')})" for _ in range(4)]
        a, b, c, d = rng.choices([letter for letter in "".join(atoms) if letter.isupper()], k=4)
        rules = parse_program(f"p({a}, {b}) :- {', '.join(atoms)}, !f({c}, {d}), {a} != {c}.").rules
        facts = {name: [tuple(rng.choices("uvwxyz", k=2)) for _ in range(14)] for name in "ef"}
        assert evaluate(split_rules(rules), facts)["p"] == evaluate(rules, facts)["p"], rules
        split += len(split_rules(rules)) > 1
    assert split > 50
