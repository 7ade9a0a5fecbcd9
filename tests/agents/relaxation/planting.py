"""Generated tasks with listed examples, whose labels come from long rules."""

import random
from collections import defaultdict
from dataclasses import replace

from agents.datalog import Atom, Rule
from agents.datalog.database import Database
from agents.relaxation.problem import Problem

COVERAGE = (0.04, 0.3)  # of the examples, for each rule


def covered(database, rules, target):
    guarded = [rule._replace(body=(*rule.body, Atom("example", rule.head.terms))) for rule in rules]
    return database.evaluate(guarded).get(target, set())


def random_rule(problem, facts_of, target, example, size, rng):
    """A walk through the facts around one example, with a variable for each constant."""
    typed = list(zip(problem.columns[target], example, strict=True))
    variables = {term: f"v{number}" for number, term in enumerate(dict.fromkeys(typed))}
    head, body = Atom(target, tuple(variables[term] for term in typed)), {}
    for _ in range(10 * size):
        if len(body) < size and (near := facts_of[rng.choice(list(variables))]):
            name, terms = rng.choice(rng.choice(list(near.values())))
            body[Atom(name, tuple(variables.setdefault(term, f"v{len(variables)}") for term in terms))] = None
    return Rule(head, tuple(body))


def plant(problem, rules, sizes, rng):
    """A random program, the problem with its labels on half of the examples, and the same on the other half.

    No atom of a rule can be dropped without changing the examples that the rule covers.
    """
    (target,) = problem.expected
    examples = sorted({*problem.expected[target], *problem.negative[target]})
    database, facts_of = Database({**problem.inputs, "example": examples}), defaultdict(lambda: defaultdict(list))
    for name, rows in problem.inputs.items():
        for row in rows:
            terms = list(zip(problem.columns[name], row, strict=True))
            for term in terms:
                facts_of[term][name].append((name, terms))

    def is_suitable(rule):
        if rule.size not in sizes or rule.unsafe_variables():
            return False
        cover = covered(database, [rule], target)
        shorter = (rule._replace(body=rule.body[:k] + rule.body[k + 1 :]) for k in range(rule.size))
        share = len(cover) / len(examples)
        return COVERAGE[0] < share < COVERAGE[1] and all(covered(database, [r], target) != cover for r in shorter)

    program = []
    while len(program) < rules:
        if is_suitable(rule := random_rule(problem, facts_of, target, rng.choice(examples), rng.choice(sizes), rng)):
            program.append(rule)
    positive = covered(database, program, target)
    rng.shuffle(examples)
    train, test = (
        replace(
            problem,
            expected={target: [row for row in half if row in positive]},
            negative={target: [row for row in half if row not in positive]},
        )
        for half in (examples[::2], examples[1::2])
    )
    return program, train, test


def with_hub(owners):
    """An owner is positive if it has items of three colours. One negative owner has a third of all the items."""
    rng, colours = random.Random(0), ["red", "green", "blue", "white"]
    owned = {f"o{owner}": rng.choices(colours, k=4) for owner in range(owners)}
    owned["hub"] = rng.choices(["red", "green", "white"], k=2 * owners)
    inputs = {name: [] for name in ["has", *colours]}
    for owner, items in owned.items():
        for number, colour in enumerate(items):
            inputs["has"].append((owner, f"{owner}_{number}"))
            inputs[colour].append((f"{owner}_{number}",))
    positive = [(owner,) for owner, items in owned.items() if set(items) >= set(colours[:3])]
    return Problem(inputs, {"rich": positive}, negative={"rich": sorted(set(zip(owned)).difference(positive))})


def save(problem, folder):
    """As Popper's files. With no list of negative tuples, the labels go into an .expected file."""

    def clauses(facts, form):
        return "".join(form.format(f"{name}({','.join(row)})") for name, rows in facts.items() for row in rows)

    (folder / "bk.pl").write_text(clauses(problem.inputs, "{}.\n"))
    if problem.negative:
        (folder / "exs.pl").write_text(
            clauses(problem.expected, "pos({}).\n") + clauses(problem.negative, "neg({}).\n")
        )
    else:
        for name, rows in problem.expected.items():
            (folder / f"{name}.expected").write_text("".join("\t".join(row) + "\n" for row in rows))
    return folder
