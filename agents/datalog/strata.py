"""Stratification: the order in which to evaluate rules so that a relation is complete before it is negated."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from agents.datalog.printer import format_rule
from agents.datalog.rules import Atom, Rule, is_wildcard
from frgr_gym import InputError

MAX_DEPENDENCIES = 1_000_000  # pairs of relations


class InvalidRule(InputError):
    """A rule that has no meaning. The parser turns its place among the rules into a line number."""

    def __init__(self, rules: Sequence[Rule], place: int, cause: str) -> None:
        super().__init__(f"{cause} (in the rule {format_rule(rules[place])})")
        self.place, self.cause = place, cause


def dependencies(rules: Iterable[Rule]) -> dict[str, frozenset[str]]:
    """For each derived relation: itself, and every relation that it depends on, directly or not."""
    direct: dict[str, set[str]] = defaultdict(set)
    for rule in rules:
        direct[rule.head.relation].update(atom.relation for atom in rule.body + rule.negated)
    closed, pairs = {}, 0
    for relation in direct:
        reached, frontier = set(), {relation}
        while frontier:
            reached |= frontier
            frontier = {other for name in frontier for other in direct.get(name, ())} - reached
        closed[relation] = frozenset(reached)
        if (pairs := pairs + len(reached)) > MAX_DEPENDENCIES:
            raise InputError(
                f"Over {MAX_DEPENDENCIES:,} pairs of relations depend on each other, which is the limit. "
                "Write a long chain of rules as one recursive rule."
            )
    return closed


def check_rules(rules: Sequence[Rule]) -> None:
    """Refuse an unsafe variable, and negation through recursion."""
    needs = dependencies(rules) if any(rule.negated for rule in rules) else {}
    for place, rule in enumerate(rules):
        if unsafe := rule.unsafe_variables():
            name = "_" if is_wildcard(unsafe[0]) else unsafe[0]
            cause = f"unsafe rule: {name} is in no positive atom of the body; add an atom that gives its values"
            raise InvalidRule(rules, place, cause)
        for relation, _ in rule.negated:
            if (head := rule.head.relation) in needs.get(relation, ()):
                cause = f"negation through recursion: {head} depends on !{relation}, and {relation} depends on {head}"
                raise InvalidRule(rules, place, f"{cause}; negate only a relation that is derived without {head}")


def stratify(rules: Sequence[Rule]) -> list[list[Rule]]:
    """The rules in groups, one for each set of mutually recursive relations, each after those that it depends on.

    No rule in them has an equality, or a wildcard under negation.
    """
    check_rules(rules)
    projections: dict[Rule, None] = {}

    def without_wildcards(atom: Atom) -> Atom:
        kept = [place for place, term in enumerate(atom.terms) if not is_wildcard(term)]
        if len(kept) == len(atom.terms):
            return atom
        name, variables = f"{atom.relation}/{kept}", tuple(f"x{place}" for place in range(len(atom.terms)))
        projections[Rule(Atom(name, tuple(variables[k] for k in kept)), (Atom(atom.relation, variables),))] = None
        return Atom(name, tuple(atom.terms[k] for k in kept))

    plain = [rule._replace(negated=tuple(map(without_wildcards, rule.negated))).without_equalities() for rule in rules]
    plain += projections
    needs = dependencies(plain)
    strata: dict[frozenset[str], list[Rule]] = defaultdict(list)
    for rule in plain:
        strata[needs[rule.head.relation]].append(rule)
    return [strata[key] for key in sorted(strata, key=len)]
