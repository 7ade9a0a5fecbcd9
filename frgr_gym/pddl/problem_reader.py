"""Reads a problem file."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.pddl.description import Description
from frgr_gym.pddl.domain import EQUALITY, Condition, Domain
from frgr_gym.pddl.domain_reader import read_domain
from frgr_gym.pddl.formulas import Formulas, add_objects, bracketed, cost_number, operands
from frgr_gym.pddl.problem import Problem
from frgr_gym.pddl.syntax import File, Group, Mistake, brief, definition, located, read_text, tokens
from frgr_gym.support.compiled import kernel

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length")

_RUN = 1 << 15  # in characters
_INIT = re.compile(r"\(\s*+:init(?=[\s(])((?:[^()]*+\((?:[^()]*+\([^()]*+\))*+[^()]*+\))*+)\s*+\)")
_VALUE = re.compile(r"(\(\s*+=\s*+\([^()]*+\)[^()]*+\))")


def read_problem(domain: File | Domain, problem: File) -> Problem:
    """A problem, ready for stepping. To read many, pass the result of `read_domain` in place of the domain's path."""
    if not isinstance(domain, Domain):
        domain = read_domain(domain)
    text = read_text(problem)
    checksum = zlib.crc32(text.encode(), domain.checksum)
    # The plain atoms of :init are nearly all of a large file, so they are cut out and read in bulk. If anything is
    # wrong, the whole text is read again group by group, which finds the line.
    if init := _INIT.search(text):
        pieces = _VALUE.split(init[1])
        rest = "".join([text[: init.start(1)], " ", *pieces[1::2], text[init.end(1) :]])
        with suppress(Mistake):
            description = _describe(domain, rest, str(problem), checksum)
            if (atoms := _in_bulk(description, " ".join(pieces[::2]))) is not None:
                description.init = atoms
                return Problem(description)
    with located(problem, text):
        return Problem(_describe(domain, text, str(problem), checksum))


def _describe(domain: Domain, text: str, file: str, checksum: int) -> Description:
    name, whole, sections = definition(text, "problem", _SECTIONS)
    found = {section.head: section for section in sections}
    for needed in (":init", ":goal"):
        if needed not in found:
            raise Mistake(f"The problem has no {needed} section. Add one.", whole)
    if ":domain" in found and found[":domain"][1:] != [domain.name]:
        cause = f"The problem says {brief(found[':domain'])}, but the domain is called {domain.name}."
        raise Mistake(f"{cause} Give the problem's own domain file, or make the names agree.", found[":domain"])
    if ":metric" in found and found[":metric"][1:] != ["minimize", ["total-cost"]]:
        raise Mistake("The only metric that is supported is (:metric minimize (total-cost)).", found[":metric"])
    objects = dict(domain.constants)
    add_objects(domain, found.get(":objects", Group()), objects)
    formulas = Formulas(domain, objects)
    init, values = _init(formulas, found[":init"])
    goal = Condition()
    formulas.require(goal, operands(found[":goal"], 1)[0], {})
    # Equality is no predicate of the signature, so in a goal it counts as a formula.
    goal.excluded += [
        Condition(literals=[each._replace(negated=not each.negated)])
        for each in goal.literals
        if each.predicate == EQUALITY
    ]
    goal.literals = [each for each in goal.literals if each.predicate != EQUALITY]
    return Description(domain, name, file, checksum, objects, init, goal, formulas.types, values, ":metric" in found)


def _init(formulas: Formulas, section: Group) -> tuple[np.ndarray, dict[tuple[str, tuple[int, ...]], float]]:
    """The true atoms, and the values of the cost functions."""
    values: dict[tuple[str, tuple[int, ...]], float] = {}
    true, false = {}, {}
    for item in section[1:]:
        head = bracketed(item, section).head
        if head == "=" and len(item) == 3 and isinstance(item[1], Group):
            name, terms = formulas.function(item[1], {})
            value = cost_number(item[2], item)
            if values.setdefault((name, tuple(~term for term in terms)), value) != value:
                raise Mistake(f"{brief(item[1])} is given two values. Remove one.", item)
        elif head == "not":
            false[formulas.atom(operands(item, 1)[0], {})] = item
        else:
            true[formulas.atom(item, {})] = item
    for atom in false:
        if atom in true:
            raise Mistake(f"{brief(true[atom])} is said to be both true and false. Remove one.", false[atom])
    rows = np.full((len(true), formulas.domain.atom_width), NO_OBJECT, np.int32)
    for row, atom in zip(rows, true, strict=True):
        row[: 1 + len(atom.terms)] = atom.predicate, *(~term for term in atom.terms)
    return rows, values


def _in_bulk(description: Description, text: str) -> np.ndarray | None:
    """The rows of a run of plain atoms, or None if it is anything else."""
    domain = description.domain
    # A name may be both an object's and a predicate's. Objects come first, so that their words keep their numbers.
    vocabulary = dict.fromkeys([*description.objects, "(", ")", *domain.predicates])
    numbers = {word: number for number, word in enumerate(vocabulary)}
    try:
        numbered = np.concatenate([np.fromiter(map(numbers.__getitem__, run), np.int32) for run in _runs(text)])
    except KeyError:
        return None
    kinds = {kind: number for number, kind in enumerate(domain.subtypes)}
    eithers = {either: number for number, either in enumerate(set().union(*domain.predicates.values()))}
    fits = np.zeros((len(eithers), len(kinds)), np.bool_)
    for either, number in eithers.items():
        fits[number, [kinds[kind] for kind in domain.below(either)]] = True
    declared = np.full((len(numbers), 1 + domain.atom_width), -1)  # by word: the predicate, then its arguments' types
    for predicate, (name, arguments) in enumerate(domain.predicates.items()):
        declared[numbers[name], : 1 + len(arguments)] = predicate, *map(eithers.__getitem__, arguments)
    object_kinds = np.array([kinds[kind] for kind in description.objects.values()], np.int64)
    rows, sound = _rows(numbered, declared, fits, object_kinds)
    return rows if sound else None


def _runs(text: str) -> Iterator[list[str]]:
    """The tokens a few thousand at a time, since all of them at once would take ten times the text's memory."""
    start = 0
    while end := text.find(")", start + _RUN) + 1:
        yield tokens(text[start:end])
        start = end
    yield tokens(text[start:])


@kernel
def _rows(words: np.ndarray, declared: np.ndarray, fits: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, bool]:
    opening, closing = len(kinds), len(kinds) + 1
    count = 0
    for word in words:
        count += word == opening
    rows = np.full((count, declared.shape[1] - 1), NO_OBJECT, np.int32)
    at = 0
    for row in range(count):
        if at + 2 >= len(words) or words[at] != opening or declared[words[at + 1], 0] < 0:
            return rows, False
        name = words[at + 1]
        rows[row, 0] = declared[name, 0]
        at += 2
        place = 1
        while declared[name, place] >= 0:
            if at + 1 >= len(words) or words[at] >= opening or not fits[declared[name, place], kinds[words[at]]]:
                return rows, False
            rows[row, place] = words[at]
            at, place = at + 1, place + 1
        if words[at] != closing:
            return rows, False
        at += 1
    return rows, at == len(words)
