"""Reads a subset of Soufflé's syntax: Datalog with stratified negation, `=` and `!=`.

The subset has no nesting, so a regular expression takes a whole literal at a time and each distinct literal is parsed
once. Files of candidate rules are long, and a token-by-token parser would take longer than the search.
"""

import re
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from agents.datalog.printer import ESCAPES, PRIMITIVE_TYPES, SUFFIXES, identifiers, plain_stem
from agents.datalog.rules import Atom, Constant, Pair, Program, Rule, Term
from agents.datalog.strata import InvalidRule, check_rules
from frgr_gym import InputError
from frgr_gym.facts.files import read_text
from frgr_gym.support.wording import suggest

MAX_BYTES = 50_000_000
MAX_BODY = 64
MAX_ARITY = 32

NAME = r"(?:[^\W\d]|\?)[\w?]*+"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
TERM = rf"(?:{NAME}|{STRING}|-?\d++(?:\.\d++)?)"
ATOM = rf"{NAME}\s*+\(\s*+(?:{TERM}\s*+(?:,\s*+{TERM}\s*+)*+)?\)"
ATTRIBUTE = rf"{NAME}\s*+:\s*+{NAME}\s*+"
PARAMETERS = rf'\((?:{STRING}|[^")])*+\)'

# The closing quote is optional here, or a line of unclosed strings would be scanned again from each of them.
COMMENT = re.compile(rf"({STRING}?)|//[^\n]*|/\*(?s:.*?)(\*/|\Z)")
TERMS = re.compile(TERM)
LITERAL = re.compile(rf"((?:!\s*+)?{ATOM}|{TERM}\s*+(!?=)\s*+{TERM})\s*+(:-|,|\.)\s*+")
TYPE = re.compile(rf"\.(?:symbol_|number_)?type\s+({NAME})(?:\s*+(<:|=)\s*+({NAME}(?:\s*+\|\s*+{NAME})*+))?\s*")
DECLARATION = re.compile(
    rf"\.decl\s+({NAME})\s*+\(\s*+((?:{ATTRIBUTE}(?:,\s*+{ATTRIBUTE})*+)?)\)(?:\s*+(?:btree|brie|inline)\b)*+\s*"
)
TRANSFER = re.compile(rf"\.(input|output|printsize)\s+({NAME}(?:\s*+,\s*+{NAME})*+)\s*+({PARAMETERS})?\s*")
PARAMETER = re.compile(rf"\s*+({NAME})\s*+=\s*+({TERM})\s*+(?:,|\Z)")
# The parameters of `.input` that are honoured, each with the values that it may take; none stands for any.
INPUT_PARAMETERS = {
    "IO": ("file",),
    "filename": (),
    "delimiter": (),
    "headers": ("true", "false"),
    "rfc4180": ("true", "false"),
}
UNESCAPES = {escape: character for character, escape in ESCAPES.items()}

# What to say about a literal that does not parse, by the first pattern that it matches.
DIAGNOSES = (
    (r"not\s|\\\+|~", "syntax error: negation is written with '!', as in !edge(x, y)"),
    (rf"!?{ATOM}\s*;", "';' is not supported; write one rule for each alternative"),
    (rf"!?{ATOM}", "syntax error: expected ':-', ',' or '.' after the atom"),
    (rf"{TERM}\s*(?:[<>]|==|\\=)", "the only comparisons are '=' and '!='; give an order as a relation"),
    (r"\.", "syntax error: expected '.type T', '.decl name(column: T, ...)', '.input name' or '.output name'"),
    (r"\Z", "syntax error: the file ends inside a rule; end the rule with '.'"),
    (r"", "syntax error: expected an atom such as edge(x, y)"),
)


def read_program(path: Path) -> Program:
    """The text is read as the facts are, so that a constant in a rule is spelt as it is in them."""
    if len(text := read_text(path)) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB; keep fewer rules in it")
    return parse_program(text, str(path))


def parse_program(text: str, source: str = "<program>") -> Program:
    """Parse and check a program; a fault is an InputError that begins `source:line:`. Declarations are optional.

    An input or output that the printer had to rename, such as `has_part` from "has part.facts", gets its own name back.
    """
    return Parser(text, source).parse()


