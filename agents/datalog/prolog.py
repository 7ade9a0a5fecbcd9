"""Reads the clauses of a Prolog or ASP file as text, and turns those that are Datalog into rules. Nothing is run."""

import re
from collections.abc import Iterator
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import NamedTuple

from agents.datalog.parser import MAX_ARITY, MAX_BODY
from agents.datalog.rules import Atom, Constant, Pair, Rule, Term, is_wildcard
from frgr_gym import InputError
from frgr_gym.facts.files import read_text

QUOTED = r"""'(?:[^'\\\n]|\\.|'')*+'|"(?:[^"\\\n]|\\.|"")*+\""""
COMMENT = re.compile(rf"({QUOTED})|%\*(?s:.*?)\*%|%[^\n]*|/\*(?s:.*?)\*/")
# A full stop ends a clause if space follows it, or if a bracket comes before it.
CLAUSE = re.compile(rf"\s*+((?:[^.'\"]++|{QUOTED}|(?<!\))\.(?=\S))++)\.")
TOKEN = re.compile(rf"{QUOTED}|\d+\.\d+(?:[eE][-+]?\d+)?|\w+|[-+*/\\^<>=~:.?@#&$]+|!=|\S")
WORD = r"(?:[a-z]\w*+|0|[1-9]\d*+)"
FLAT = re.compile(rf"([a-z]\w*+)\(\s*+({WORD}(?:\s*+,\s*+{WORD})*+)\s*+\)")  # nearly every fact, so read at once
NUMBER = re.compile(r"-?\d+(\.\d+(?:[eE][-+]?\d+)?)?")
EQUAL, UNEQUAL, NEGATION = {"=", "=="}, {"\\=", "\\==", "!="}, {"\\+", "not"}
ARITHMETIC = {"is", "<", ">", "=<", "<=", ">=", "=:=", "=\\=", "+", "-", "*", "/", "//", "mod", "**", ".."}

Tokens = list[str]


class NotDatalog(Exception):
    """Its text names what the clause uses, such as "arithmetic"."""


class Clause(NamedTuple):
    text: str
    path: Path
    source: str  # the whole file, less its comments
    start: int

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}:{self.line}: {message} (at {' '.join(self.text[:100].split())!r})")

    def flat(self, wrapper: str = "") -> tuple[str, tuple[str, ...]] | None:
        """The predicate and the constants, if this is a fact of plain names, alone or inside `wrapper(…)`."""
        text = self.text
        if wrapper:
            text = text[len(wrapper) + 1 : -1] if text.startswith(wrapper + "(") and text[-1] == ")" else ""
        return (match[1], tuple(match[2].replace(",", " ").split())) if (match := FLAT.fullmatch(text)) else None

    def tokens(self) -> Tokens:
        tokens, depth = TOKEN.findall(self.text), 0
        for before, token in zip(["", *tokens], tokens, strict=False):
            depth += (token in "([{") - (token in ")]}")
            if depth < 0 or (before == ")" and not depth and is_name(token) and token not in ARITHMETIC):
                raise self.error("syntax error: a bracket too many, or no ',' or '.' after an atom")
            if not (token.isascii() or token[0].isalnum() or token[0] in "_'\""):
                raise self.error(f"syntax error: {token} is no Prolog sign; type it again in plain ASCII")
        if depth:
            raise self.error("syntax error: a bracket is never closed")
        return tokens


def read_clauses(path: Path) -> Iterator[Clause]:
    source = COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), read_text(path))
    position = 0
    while match := CLAUSE.match(source, position):
        yield Clause(match[1].rstrip(), path, source, match.start(1))
        position = match.end()
    if rest := source[position:].lstrip():
        raise Clause(rest, path, source, len(source) - len(rest)).error("syntax error: close the quote, or add a '.'")


def split(tokens: Tokens, separators: set[str]) -> list[Tokens]:
    """At the separators that are outside all brackets."""
    parts: list[Tokens] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in "([{") - (token in ")]}")
        if depth or token not in separators:
            parts[-1].append(token)
        else:
            parts.append([])
    return parts


def is_variable(token: str) -> bool:
    return token[0] == "_" or token[0].isupper()


