"""Candidate rules for a problem that comes with none, shortest first.

Rules are first listed as templates, which have column types where a rule has relations. There are few templates, so
ridding them of renamed copies is cheap; each is then filled with relations in every way.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, permutations, repeat
from operator import itemgetter

from agents.datalog import Atom, Rule
from agents.datalog.database import TooLarge
from agents.relaxation.problem import Bias, Problem

MAX_CANDIDATES = 300_000  # in one batch
MAX_TEMPLATES = 300_000  # tried for one size
OPEN_SIZE = 3  # a longer rule must be closed: each variable occurs at least twice

Signature = tuple[str, ...]
Slot = tuple[Signature, tuple[int, ...]]  # an atom's column types and variables
Template = tuple[Slot, ...]  # the head, then the body
Pattern = tuple[Template, tuple[tuple[int, int], ...]]  # with the pairs of variables that must differ


def enumerate_rules(problem: Problem, max_size: int, deadline: float = math.inf) -> Iterator[list[Rule]]:
    """Two batches for each size, a body's atoms and inequalities: rules on inputs alone, then the others."""
    language = Language(problem, deadline)
    derived = [name for name in problem.columns if name not in problem.inputs]
    helpers, restricted = set(derived) - problem.expected.keys(), problem.negative or problem.bias != Bias()
    templates: list[Template] = list(dict.fromkeys((slot,) for name in derived for slot in language.slots(name, [])))
    for size in range(1, max_size + 1):
        shorter, templates = templates, language.extend(templates, closed=size == max_size > OPEN_SIZE)
        patterns: list[Pattern] = [(template, ()) for template in templates]
        patterns += [(template, (pair,)) for template in shorter for pair in comparable(template)]
        patterns = [(template, unequal) for template, unequal in patterns if is_admissible(template, unequal)]
        for recursive in (False, True):
            rules = (
                language.fill(patterns, recursive, size) if problem.bias.recursion or helpers or not recursive else []
            )
            yield [rule for rule in rules if is_within_bias(problem, rule)] if restricted else rules


def derived_atoms(problem: Problem, rule: Rule) -> list[Atom]:
    return [atom for atom in rule.body if atom.relation not in problem.inputs]


def is_within_bias(problem: Problem, rule: Rule) -> bool:
    bias, head = problem.bias, rule.head
    used = {atom.relation for atom in rule.body}
    if (rule.unequal and not bias.comparisons) or (used & problem.expected.keys() and not bias.recursion):
        return False
    typed = {pair for name, terms in rule.body for pair in zip(terms, problem.columns[name], strict=True)}
    if any(sum(kind == single for _, kind in typed) > 1 for single in bias.single_types):
        return False
    # Where most tuples are unknown, derived relations fill up, and a rule with many such atoms swamps the grounding.
    if problem.negative and rule.size > 2 and (derived := derived_atoms(problem, rule)):
        uses = Counter(term for _, terms in rule.atoms for term in terms)
        if len(derived) > 2 or (len(derived) == 2 and 1 in uses.values()):
            return False
    # A few negative examples seldom refute a rule that says nothing of how its head's variables are related.
    linked = set(head.terms[:1])
    for _, terms in rule.body * len(rule.body):
        linked |= set(terms) if linked.intersection(terms) else set()
    return not problem.negative or linked.issuperset(head.terms)


