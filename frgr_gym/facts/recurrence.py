"""Telling a header from a fact: a fact's names recur in the data, and a header's do not."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain

from frgr_gym.facts import headers
from frgr_gym.facts.rows import Row, Table
from frgr_gym.facts.values import Fact
from frgr_gym.support.errors import InputError

_DIGITS = re.compile(r"\d+")


class Names:
    """The names in rows that are certainly facts. A file's first row is not, since files often share a header."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = [table for table in tables if table.rows]

    @cached_property
    def _certain(self) -> set[str]:
        names = set(chain.from_iterable(cells for table in self._tables for cells in later_rows(table)))
        firsts = [table.rows[0][1] for table in self._tables if not table.has_header]
        return names.union(*(cells for cells in firsts if not names.isdisjoint(cells) and not _is_worded(cells)))

    @cached_property
    def _patterns(self) -> set[str]:
        return {_DIGITS.sub("0", name) for name in self._certain}

    def __bool__(self) -> bool:
        return bool(self._certain) or len(self._tables) > 1

    def __contains__(self, name: str) -> bool:
        return name in self._certain

    def familiar(self, name: str) -> bool:
        """Whether the name recurs, or does so with other digits, as `node7` does in `node12`."""
        return name in self or (bool(_DIGITS.search(name)) and _DIGITS.sub("0", name) in self._patterns)


def later_rows(table: Table) -> list[Fact]:
    """All rows but a first one that may be a header, and its copies."""
    first = None if table.has_header else table.rows[0][1]
    return [cells for _, cells in table.rows if cells != first]


def _is_worded(cells: Fact) -> bool:
    return bool(headers.triple_columns(cells) or headers.tuple_columns(cells))


def doubtful_header(table: Table, why: str, if_a_fact: str) -> InputError:
    return InputError(
        f"{_cite(table, table.rows[0])} may be a header or a title, as {why}. "
        f"If it is one, delete it or start it with '# '. If it is a fact, {if_a_fact}."
    )


def refuse_later_header(table: Table, column: int, is_header: Callable[[Fact], object]) -> None:
    """Files that were joined leave a header among the facts. `column` is the one with the fewest names to try."""
    if table.written_by_us:
        return
    names = {cells[column] for _, cells in table.rows}
    words = {name for name in names if len(name) < 20 and (name == "arg1" or headers.is_header_word(name))}
    suspects = {row[1]: row for row in table.rows[1:] if row[1][column] in words} if words else {}
    for cells, row in suspects.items():
        if is_header(cells) and all(other == cells or {*cells}.isdisjoint(other) for _, other in table.rows):
            raise InputError(
                f"{_cite(table, row)} seems to be the header of a second file, joined to the first. Delete it, "
                "and give all rows the same order of columns. If it is a fact, put all names in double quotes, "
                "under the header head,relation,tail or arg1,arg2."
            )


def _cite(table: Table, row: Row) -> str:
    return f"{table.path}, line {row[0]}: {', '.join(row[1])[:80]!r}"
