"""Generated rule-selection problems, and clingo as an independent judge of programs."""

import itertools
import random

import clingo

from agents.datalog import Constant, parse_program
from agents.datalog.database import evaluate
from agents.relaxation.candidates import enumerate_rules
from agents.relaxation.problem import Problem

PATH = "path(x, y) :- edge(x, y). path(x, z) :- path(x, y), edge(y, z)."
ANCESTOR = """
parent(x, y) :- father(x, y). parent(x, y) :- mother(x, y).
ancestor(x, y) :- parent(x, y). ancestor(x, z) :- ancestor(x, y), parent(y, z).
"""
SAME_GENERATION = "same(x, y) :- up(x, z), up(y, z). same(x, y) :- up(x, z), same(z, u), up(y, u)."
POINTS_TO = """
pt(x, y) :- address(x, y). pt(x, z) :- assign(x, y), pt(y, z).
pt(x, u) :- load(x, y), pt(y, z), pt(z, u).
"""
STRONG = PATH + "strong(x, y) :- path(x, y), path(y, x)."


def pairs(rng, n, count):
    return sorted({tuple(map(str, rng.sample(range(n), 2))) for _ in range(count)})


def graph(rng, n):
    return {"edge": pairs(rng, n, n * 5 // 4)}


def tree(rng, n):
    return {"up": [(str(child), str(rng.randrange(child))) for child in range(1, n)]}


def family(rng, n):
    """Even numbers are men. Parents come before their children, and not long before."""
    return {
        name: [(str(2 * rng.randrange(max(child // 2 - 8, 0), child // 2) + sex), str(child)) for child in range(6, n)]
        for sex, name in enumerate(["father", "mother"])
    }


def pointers(rng, n):
    return {"address": pairs(rng, n, n // 2), "assign": pairs(rng, n, n // 2), "load": pairs(rng, n, n // 4)}


def labelled(program, inputs, hidden=()):
    """The problem whose labels a program gives. Its `hidden` relations are left to be invented."""
    derived = evaluate(parse_program(program).rules, inputs)
    declared = dict.fromkeys([*inputs, *derived], ("V", "V"))
    return Problem(
        inputs, {name: sorted(derived[name]) for name in sorted(derived) if name not in hidden}, None, declared
    )


def with_decoys(problem, program, count, rng):
    """Give the problem its program's rules as candidates, shuffled among others of up to three atoms."""
    free = Problem(problem.inputs, {}, None, problem.declared)
    pool = [rule for batch in itertools.islice(enumerate_rules(free, 3), 6) for rule in batch if not rule.unequal]
    short, long = ([rule for rule in pool if (rule.size < 3) == is_short] for is_short in (True, False))
    decoys = rng.sample(short, min(count * 9 // 10, len(short))) + rng.sample(long, count // 10)
    problem.candidates = list(dict.fromkeys(parse_program(program).rules + decoys))
    rng.shuffle(problem.candidates)
    return problem


def flipped(problem, share, seed):
    """Flip a share of all the labels, negative ones included."""
    rng = random.Random(seed)
    names = sorted({name for rows in problem.inputs.values() for row in rows for name in row})
    labels = list(itertools.product(names, repeat=2))
    expected = {
        name: sorted(set(rows) ^ set(rng.sample(labels, int(share * len(labels)))))
        for name, rows in problem.expected.items()
    }
    return Problem(problem.inputs, expected, problem.candidates, problem.declared)


def asp_atom(relation, terms):
    texts = (str(clingo.String(term.value)) if isinstance(term, Constant) else f"V{term}" for term in terms)
    return f"r_{relation}({','.join(texts)})"


def asp_rule(rule, *extra):
    body = [*(asp_atom(*atom) for atom in rule.body), *(f"V{a} != V{b}" for a, b in rule.unequal), *extra]
    return f"{asp_atom(*rule.head)} :- {', '.join(body) or '#true'}."


def clingo_solves(problem, rules, choose=False):
    """Whether these rules, or with `choose` some of them, give exactly the expected tuples."""
    lines = [asp_rule(rule, *[f"on({k})"] * choose) for k, rule in enumerate(rules)]
    lines.append(f"{{on(0..{len(rules)})}}.")
    lines += [asp_atom(name, map(Constant, row)) + "." for name, rows in problem.inputs.items() for row in rows]
    for name, rows in problem.expected.items():
        lines += [asp_atom(f"expected_{name}", map(Constant, row)) + "." for row in rows]
        found, wanted = (asp_atom(prefix + name, range(len(problem.columns[name]))) for prefix in ("", "expected_"))
        lines += [f":- {found}, not {wanted}.", f":- {wanted}, not {found}."]
    control = clingo.Control(["--warn=none"])
    control.add("\n".join(lines))
    control.ground()
    return control.solve().satisfiable
