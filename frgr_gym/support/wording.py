"""Phrases that messages and reports share."""

import difflib
from collections.abc import Callable, Collection
from itertools import islice

MOST_CHOICES = 50


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Collection[str], most: int = 20, spell: Callable[[str], str] = repr) -> str:
    """The first few, in quotes by default, since a user's names may hold commas and spaces."""
    return ", ".join(map(spell, islice(names, most))) + ", …" * (len(names) > most)


def suggest(name: str, known: Collection[str], spell: Callable[[str], str] = str) -> str:
    """A sentence with the near matches of a misspelt name, or else the names to choose among."""
    by_lower_case = {other.lower(): other for other in known}
    if near := difflib.get_close_matches(name.lower(), by_lower_case):
        return f"Did you mean {' or '.join(spell(by_lower_case[match]) for match in near)}?"
    return f"Choose among {listed(known, MOST_CHOICES, spell)}."
