"""Reads a domain file."""

import zlib

from frgr_gym.pddl.domain import Condition, Domain, Either, Schema
from frgr_gym.pddl.formulas import Formulas, add_objects, bracketed, declared
from frgr_gym.pddl.syntax import File, Group, Mistake, brief, definition, located, read_text, typed_list, undeclared

MOST_TYPES = 1_000

_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":action")
_ACTION_PARTS = (":parameters", ":precondition", ":effect")


def read_domain(file: File) -> Domain:
    """The domain in a PDDL file. Its `:requirements` are ignored, since they are often missing or wrong."""
    text = read_text(file)
    with located(file, text):
        name, _, sections = definition(text, "domain", _SECTIONS)
        found = {section.head: section for section in sections}
        domain = Domain(name, zlib.crc32(text.encode()), _subtypes(found.get(":types", Group())))
        add_objects(domain, found.get(":constants", Group()), domain.constants)
        domain.predicates = _declarations(domain, found.get(":predicates", Group()), "predicate")
        domain.functions = {"total-cost": ()} | _declarations(domain, found.get(":functions", Group()), "function")
        formulas = Formulas(domain, domain.constants)
        names = set()
        for section in sections:
            if section.head == ":action":
                domain.schemas.append(_schema(formulas, section))
                if section[1] in names:
                    raise Mistake(f"The action {section[1]} is declared twice. Rename one.", section)
                names.add(section[1])
        return domain


def _subtypes(section: Group) -> dict[str, set[str]]:
    """A type may have several supertypes, and is declared by being named as one."""
    parents: dict[str, set[str]] = {"object": set()}
    for name, (parent, *others) in typed_list(section, 1, variables=False):
        if others:
            raise Mistake(f"(either …) as the supertype of {name} is not supported. Name one type.", section, name)
        parents.setdefault(name, {"object"}).add(parent)
        parents.setdefault(parent, {"object"})
    if len(parents) > MOST_TYPES:
        raise Mistake(f"A domain may have at most {MOST_TYPES:,} types.", section)
    subtypes = {name: {name} for name in parents}
    for name in parents:
        pending = list(parents[name] - {name})
        while pending:
            above = pending.pop()
            if above == name:
                raise Mistake(f"The type {name} is among its own supertypes. Break the cycle.", section, name)
            if name not in subtypes[above]:
                subtypes[above].add(name)
                pending += parents[above] - {above}
    return subtypes


def _declarations(domain: Domain, section: Group, what: str) -> dict[str, tuple[Either, ...]]:
    """The predicates or the functions, with their arguments' types."""
    found: dict[str, tuple[Either, ...]] = {}
    for item in section[1:]:
        if what == "function" and item in ("-", "number", "-number"):
            continue
        name = bracketed(item, section).head
        if name[:1] in "?:-" or name in ("=", "and", "or", "not", "imply", "forall", "exists", "when"):
            raise Mistake(f"Expected a {what} such as (name ?x), but found {brief(item)}.", item)
        types = tuple(either for _, either in declared(domain, item, 1, variables=True))
        if found.setdefault(name, types) != types:
            raise Mistake(f"The {what} {name} is declared twice, with different arguments. Rename one.", item)
    return found


def _schema(formulas: Formulas, section: Group) -> Schema:
    if len(section) < 2 or isinstance(section[1], Group) or section[1][0] in "?:":
        raise Mistake("An action's name must follow :action.", section)
    parts: dict[str, Group] = {}
    for place in range(2, len(section), 2):
        key = section[place]
        if key not in _ACTION_PARTS:
            raise undeclared("part of an action called", key, _ACTION_PARTS, section)
        if key in parts or place + 1 == len(section):
            raise Mistake(f"{key} must stand once in an action, with something in brackets after it.", section, key)
        parts[key] = bracketed(section[place + 1], section)
    formulas.types = []
    parameters, scope = formulas.declare(parts.get(":parameters", Group()), {})
    precondition = Condition()
    formulas.require(precondition, parts.get(":precondition", Group()), scope)
    effects, costs = formulas.effects(parts.get(":effect", Group()), scope)
    return Schema(section[1], len(parameters), formulas.types, precondition, effects, costs)
