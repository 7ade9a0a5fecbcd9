"""Dropping candidates before they are grounded, by what each gives when applied once."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from agents.datalog import Atom, Facts, Row, Rule
from agents.datalog.database import Database
from agents.relaxation.problem import Problem
from agents.relaxation.subsumption import subsumes

TRUST_ROUNDS = 3
MAX_GENERAL = 200  # the shortest rules subsume the most, and comparing all pairs would cost more than it saves


def consistent(problem: Problem, database: Database, rules: list[Rule]) -> list[Rule]:
    """The rules that an exact program might need. None is dropped wrongly.

    An exact program derives all the expected tuples, so a rule that gives a negative tuple from those and the inputs
    is in no such program.
    """
    counts = coverage(database, rules, problem.expected, problem.allowed, tolerance=0)
    settled = fully_labelled(problem) - problem.unlabelled.keys()
    feeding = problem.negative.keys() if problem.bias.recursion else ()  # an unknown tuple may lead to an expected one

    def needs_coverage(rule: Rule) -> bool:
        return rule.head.relation not in feeding and all(atom.relation in settled for atom in rule.body)

    return [
        rule
        for rule, (right, wrong) in zip(rules, counts, strict=True)
        if not wrong and (right or not needs_coverage(rule))
    ]


def unsubsumed(problem: Problem, rules: list[Rule], kept: list[Rule]) -> list[Rule]:
    """The consistent rules that are no special case of one kept: that one is consistent, and does all that they do."""
    labelled = fully_labelled(problem)
    safe = [rule for rule in kept if relations(rule) <= labelled]
    generals = [(rule, relations(rule)) for rule in safe[:MAX_GENERAL]]
    within = cache(lambda names: [rule for rule, its_names in generals if its_names <= names])
    return [rule for rule in rules if not any(subsumes(general, rule) for general in within(relations(rule)))]


def relations(rule: Rule) -> frozenset[str]:
    return frozenset(atom.relation for atom in (rule.head, *rule.body))


def plausible(problem: Problem, database: Database, rules: list[Rule]) -> list[Rule]:
    """The rules that are right at least as often as wrong, for when labels may be wrong.

    A false label among its premises would make a good rule look bad. So the premises are only expected tuples that
    plausible rules have derived too, in a few rounds from the inputs up.
    """
    expected = {name: set(rows) for name, rows in problem.expected.items()}
    trusted: Facts = {name: set() for name in expected}
    for _ in range(TRUST_ROUNDS):
        counts = coverage(database, rules, trusted, problem.expected, tolerance=max(map(len, expected.values())))
        kept = [rule for rule, (right, wrong) in zip(rules, counts, strict=True) if wrong <= right]
        with assuming(database, trusted):
            derived = {
                name: database.consequences(on_labelled(problem, [r for r in kept if r.head.relation == name])) & rows
                for name, rows in expected.items()
            }
        if derived == trusted:
            break
        trusted = derived
    return kept


def fully_labelled(problem: Problem) -> set[str]:
    return {*problem.inputs, *problem.expected} - problem.negative.keys()


def coverage(database: Database, rules: list[Rule], premises: Facts, labels: Facts, tolerance: int) -> list[list[int]]:
    """Each rule's conclusions from the inputs and `premises`: how many are in `labels` and, up to a point, are not."""
    relabelled = against_labels(database, [rule for rule in rules if rule.head.relation in labels])
    with assuming(database, {**premises, **{label_name(name): rows for name, rows in labels.items()}}):
        counts = iter(database.tally(relabelled, [tolerance] * len(relabelled)).tolist())
    # Whatever a rule gives to an invented relation is right.
    return [next(counts) if rule.head.relation in labels else [1, 0] for rule in rules]


def against_labels(database: Database, rules: list[Rule]) -> list[Rule]:
    """The rules, concluding into the relations of labels. Where most tuples are unknown, only about labelled ones."""
    heads = {rule.head for rule in rules}
    renamed = {head: Atom(label_name(head.relation), head.terms) for head in heads}
    guards = {head: guard(head) if examples_name(head.relation) in database.tables else () for head in heads}
    return [Rule(renamed[head], body + guards[head], unequal) for head, body, unequal, _, _ in rules]


def counterexamples(problem: Problem, database: Database, rules: list[Rule], most: int) -> set[Row]:
    """Up to about `most` negative tuples for each of these rules, which have one head relation and no recursion."""
    if not rules:
        return set()
    relation, terms = rules[0].head
    with assuming(database, {label_name(relation): problem.allowed[relation]}):
        model = database.run(against_labels(database, rules), recursive=False, tolerance=[most] * len(rules))
    return set(database.decode(model.rows[model.given :], label_name(relation), len(terms)))


def make_database(problem: Problem) -> Database:
    """The inputs and, for each relation with a list of negative tuples, all its labelled tuples."""
    examples = {examples_name(name): {*problem.expected[name], *rows} for name, rows in problem.negative.items()}
    return Database({**problem.inputs, **examples})


def on_labelled(problem: Problem, rules: list[Rule]) -> list[Rule]:
    """The rules, deriving no unknown tuple that no rule could use."""
    if not problem.negative:
        return rules
    unused = problem.negative.keys() - {atom.relation for rule in rules for atom in rule.body}
    return [
        rule._replace(body=rule.body + guard(rule.head)) if rule.head.relation in unused else rule for rule in rules
    ]


def guard(head: Atom) -> tuple[Atom]:
    return (Atom(examples_name(head.relation), head.terms),)


def examples_name(relation: str) -> str:
    return f"labelled/{relation}"


def label_name(relation: str) -> str:
    return f"expected/{relation}"  # no file and no identifier has this name


@contextmanager
def assuming(database: Database, facts: Facts) -> Iterator[None]:
    for relation, rows in facts.items():
        database.put(relation, rows)
    try:
        yield
    finally:
        for relation in facts:
            database.put(relation, ())
