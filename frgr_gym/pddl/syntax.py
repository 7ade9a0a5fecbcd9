"""PDDL's text as nested lists of words, and errors that name the file and the line."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from frgr_gym.support.checks import show
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import suggest

MOST_BYTES = 150_000_000  # ten times the competition's largest file
MOST_NESTING = 100

File = str | PathLike[str]

_COMMENT = re.compile(r";.*")
_UNSUPPORTED = {
    ":derived": "Derived predicates",
    ":axiom": "Axioms",
    ":durative-action": "Durative actions",
    ":constraints": "Trajectory constraints",
    ":process": "Processes",
    ":event": "Events",
}


class Group(list[Any]):
    """The words and groups between two brackets."""

    __slots__ = ("start",)
    start: int  # the opening bracket's place among the file's tokens

    @property
    def head(self) -> str:
        """The first word, or "" if the group does not start with one."""
        return self[0] if self and isinstance(self[0], str) else ""

    def __str__(self) -> str:
        return f"({' '.join(map(str, self))})"


class Mistake(Exception):
    """Something wrong in a group, or in one of its items. `located` turns it into an InputError."""

    def __init__(self, cause: str, group: Group, item: str | Group | None = None) -> None:
        super().__init__(cause)
        self.group, self.word = (item, None) if isinstance(item, Group) else (group, item)


def undeclared(what: str, item: str | Group, known: Collection[str], group: Group) -> Mistake:
    remedy = suggest(brief(item), known) if known else "None is declared."
    return Mistake(f"There is no {what} {brief(item)}. {remedy}", group, item)


def brief(item: str | Group) -> str:
    """The start of an item's text, with invisible characters spelt out."""
    text = str(item)
    text = text if len(text) <= 80 else f"{text[:80]}…"
    return text if text.isprintable() else repr(text)[1:-1]


def read_text(file: File) -> str:
    """A file in lower case and without its comments, with every line in its place."""
    if not isinstance(file, str | PathLike):
        raise InputError(f"A PDDL file must be given by its path, but this is {show(file)}.")
    try:
        if (size := (path := Path(file)).stat().st_size) > MOST_BYTES:
            raise InputError(f"{file} has {size:,} bytes, but a PDDL file may have at most {MOST_BYTES:,}.")
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
    except OSError as error:
        raise InputError(f"{brief(str(file))} cannot be read: {error.strerror}. Give a PDDL file's path.") from None
    if "\0" in text:
        raise InputError(f"{file} is not UTF-8 text. Save it as plain text in UTF-8.")
    return _COMMENT.sub("", text.lower())


def tokens(text: str) -> list[str]:
    return text.replace("(", " ( ").replace(")", " ) ").replace("?", " ?").split()


def parse(text: str) -> Group:
    """All that stands at the top level of a text."""
    top = group = Group()
    top.start = 0
    around: list[Group] = []
    for place, token in enumerate(tokens(text)):
        if token == "(":
            inner = Group()
            inner.start = place
            group.append(inner)
            around.append(group)
            group = inner
            if len(around) > MOST_NESTING:
                raise Mistake(f"Brackets may be nested at most {MOST_NESTING} deep. Close those above.", group)
        elif token != ")":
            group.append(token)
        elif around:
            group = around.pop()
        else:
            extra = Group()
            extra.start = place
            raise _closed_early(top) or Mistake("This ) closes no bracket. Remove it, or an extra one above.", extra)
    if around:
        unclosed = _left_open(top[-1]) or group
        raise Mistake(f"The bracket of ({unclosed.head} … is never closed. Add a ) in it or at its end.", unclosed)
    return top


def _left_open(definition: Group) -> Group | None:
    """Where a ) is missing: the first group that has swallowed a keyword, a section or, in :init, the next atom."""
    pending = [(section, "") for section in reversed(definition) if isinstance(section, Group)]
    swallowed_section = None
    while pending:
        group, parent = pending.pop()
        inner = [item for item in group if isinstance(item, Group)]
        if parent and any(isinstance(item, str) and item[0] == ":" for item in group[1:]):
            return group
        if inner and parent in (":init", ":predicates") and group.head not in ("=", "not"):
            return group
        if any(map(_is_section, inner)):
            swallowed_section = swallowed_section or group
        pending += [(item, group.head) for item in reversed(inner) if not _is_section(item)]
    return swallowed_section