def check_relations(program: Program, source: str | Path, given: Mapping[str, int | None] | None = None) -> None:
    """Name by line a predicate that is neither given nor derived, or that has another arity than the given one.

    `given` holds the arities of the relations at hand, with None for an empty one; by default, the program's inputs.
    """
    given = dict.fromkeys(program.inputs) if given is None else given
    used = {relation: len(terms) for rule in program.rules for relation, terms in rule.atoms}
    known = {*given, *(rule.head.relation for rule in program.rules)}
    for relation, arity in (used | {name: len(kinds) for name, kinds in program.columns.items()}).items():
        where = f"{source}:{program.lines[relation]}"
        if given.get(relation) not in (None, arity):
            counts = f"{arity} columns here, but {given[relation]} in its facts"
            raise InputError(f"{where}: arity mismatch: {relation} has {counts}")
        if relation not in known and (relation in program.inputs or relation not in program.columns):
            advice = suggest(relation, sorted(known))
            raise InputError(f"{where}: unknown predicate: {relation} has no facts and no rule. {advice}")


def unquote(string: str) -> str:
    return re.sub(r"\\.", lambda escape: UNESCAPES.get(escape[0], escape[0]), string[1:-1])


class Parser:
    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.text = text
        self.text = COMMENT.sub(self.blank, text) if "/" in text else text
        self.program = Program([])
        self.atoms: dict[str, Atom] = {}
        self.first_use: dict[Atom, int] = {}
        self.starts: list[int] = []
        self.related_types = set(PRIMITIVE_TYPES)  # those that may share values with another type
        self.renamed: dict[str, str] = {}
        self.wildcards = 0
        self.line, self.counted = 1, 0

    def blank(self, comment: re.Match[str]) -> str:
        if comment[2] == "":
            self.fail(comment.start(), "syntax error: this comment is never closed; end it with */")
        return comment[1] or " " + "\n" * comment[0].count("\n")

    def fail(self, position: int, message: str) -> NoReturn:
        line = self.text.count("\n", 0, min(position, len(self.text.rstrip()))) + 1
        raise InputError(f"{self.source}:{line}: {message}")

    def reject(self, position: int) -> NoReturn:
        message = next(text for pattern, text in DIAGNOSES if re.compile(pattern).match(self.text, position))
        found = self.text[position : position + 60].partition("\n")[0].strip()
        self.fail(position, f"{message} (at {found!r})" if found else message)

    def mention(self, relation: str, position: int) -> None:
        if relation not in self.program.lines:
            self.line += self.text.count("\n", self.counted, position)
            self.program.lines[relation], self.counted = self.line, position

    def parse(self) -> Program:
        position = len(self.text) - len(self.text.lstrip())
        while position < len(self.text):
            position = self.directive(position) if self.text[position] == "." else self.rule(position)
        try:
            check_rules(self.program.rules)
        except InvalidRule as error:
            self.fail(self.starts[error.place], error.cause)
        self.check_arities()
        self.check_types()
        return self.with_file_names() if self.renamed else self.program

    def directive(self, position: int) -> int:
        if match := DECLARATION.match(self.text, position):
            if match[1] in self.program.columns:
                self.fail(position, f"{match[1]} is declared twice; remove one declaration")
            self.program.columns[match[1]] = tuple(TERMS.findall(match[2])[1::2])
            self.mention(match[1], position)
        elif match := TRANSFER.match(self.text, position):
            for name in TERMS.findall(match[2]):
                self.transfer("input" if match[1] == "input" else "output", name, match[3] or "()", position)
        elif match := TYPE.match(self.text, position):
            if match[2] == "=" or (match[2] and match[3] not in PRIMITIVE_TYPES):
                self.related_types.add(match[1])
        else:
            self.reject(position)
        return match.end()

    def transfer(self, direction: str, name: str, bracket: str, position: int) -> None:
        """Note an `.input` or an `.output`. Only Soufflé writes outputs, so their parameters are kept unchecked."""
        if PARAMETER.sub("", bracket[1:-1]).strip():
            self.fail(position, 'syntax error: expected parameters such as (filename="edge.csv", delimiter=",")')
        given = {key: unquote(text) if text[0] == '"' else text for key, text in PARAMETER.findall(bracket[1:-1])}
        names = self.program.inputs if direction == "input" else self.program.outputs
        if direction == "input":
            for key, value in given.items():
                if key not in INPUT_PARAMETERS:
                    self.fail(position, f"the parameter {key} is not supported; use {', '.join(INPUT_PARAMETERS)}")
                if value not in (INPUT_PARAMETERS[key] or [value]):
                    self.fail(position, f"{key}={value} is not supported; use {' or '.join(INPUT_PARAMETERS[key])}")
            given.pop("IO", None)
            if name in names and given != self.program.parameters.get((direction, name), {}):
                self.fail(position, f"{name} has a second .input; put its tuples in one file")
        if (file := given.get("filename", "")).endswith(SUFFIXES[direction]):
            stem = urllib.parse.unquote(file.removesuffix(SUFFIXES[direction]))
            if re.fullmatch(rf"{plain_stem(stem)}(_\d+)?", name) and identifiers([stem])[stem] != stem:
                self.renamed[name] = stem
        names.append(name)
        self.mention(name, position)
        if given:
            self.program.parameters[direction, name] = given

    def rule(self, start: int) -> int:
        atoms: list[Atom] = []
        negated: list[Atom] = []
        compared: dict[str, tuple[Pair, ...]] = {"=": (), "!=": ()}
        position, separator = start, ""
        while separator != ".":
            match = LITERAL.match(self.text, position) or self.reject(position)
            literal, sign, separator = match.groups()
            if position == start and (separator == "," or sign or literal[0] == "!"):
                self.fail(position, "syntax error: a rule begins with one atom and ':-'")
            if position > start and separator == ":-":
                self.fail(position, "syntax error: a second ':-'; end the rule before it with '.'")
            if sign:
                left, right = map(self.term, TERMS.findall(literal))
                compared[sign] += ((left, right),)
            else:
                (negated if literal[0] == "!" else atoms).append(
                    self.atoms.get(literal) or self.atom(literal, position)
                )
            position = match.end()
        rule = Rule(atoms[0], tuple(atoms[1:]), compared["!="], tuple(negated), compared["="])
        if rule.size > MAX_BODY:
            self.fail(start, f"this rule has {rule.size} literals and the limit is {MAX_BODY}; split it")
        self.program.rules.append(rule)
        self.starts.append(start)
        return position

    def atom(self, literal: str, position: int) -> Atom:
        relation, *terms = TERMS.findall(literal)
        if len(terms) > MAX_ARITY:
            self.fail(position, f"{relation} has {len(terms)} columns and the limit is {MAX_ARITY}; split it")
        atom = Atom(relation, tuple(map(self.term, terms)))
        self.first_use.setdefault(atom, position)
        self.mention(relation, position)
        if "_" not in terms:
            self.atoms[literal] = atom
        return atom

    def term(self, token: str) -> Term:
        if token == "_":
            self.wildcards += 1
            return f"_{self.wildcards}_"
        if token[0] == '"':
            return Constant(unquote(token))
        return Constant(token) if token[0] in "-0123456789" else token

    def check_arities(self) -> None:
        arities = {name: len(kinds) for name, kinds in self.program.columns.items()}
        for (relation, terms), position in self.first_use.items():
            if (arity := arities.setdefault(relation, len(terms))) != len(terms):
                self.fail(position, f"arity mismatch: {relation} has {arity} columns, but {len(terms)} here")

    def check_types(self) -> None:
        typed = {
            atom: {
                (term, kind)
                for term, kind in zip(atom.terms, self.program.columns.get(atom.relation, ()), strict=False)
                if isinstance(term, str) and kind not in self.related_types
            }
            for atom in self.first_use
        }
        for rule, start in zip(self.program.rules, self.starts, strict=True):
            uses = typed[rule.head].union(*map(typed.__getitem__, rule.body + rule.negated))
            if len(types := dict(uses)) < len(uses):
                variable, kind = min(uses - types.items())
                both = " and ".join(sorted((kind, types[variable])))
                self.fail(start, f"type mismatch: {variable} is in columns of types {both}; use two variables")

    def with_file_names(self) -> Program:
        def name(relation: str) -> str:
            return self.renamed.get(relation, relation)

        def rename(atom: Atom) -> Atom:
            return Atom(name(atom.relation), atom.terms)

        def in_rule(rule: Rule) -> Rule:
            body, negated = tuple(map(rename, rule.body)), tuple(map(rename, rule.negated))
            return rule._replace(head=rename(rule.head), body=body, negated=negated)

        return Program(
            list(map(in_rule, self.program.rules)),
            {name(relation): kinds for relation, kinds in self.program.columns.items()},
            list(map(name, self.program.inputs)),
            list(map(name, self.program.outputs)),
            {name(relation): line for relation, line in self.program.lines.items()},
            {(way, name(relation)): given for (way, relation), given in self.program.parameters.items()},
        )
