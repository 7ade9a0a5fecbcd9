"""Tasks in the style of program analysis and database queries: typed columns, several arities, invented relations."""

import random
from typing import NamedTuple

from agents.datalog import Atom, Rule, parse_program
from agents.datalog.database import evaluate
from agents.relaxation.problem import Problem


class Workload(NamedTuple):
    """A type is one letter, and a relation's columns are a string of them."""

    program: str
    values: dict[str, int]  # of each type
    inputs: dict[str, tuple[str, int]]  # columns, and tuples drawn
    expected: dict[str, str]
    invented: dict[str, str]


WORKLOADS = {
    "reverse generation": Workload(
        "peer(x, y) :- flat(x, y). peer(x, y) :- up(x, a), peer(b, a), down(b, y).",
        {"V": 9},
        {"flat": ("VV", 4), "up": ("VV", 9), "down": ("VV", 9)},
        {"peer": "VV"},
        {},
    ),
    "even paths": Workload(
        "odd(x, y) :- edge(x, y). odd(x, z) :- even(x, y), edge(y, z). even(x, z) :- odd(x, y), edge(y, z).",
        {"V": 9},
        {"edge": ("VV", 9)},
        {"even": "VV"},
        {"odd": "VV"},
    ),
    "access control": Workload(
        """has(u, r) :- member(u, r). has(u, s) :- has(u, r), inherits(r, s).
        may(u, a, d) :- has(u, r), grant(r, a, d). may(u, a, d) :- owns(u, d), action(a).""",
        {"U": 6, "R": 7, "A": 3, "D": 5},
        {"member": ("UR", 7), "inherits": ("RR", 5), "grant": ("RAD", 7), "owns": ("UD", 3), "action": ("A", 2)},
        {"may": "UAD"},
        {"has": "UR"},
    ),
    "taint": Workload(
        """flow(x, y) :- assign(x, y). flow(x, y) :- store(x, f, o), load(o, f, y).
        bad(x) :- source(x). bad(y) :- bad(x), flow(x, y). alarm(x) :- bad(x), sink(x).""",
        {"V": 28, "F": 3, "O": 4},
        {"assign": ("VV", 20), "store": ("VFO", 12), "load": ("OFV", 12), "source": ("V", 2), "sink": ("V", 20)},
        {"alarm": "V"},
        {"flow": "VV", "bad": "V"},
    ),
    "brackets": Workload(
        """whole(x, y) :- opens(x, a), closes(a, y). whole(x, y) :- opens(x, a), rest(a, y).
        rest(a, y) :- whole(a, b), closes(b, y). whole(x, y) :- whole(x, a), whole(a, y).""",
        {"V": 12},
        {"opens": ("VV", 9), "closes": ("VV", 9)},
        {"whole": "VV"},
        {"rest": "VV"},
    ),
    "chain of joins": Workload(
        """based(e, c) :- works(e, d), site(d, c). host(e, f) :- based(e, c), home(f, c).
        senior(e, g) :- host(e, f), boss(f, g). answer(e, d) :- senior(e, g), works(g, d).""",
        {"E": 10, "D": 6, "C": 6},
        {"works": ("ED", 9), "site": ("DC", 6), "home": ("EC", 9), "boss": ("EE", 8)},
        {"answer": "ED"},
        {"based": "EC", "host": "EE", "senior": "EE"},
    ),
}


def generate(name, seed, candidates, scale=1):
    """Random inputs on which each rule matters, and the program's rules shuffled among random well-typed ones."""
    workload, rng = WORKLOADS[name], random.Random(seed)
    program = parse_program(workload.program).rules

    def table(kinds, count):
        rows = (tuple(f"{k}{rng.randrange(workload.values[k] * scale)}" for k in kinds) for _ in range(count * scale))
        return sorted(set(rows))

    def labels(rules):
        derived = evaluate(rules, inputs)
        return {relation: sorted(derived.get(relation, ())) for relation in workload.expected}

    while True:
        inputs = {relation: table(*shape) for relation, shape in workload.inputs.items()}
        expected = labels(program)
        if all(labels([other for other in program if other != rule]) != expected for rule in program):
            break

    heads = workload.expected | workload.invented
    columns = {relation: kinds for relation, (kinds, _) in workload.inputs.items()} | heads
    rules = dict.fromkeys(program)
    while len(rules) < candidates:
        relations = [rng.choice(list(heads)), *rng.choices(list(columns), k=rng.choice([1, 2, 2, 2, 2, 3]))]
        head, *body = (Atom(r, tuple(f"{k.lower()}{rng.randrange(3)}" for k in columns[r])) for r in relations)
        if is_natural(rule := Rule(head, tuple(body))):
            rules[rule] = None
    declared = {relation: tuple(kinds) for relation, kinds in columns.items()}
    return Problem(inputs, expected, rng.sample(list(rules), len(rules)), declared)


def is_natural(rule):
    """Safe, with no atom twice, no variable twice in an atom, and no atom of the body apart from the others."""
    atoms, body = (rule.head, *rule.body), rule.body
    distinct = len(set(atoms)) == len(atoms) and all(len(set(terms)) == len(terms) for _, terms in atoms)
    joined = len(body) == 1 or all(any(a != b and set(a.terms) & set(b.terms) for b in body) for a in body)
    return distinct and joined and not rule.unsafe_variables()