def _closed_early(top: Group) -> Mistake | None:
    """Where a definition has one ) too many, something is left over in it or after it."""
    for place, definition in enumerate(top):
        if isinstance(definition, Group) and definition.head == "define":
            for item in [*(item for item in definition[2:] if not _is_section(item)), *top[place + 1 :]]:
                cause = f"{brief(item)} stands outside its section. Remove the extra ) before it."
                return Mistake(cause, definition, item)
    return None


def _is_section(item: str | Group) -> bool:
    return isinstance(item, Group) and item.head.startswith(":")


@contextmanager
def located(file: File, text: str) -> Iterator[None]:
    """Lines are counted only once something is wrong, so that a sound file does not pay for it."""
    try:
        yield
    except Mistake as mistake:
        raise InputError(f"{file}, line {_line(text, mistake.group.start, mistake.word)}: {mistake}") from None


def _line(text: str, start: int, word: str | None) -> int:
    """Of the token at `start`, or of the first `word` from there on."""
    first = 0
    for number, line in enumerate(text.split("\n"), 1):
        words = tokens(line)
        if start < len(words):
            first = first or number
            if word is None or word in words[max(start, 0) :]:
                return number
        start -= len(words)
    return first or 1


def definition(text: str, kind: str, known: Collection[str]) -> tuple[str, Group, list[Group]]:
    """The name, the whole group and the sections of `(define (KIND name) sections…)`."""
    top = parse(text)
    items = [item for item in top if not (isinstance(item, Group) and item.head == "in-package")]
    whole = items[0] if items else None
    if not isinstance(whole, Group) or whole.head != "define":
        found = "is empty" if whole is None else f"starts with {brief(whole)}"
        raise Mistake(f"A {kind} file must start with (define ({kind} NAME), but this one {found}.", top, whole)
    title = whole[1] if len(whole) > 1 else ""
    if not isinstance(title, Group) or len(title) != 2 or title.head != kind or not isinstance(title[1], str):
        found = brief(title) or "nothing"
        raise Mistake(f"Expected ({kind} NAME), but found {found}. Give the domain first, then the problem.", whole)
    if len(items) > 1:
        raise Mistake(f"{brief(items[1])} stands after the end of the {kind}. Remove it.", top, items[1])
    seen = set()
    for section in whole[2:]:
        if not _is_section(section):
            raise Mistake(f"Expected a section that starts with (:, but found {brief(section)}.", whole, section)
        if section.head in _UNSUPPORTED:
            cause = f"{_UNSUPPORTED[section.head]} are not supported. Write the task with ordinary actions alone."
            raise Mistake(cause, section)
        if section.head not in known:
            raise Mistake(f"The section {section.head} is not supported. {suggest(section.head, known)}", section)
        if section.head in seen and section.head != ":action":
            raise Mistake(f"This is a second {section.head} section. Merge the two.", section)
        seen.add(section.head)
    return title[1], whole, whole[2:]


def typed_list(group: Group, skip: int, variables: bool) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The names in `a b - type c - (either one other) d`, each with its types."""
    names: list[str] = []
    items = iter(group[skip:])
    for item in items:
        if isinstance(item, str) and item[0] == "-":
            kind = item[1:] or next(items, "")
            either = kind[1:] if isinstance(kind, Group) and kind.head == "either" else [kind]
            if not either or not all(isinstance(name, str) and name[:1] not in "?:-" for name in either):
                raise Mistake(f"Expected a type after -, but found {brief(kind) or 'nothing'}.", group, kind or item)
            yield from ((name, tuple(either)) for name in names)
            names = []
        elif isinstance(item, Group) or item[0] == ":" or item == "?" or (item[0] == "?") != variables:
            expected = "a variable such as ?x" if variables else "a name"
            raise Mistake(f"Expected {expected}, but found {brief(item)}.", group, item)
        else:
            names.append(item)
    yield from ((name, ("object",)) for name in names)
