import re

import numpy as np
import torch

from agents.frgr import FRGR
from agents.frgr.reflection import reflection
from agents.networks.dense import VARIABLES, machine_columns
from agents.nlm import LogicMachine

PREDICATES = {"unary": ["Red"], "binary": ["IsSon", "Likes"], "ternary": ["Between"]}
N = 4


def truth(atom, objects, facts):
    """The value of a column's name, read as logic."""
    quantifier, bound, name, arguments = re.fullmatch(r"(?:([∃∀])(\w) )?(\w+)\((.*)\)", atom).groups()
    arity = len(arguments.split(", "))
    table = facts[arity][0, ..., list(PREDICATES.values())[arity - 1].index(name)]
    others = [o for o in range(N) if o not in objects] if quantifier else [None]
    bindings = [dict(zip(VARIABLES, objects, strict=False)) | {bound: other} for other in others]
    values = [table[tuple(binding[v] for v in arguments.split(", "))] for binding in bindings]
    return min(values) if quantifier == "∀" else max(values)


def test_every_column_is_named_for_what_it_reads():
    torch.manual_seed(0)
    facts = {r: torch.rand(1, *[N] * r, c) for r, c in {1: 1, 2: 2, 3: 1}.items()}
    for arity in (1, 2, 3):
        machine = LogicMachine({1: 1, 2: 2, 3: 1}, [arity], depth=1, breadth=3, width=1)
        (unit,), objects = machine.structure.units, (2, 0, 3)[:arity]
        (names,) = machine_columns(machine, dict(enumerate(PREDICATES.values(), 1))).values()
        assert len(set(names)) <= len(names) == unit.columns
        for column, atom in enumerate(names):
            with torch.no_grad():
                machine.weights.zero_()[column] = 1
                read = machine(facts)[arity][0][objects].logit().item()
            np.testing.assert_allclose(read, truth(atom, objects, facts), atol=1e-4, err_msg=atom)


def test_the_report_names_the_pattern_and_its_changes():
    machine = LogicMachine({2: 2}, [2], depth=1, breadth=2, width=1)
    frgr, predicates = FRGR(torch.nn.Sequential(machine), tau=2), {"binary": PREDICATES["binary"]}
    assert "no error pattern" in reflection(frgr, machine, predicates)
    for column in (1, 1, 2, 2):
        machine.weights.detach().zero_()[column] = 1
        frgr.observe(failed=True)
    last, changes = reflection(frgr, machine, predicates).split("How it changed")
    assert "layer 0, arity 2, output 0 leans on IsSon(y, x)" in last
    assert "after 4 failures: 1 weights; 1 joined, 1 left" in changes
    assert "- layer 0, arity 2, output 0 leans on Likes(x, y)" in changes
