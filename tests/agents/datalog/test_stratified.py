"""Negation, equality and nullary relations, through each way of evaluating, with clingo as the judge."""

import random
import re

import clingo
import numpy as np
import pytest

from agents.datalog import Atom, Program, Rule, arrays, format_program, parse_program
from agents.datalog.arrays import CompiledProgram
from agents.datalog.database import evaluate
from frgr_gym import InputError

INPUTS = {"e": 2, "f": 2, "u": 1, "n": 0, "t": 3}
DERIVED = {"p": 2, "q": 1, "r": 2, "s": 1, "z": 0, "w": 3}
OBJECTS = (0, 1, 63, 64, 129)  # on both sides of a word's end


def random_case(rng):
    arities = {name: arity for name, arity in (INPUTS | DERIVED).items() if arity < 3 or rng.random() < 0.3}
    derived = [name for name in DERIVED if name in arities]

    def atom(names, terms):
        name = rng.choice(list(names))
        return f"{name}({', '.join(rng.choices(terms, k=arities[name]))})"

    def literal():
        terms, kind = [*"ABCD" * 3, "0", "64"], rng.random()
        if kind < 0.15:
            return rng.choice([" = ", " != "]).join(rng.choices(terms, k=2))
        return "!" * (kind < 0.35) + atom(arities, [*terms, "_"])

    text = ""
    while text.count("\n") < 9:
        body = ", ".join(literal() for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5])))
        rule = atom(derived, [*"ABC" * 4, "1"]) + f" :- {body}" * bool(body) + ".\n"
        try:
            parse_program(text + rule)
            text += rule
        except InputError as error:
            assert re.search("unsafe|through recursion", str(error))
    sizes = {name: rng.randrange(2 + 3 * arity**2) for name, arity in INPUTS.items()} | {"p": rng.randrange(2)}
    return text, {
        name: np.array(rng.choices(OBJECTS, k=size * (INPUTS | DERIVED)[name]), int).reshape(
            size, (INPUTS | DERIVED)[name]
        )
        for name, size in sizes.items()
    }


def by_clingo(text, facts, names):
    given = "".join(f"{name}({','.join(map(str, row))})." for name, rows in facts.items() for row in rows)
    control = clingo.Control(["--warn=none"])
    control.add(re.sub(r"!(?!=)", "not ", text) + given)
    control.ground()
    with control.solve(yield_=True) as models:
        atoms = next(iter(models)).symbols(atoms=True)
    return {name: sorted([term.number for term in a.arguments] for a in atoms if a.name == name) for name in names}


def as_truth(rows):
    truth = np.zeros((130,) * rows.shape[1], bool)
    for row in rows:
        truth[tuple(row)] = True
    return truth


def lists(relations):
    return {name: rows.tolist() for name, rows in relations.items()}


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_agree_with_clingo(seed, monkeypatch):
    rng = random.Random(seed)
    for _ in range(50):
        text, facts = random_case(rng)
        rules = parse_program(format_program(Program(parse_program(text).rules))).rules
        wanted = by_clingo(text, facts, {rule.head.relation for rule in rules})

        named = evaluate(rules, {name: [tuple(map(str, row)) for row in rows] for name, rows in facts.items()})
        assert {name: sorted(list(map(int, row)) for row in rows) for name, rows in named.items()} == wanted, text
        program = CompiledProgram(rules)
        program(dict(rng.sample(sorted(facts.items()), 4)), 130)  # what it remembers of this must not show
        assert lists(program(facts, 130)) == wanted, text
        one = rng.choice(sorted(wanted))
        truths = {name: as_truth(rows) for name, rows in facts.items()}
        assert lists(CompiledProgram(rules, [one])(truths, 130)) == {one: wanted[one]}, text
        with monkeypatch.context() as patch:
            patch.setattr(arrays, "MAX_MATRIX_OBJECTS", 0)
            assert lists(program(facts, 130)) == wanted, text


def test_a_thousand_objects_with_dense_relations_and_deep_recursion():
    text = """
    between(x, y) :- less(x, z), less(z, y).
    next(x, y) :- less(x, y), !between(x, y).
    later(x, y) :- next(x, y).
    later(x, z) :- next(x, y), later(y, z).
    even(x) :- next(x, _), !less(_, x).
    even(z) :- even(x), next(x, y), next(y, z).
    """
    less = np.argwhere(np.tri(1000, k=-1).T)
    derived = CompiledProgram(parse_program(text).rules, ["later", "even"])({"less": less}, 1000)
    assert np.array_equal(derived["later"], less)
    assert derived["even"][:, 0].tolist() == list(range(0, 1000, 2))


def test_constants_name_objects():
    rules = parse_program('near(x) :- road("home", x).').rules
    assert lists(CompiledProgram(rules, constants={"home": 2})({"road": [[2, 0], [1, 2]]}, 3)) == {"near": [[0]]}
    with pytest.raises(InputError, match="'home' names no object"):
        CompiledProgram(rules)


@pytest.mark.parametrize("text", ["p(x) :- e(x, _).", "p(x, x, y) :- e(x, y)."])
@pytest.mark.parametrize(
    ("facts", "cause"),
    [([[0, 3]], "between 0 and 2"), ([[-1, 0]], "between 0 and 2"), ([[0]], "shape"), ([[0.5, 1]], "float64")],
)
def test_bad_facts_are_refused(text, facts, cause):
    with pytest.raises(InputError, match=cause):
        CompiledProgram(parse_program(text).rules)({"e": np.array(facts)}, 3)


def test_rules_made_in_python_are_checked_too():
    liar = Rule(Atom("p", ()), (), negated=(Atom("p", ()),))
    with pytest.raises(InputError, match=r"negation through recursion.*p\(\) :- !p\(\)\."):
        CompiledProgram([liar])


def test_a_chain_of_thousands_of_relations_is_refused():
    text = "".join(f"p{k + 1}(X) :- thing(X), !p{k}(X).\n" for k in range(3000))
    with pytest.raises(InputError, match="one recursive rule"):
        parse_program(text)