def is_name(token: str) -> bool:
    return (token[0] == "'" or token[0].isalpha()) and not is_variable(token)


def is_bracketed(tokens: Tokens) -> bool:
    """Whether they are one pair of round brackets with its contents."""
    depths = accumulate((token == "(") - (token == ")") for token in tokens[:-1])
    return tokens[:1] == ["("] and all(depths)


def spelling(token: str) -> str:
    """One text for all the ways to write a constant. Quotes stay where the name would otherwise be another term."""
    if number := NUMBER.fullmatch(token):
        return repr(float(token)) if number[1] else token.lstrip("0") or "0"
    if token[0] == "'" and token[1:-1] and not (NUMBER.fullmatch(token[1:-1]) or re.search(r'[(\["]', token)):
        return re.sub(r"''|\\'", "'", token[1:-1])
    return token


def to_term(tokens: Tokens) -> Term:
    """A list or a compound term without variables is a constant like any other."""
    if not tokens:
        raise NotDatalog("an empty argument")
    if len(tokens) == 1:
        return tokens[0] if is_variable(tokens[0]) else Constant(spelling(tokens[0]))
    if any(map(is_variable, tokens)):
        kind = "a list" if tokens[0] == "[" else "a compound term"
        raise NotDatalog("arithmetic" if ARITHMETIC.intersection(tokens) else f"{kind} with a variable in it")
    if any(left[-1].isalnum() and right[0].isalnum() for left, right in pairwise(tokens)):
        raise NotDatalog("a name with a space and no quotes")
    return Constant("".join(token if token[0] == "'" and " " in token else spelling(token) for token in tokens))


def arguments(tokens: Tokens) -> tuple[str, list[Tokens]]:
    """The predicate of an atom, and the tokens of each argument."""
    if tokens and is_name(tokens[0]) and (len(tokens) == 1 or is_bracketed(tokens[1:])):
        return spelling(tokens[0]), split(tokens[2:-1], {","}) if tokens[2:-1] else []
    for marks, kind in ((ARITHMETIC, "arithmetic"), ({";", "->"}, "a disjunction"), ({"!"}, "a cut")):
        if marks.intersection(tokens):
            raise NotDatalog(kind)
    raise NotDatalog(f"the goal {' '.join(tokens)[:40]!r}")


def to_rule(tokens: Tokens) -> Rule:
    """Each relation is called name/arity, since Prolog tells predicates apart by both."""
    wildcards = count()

    def to_atom(tokens: Tokens) -> Atom:
        name, terms = arguments(tokens)
        if len(terms) > MAX_ARITY:
            raise NotDatalog(f"more than {MAX_ARITY} arguments")
        values = (f"_{next(wildcards)}_" if term == ["_"] else to_term(term) for term in terms)
        return Atom(f"{name}/{len(terms)}", tuple(values))

    head, *rest = split(tokens, {":-"})
    body: dict[bool, list[Atom]] = {False: [], True: []}
    pairs: dict[bool, list[Pair]] = {False: [], True: []}
    if len(rest) > 1:
        raise NotDatalog("a second ':-'")
    for goal in split(rest[0], {","}) if rest else ():
        negated = bool(goal) and goal[0] in NEGATION
        goal = goal[negated:]
        goal = goal[1:-1] if is_bracketed(goal) else goal
        if len(sides := split(goal, EQUAL | UNEQUAL)) == 2 and len(split(goal, {",", ";", "->"})) == 1:
            pairs[negated != (goal[len(sides[0])] in UNEQUAL)].append((to_term(sides[0]), to_term(sides[1])))
        elif (atom := to_atom(goal)).relation == "dif/2":
            pairs[not negated].append((atom.terms[0], atom.terms[1]))
        else:
            body[negated].append(atom)
    rule = Rule(to_atom(head), tuple(body[False]), tuple(pairs[True]), tuple(body[True]), tuple(pairs[False]))
    if unsafe := rule.unsafe_variables():
        raise NotDatalog(f"a variable, {'_' if is_wildcard(unsafe[0]) else unsafe[0]}, that no atom gives a value")
    if rule.size > MAX_BODY:
        raise NotDatalog(f"more than {MAX_BODY} literals")
    return rule