class Language:
    """The relations that rules may name, and the atoms worth writing with each."""

    def __init__(self, problem: Problem, deadline: float) -> None:
        self.problem, self.deadline = problem, deadline
        closed = {name: rows for name, rows in problem.allowed.items() if name not in problem.negative}
        self.tables = {**problem.inputs, **closed}
        self.project = cache(lambda relation, places: set(map(itemgetter(*places), self.tables[relation])))
        self.can_meet = cache(self.overlap)
        self.relations: dict[Signature, list[str]] = defaultdict(list)
        self.repeating = set()  # an atom such as edge(x, x) is worth writing only where some tuple repeats a value
        for name, signature in problem.columns.items():
            if name not in problem.inputs or problem.inputs[name]:
                self.relations[signature].append(name)
            if any(len(set(row)) < len(row) for row in problem.inputs.get(name, problem.expected.get(name, ()))):
                self.repeating.add(name)

    def slots(self, relation: str, types: list[str]) -> Iterator[Slot]:
        """The ways to write an atom of this relation with old variables, of these types, and new ones."""
        signature = self.problem.columns[relation]

        def fill(terms: tuple[int, ...], types: list[str]) -> Iterator[Slot]:
            if len(terms) == len(signature):
                yield signature, terms
                return
            kind = signature[len(terms)]
            for variable, its_kind in enumerate(types):
                if its_kind == kind and (variable not in terms or relation in self.repeating):
                    yield from fill((*terms, variable), types)
            yield from fill((*terms, len(types)), [*types, kind])

        for count, slot in enumerate(fill((), types)):
            self.check(count, MAX_TEMPLATES, f"atoms of {relation}")
            yield slot

    def extend(self, templates: list[Template], closed: bool) -> list[Template]:
        """Every template with one more atom, which shares a variable with the rest."""
        examples = [max(names, key=self.repeating.__contains__) for names in self.relations.values()]
        longer: dict[Template, None] = {}
        tried = 0
        for template in templates:
            types = variable_types(template)
            for slot in (slot for relation in examples for slot in self.slots(relation, types)):
                self.check(tried := tried + 1, MAX_TEMPLATES, f"rule templates of size {len(template)}")
                if min(slot[1], default=0) < len(types) and (not closed or is_admissible((*template, slot), ())):
                    longer[canonical((*template, slot))] = None
        return list(longer)

    def fill(self, patterns: Sequence[Pattern], recursive: bool, size: int) -> list[Rule]:
        inputs = self.problem.inputs
        rules: list[Rule] = []
        for template, pairs in patterns:
            unequal = tuple((variable(left), variable(right)) for left, right in pairs)
            partial: list[tuple[Atom, ...]] = [
                (head,) for head in self.atoms(template[0]) if head.relation not in inputs
            ]
            for slot in template[1:]:
                options = [atom for atom in self.atoms(slot) if recursive or atom.relation in inputs]
                self.check(len(partial) * len(options), 10 * MAX_CANDIDATES, f"partial rules of size {size}")
                partial = [
                    (*atoms, atom)
                    for atoms in partial
                    for atom in options
                    if all(map(self.can_precede, atoms[1:], repeat(atom))) and self.can_give(atoms[0], atom)
                ]
            rules += [
                Rule(atoms[0], atoms[1:], unequal)
                for atoms in partial
                if not (recursive and all(atom.relation in inputs for atom in atoms[1:]))
            ]
            self.check(len(rules), MAX_CANDIDATES, f"candidate rules of size {size}")
        return rules

    def check(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise TooLarge(f"there are more {what} than the limit of {limit:,}. Give fewer relations, or a rules.dl.")
        if time.monotonic() > self.deadline:
            raise TimeoutError

    def can_give(self, head: Atom, atom: Atom) -> bool:
        return head != atom and self.can_meet(head, atom)

    def can_precede(self, first: Atom, second: Atom) -> bool:
        """Atoms with the same variables would otherwise come in both orders."""
        return (first.terms != second.terms or first < second) and self.can_meet(first, second)

    def overlap(self, first: Atom, second: Atom) -> bool:
        """Whether two atoms ever hold together. A rule with a pair that does not can derive no expected tuple."""
        shared = [term for term in first.terms if term in second.terms]
        if not shared or first.relation not in self.tables or second.relation not in self.tables:
            return True
        left, right = (self.project(name, tuple(map(terms.index, shared))) for name, terms in (first, second))
        return not left.isdisjoint(right)

    def atoms(self, slot: Slot) -> list[Atom]:
        signature, variables = slot
        plain, terms = len(set(variables)) == len(variables), tuple(map(variable, variables))
        return [Atom(name, terms) for name in self.relations[signature] if plain or name in self.repeating]


def variable(number: int) -> str:
    return "xyzuvw"[number] if number < 6 else f"x{number}"


def variable_types(template: Template) -> list[str]:
    types = {number: kind for signature, numbers in template for kind, number in zip(signature, numbers, strict=True)}
    return [types[number] for number in range(len(types))]


def comparable(template: Template) -> list[tuple[int, int]]:
    types = variable_types(template)
    return [(left, right) for left, right in combinations(range(len(types)), 2) if types[left] == types[right]]


def is_admissible(template: Template, unequal: tuple[tuple[int, int], ...]) -> bool:
    """Whether the rule is safe and, if it is long, closed."""
    body = [number for _, numbers in template[1:] for number in numbers]
    if len(template) - 1 + len(unequal) > OPEN_SIZE and 1 in Counter(sum(unequal, (*body, *template[0][1]))).values():
        return False
    return len(template) > 1 and set(body).issuperset(template[0][1])


def canonical(template: Template) -> Template:
    """The same template however its body is ordered and its variables are numbered."""

    def renumbered(slots: Iterable[Slot]) -> Template:
        numbers: dict[int, int] = {}
        return tuple((kinds, tuple(numbers.setdefault(n, len(numbers)) for n in old)) for kinds, old in slots)

    return min(renumbered((template[0], *body)) for body in permutations(template[1:]))
