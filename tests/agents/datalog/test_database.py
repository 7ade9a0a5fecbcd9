import itertools
import random

import pytest

from agents.datalog import Atom, Constant, Rule, database, join, parse_program
from agents.datalog.database import Database, TooLarge, evaluate
from frgr_gym import InputError

CLOSURE = parse_program("path(x, y) :- edge(x, y). path(x, z) :- path(x, y), path(y, z).").rules
ARITIES = {"e": 2, "u": 1, "t": 3, "p": 2, "q": 1, "z": 0}


def line(n):
    return {"edge": [(str(i), str(i + 1)) for i in range(n)]}


def random_case(seed):
    rng = random.Random(seed)
    facts = {
        name: {tuple(rng.choices("012", k=ARITIES[name])) for _ in range(rng.randrange(size))}
        for name, size in [("e", 8), ("u", 4), ("t", 9), ("p", 2)]
    }

    def atom(names):
        name = rng.choice(names)
        return Atom(name, tuple(rng.choices([*"abcd" * 3, Constant("1")], k=ARITIES[name])))

    rules = []
    while len(rules) < 6:
        unequal = (tuple(rng.sample("abc", 2)),) if rng.random() < 0.3 else ()
        rule = Rule(atom("ppqz"), tuple(atom("eeutppqz") for _ in range(rng.randrange(4))), unequal)
        if not rule.unsafe_variables():
            rules.append(rule)
    return rules, facts


def instances(rule, known):
    """Every assignment that satisfies the body, by brute force."""
    for values in itertools.product("012", repeat=4):
        value = dict(zip("abcd", values, strict=True)) | {Constant("1"): "1"}
        head, *body = ((name, tuple(value[term] for term in terms)) for name, terms in (rule.head, *rule.body))
        if known.issuperset(body) and all(value[left] != value[right] for left, right in rule.unequal):
            yield head, body


@pytest.mark.parametrize("seed", range(60))
def test_model_grounding_and_tally_match_brute_force(seed, monkeypatch):
    monkeypatch.setattr(join, "LONG_SCAN", seed % 3)
    rules, facts = random_case(seed)
    given = {(name, row) for name, rows in facts.items() for row in rows}
    known = set(given)
    while new := {head for rule in rules for head, _ in instances(rule, known)} - known:
        known |= new
    db = Database(facts)
    for name, rows in db.evaluate(rules).items():
        assert rows == {row for relation, row in known if relation == name}

    model = db.run(rules, ground=True)
    names = list(db.relations)

    def named(tuple_id):
        name = names[model.rows[tuple_id, 0]]
        return name, db.decode(model.rows[[tuple_id]], name, ARITIES[name])[0]

    assert {
        (rule, named(head), tuple(sorted(named(premise) for premise in body if premise >= 0)))
        for rule, head, *body in model.derivations
    } == {
        (index, head, tuple(sorted(fact for fact in body if fact not in given)))
        for index, rule in enumerate(rules)
        for head, body in instances(rule, known)
        if head not in given and head not in body
    }

    direct = [{head for head, _ in instances(rule, given)} for rule in rules]
    assert db.tally(rules).tolist() == [[len(heads & given), len(heads - given)] for heads in direct]


def test_growing_loses_and_repeats_nothing():
    n = 80
    model = Database(line(n)).run(CLOSURE, ground=True)
    assert len(model.rows) - model.given == n * (n + 1) // 2
    assert len(model.derivations) == n + (n + 1) * n * (n - 1) // 6
    assert Database(line(n)).tally(parse_program("p(x, y) :- edge(x, _), edge(y, _).").rules).tolist() == [[0, n * n]]


def test_a_hub_is_not_searched_again_for_each_neighbour():
    items = [str(number) for number in range(60_000)]
    facts = {"has": [("hub", item) for item in items], "blue": [(f"other {item}",) for item in items]}
    facts |= {"red": list(zip(items[::2])), "green": list(zip(items[1::2]))}
    two = "two(x) :- has(x, y), red(y), has(x, z), green(z)"
    rules = parse_program(f"{two}. {two.replace('two', 'three')}, has(x, u), blue(u).").rules
    assert evaluate(rules, facts) == {"two": {("hub",)}, "three": set()}  # within the limit on a join's work


def test_rules_run_with_no_facts_and_facts_with_no_rules():
    assert evaluate(parse_program('a("1"). b(x) :- a(x).').rules, {}) == {"a": {("1",)}, "b": {("1",)}}
    assert evaluate([], line(3)) == {}


def test_consequences_do_not_recurse():
    (rule,) = parse_program("edge(x, z) :- edge(x, y), edge(y, z).").rules
    db = Database(line(3))
    assert db.consequences([rule]) == {("0", "2"), ("1", "3")}


def test_limits_are_refused(monkeypatch):
    monkeypatch.setattr(database, "MAX_DERIVATIONS", 20_000)
    with pytest.raises(TooLarge, match="20,000 derivations"):
        Database(line(80)).run(CLOSURE, ground=True)
    monkeypatch.setattr(database, "MAX_TUPLES", 1000)
    with pytest.raises(TooLarge, match="tuples"):
        evaluate(CLOSURE, line(80))
    with pytest.raises(TimeoutError):
        Database(line(3), deadline=0).evaluate(CLOSURE)


def test_facts_of_another_arity_are_refused():
    with pytest.raises(InputError, match="edge has 1 columns"):
        evaluate(CLOSURE, {"edge": [("a",)]})
