"""Rules as text, in Soufflé's syntax."""

import re
from collections.abc import Iterable, Mapping

from agents.datalog.rules import Atom, Constant, Program, Row, Rule, Term, is_wildcard

IDENTIFIER = re.compile(r"[A-Za-z_?][A-Za-z0-9_?]*")
RESERVED = re.compile(
    r"_|as|autoinc|b(and|not|or|rie|shl|shru?|tree(_delete)?|xor)|cat|contains|count|debug_delta|eqrel|false|inline"
    r"|input|l(and|not|or|xor)|magic|match|max|mean|min|nil|no_(inline|magic)|ord|output|overridable|printsize|range"
    r"|recursive_iteration_cnt|stateful|strlen|substr|sum|to_(float|number|string|unsigned)|true"
)
PRIMITIVE_TYPES = {"symbol", "number", "unsigned", "float"}
SUFFIXES = {"input": ".facts", "output": ".csv"}
ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def quote(text: str) -> str:
    return '"' + text.translate(str.maketrans(ESCAPES)) + '"'


def plain_stem(name: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return stem if stem[:1].isalpha() else f"r{stem}"


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct Soufflé identifier for each name: the name itself wherever that is legal."""
    names = list(dict.fromkeys(names))
    chosen = {name: name for name in names if IDENTIFIER.fullmatch(name) and not RESERVED.fullmatch(name)}
    taken = set(chosen)
    for name in names:
        if name not in chosen:
            stem = identifier = plain_stem(name)
            copies = 0
            while identifier in taken or RESERVED.fullmatch(identifier):
                copies += 1
                identifier = f"{stem}_{copies}"
            chosen[name] = identifier
            taken.add(identifier)
    return chosen


def format_term(term: Term) -> str:
    return quote(term.value) if isinstance(term, Constant) else "_" if is_wildcard(term) else term


def format_atom(atom: Atom, names: Mapping[str, str] | None = None) -> str:
    relation = names[atom.relation] if names else atom.relation
    return f"{relation}({', '.join(map(format_term, atom.terms))})"


def format_fact(relation: str, row: Row) -> str:
    return format_atom(Atom(relation, tuple(map(Constant, row))))


def format_rule(rule: Rule, names: Mapping[str, str] | None = None) -> str:
    """One line. Relations keep the user's names, unless `names` gives others."""
    body = [format_atom(atom, names) for atom in rule.body]
    body += ["!" + format_atom(atom, names) for atom in rule.negated]
    for sign, pairs in (("=", rule.equal), ("!=", rule.unequal)):
        body += [f"{format_term(left)} {sign} {format_term(right)}" for left, right in pairs]
    return format_atom(rule.head, names) + (f" :- {', '.join(body)}." if body else ".")


def file_name(direction: str, relation: str) -> str:
    """The file of an `.input` or an `.output`. Slashes are written as in a URL, so that it stays in its folder."""
    return re.sub(r"[/\\%]", lambda mark: f"%{ord(mark[0]):X}", relation) + SUFFIXES[direction]


def format_transfer(direction: str, name: str, parameters: Mapping[str, str]) -> str:
    listing = ", ".join(f"{key}={quote(value)}" for key, value in parameters.items())
    return f".{direction} {name}" + (f"({listing})" if listing else "")


def format_program(program: Program, comments: Mapping[Rule, str] | None = None) -> str:
    """A whole file for Soufflé, with each rule's comment beside it.

    A relation that no rule derives is an input. Without `program.outputs`, every derived relation is an output.
    Values are only ever compared for equality, so every type is printed as a kind of symbol.
    """
    atoms = (atom for rule in program.rules for atom in (*rule.body, *rule.negated, rule.head))
    columns = {relation: ("symbol",) * len(terms) for relation, terms in atoms}
    declared = (name for name in program.columns if name in columns or name in program.outputs)
    columns |= {name: program.columns[name] for name in declared}
    derived = {rule.head.relation for rule in program.rules}
    outputs = set(program.outputs) or derived
    names = identifiers(columns)
    types = identifiers(kind for kinds in columns.values() for kind in kinds if kind not in PRIMITIVE_TYPES)

    declarations = []
    for relation, kinds in columns.items():
        name = names[relation]
        attributes = ", ".join(f"v{index}: {types.get(kind, 'symbol')}" for index, kind in enumerate(kinds))
        declarations.append(f".decl {name}({attributes})")
        is_input = relation in program.inputs or not (relation in derived or relation in outputs)
        for direction in ["input"] * is_input + ["output"] * (relation in outputs):
            file = {} if name == relation else {"filename": file_name(direction, relation)}
            parameters = file | program.parameters.get((direction, relation), {})
            declarations.append(format_transfer(direction, name, parameters))

    rules = []
    for rule in program.rules:
        # A line break would end the comment, and a last backslash would carry it over the next rule.
        comment = " ".join((comments or {}).get(rule, "").split()).rstrip("\\ ")
        rules.append(format_rule(rule, names) + (f"  // {comment}" if comment else ""))

    sections = ([f".type {kind} <: symbol" for kind in types.values()], declarations, rules)
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
