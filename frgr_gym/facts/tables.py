"""Files that each hold the tuples of one relation."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from frgr_gym.facts import headers
from frgr_gym.facts.files import SOUFFLE_SUFFIXES, format_of, read_bytes
from frgr_gym.facts.parquet import PARQUET, read_parquet
from frgr_gym.facts.recurrence import Names, doubtful_header, later_rows, refuse_later_header
from frgr_gym.facts.rows import (
    SEPARATORS,
    TITLE_ROWS,
    Table,
    check_width,
    cutting,
    read_delimited,
    split_rows,
    two_separators,
    widths,
)
from frgr_gym.facts.values import Fact, as_tuples
from frgr_gym.support.errors import InputError

MANY_ROWS = 10


def holds_one_relation(path: Path) -> bool:
    """Whether the suffix, or a header such as `arg1,arg2`, says that the file holds no triples."""
    if format_of(path) in (".csv", ".tsv"):
        return bool(re.fullmatch(rb"(\W*arg\d+)+\W*", read_bytes(path).partition(b"\n")[0]))
    return format_of(path) in SOUFFLE_SUFFIXES


def read_tuples(path: str | Path) -> list[Fact]:
    """The distinct tuples of one relation's file, in the file's order. An empty file has none."""
    return read_tables([Path(path)])[0]


def read_souffle(
    path: str | Path, columns: int, delimiter: str = "\t", header: bool = False, rfc4180: bool = False
) -> list[Fact]:
    """The distinct tuples of the file of an `.input` directive. Quotes are part of a name unless `rfc4180`."""
    path = Path(path)
    if not delimiter or "\n" in delimiter or (rfc4180 and (len(delimiter) > 1 or delimiter in '"\r')):
        raise InputError(f"{delimiter!r} cannot separate the columns of {path}. Name one character, such as ','.")
    text = read_delimited(path)
    table = Table(path, text, split_rows(path, text, delimiter, quoted=rfc4180)[header:])
    check_width(path, table.rows, columns, f"as declared, with {SEPARATORS.get(delimiter, repr(delimiter))} between")
    if table.rows and not header:
        _refuse_souffle_header(table, Names([table]))
    return _distinct(table)


def read_tables(paths: list[Path], beside: Iterable[Path] = (), arities: Mapping[Path, int] = {}) -> list[list[Fact]]:
    """The files are read together, as a name in one shows that a row in another is a fact.

    The files `beside` them are read only if that is in doubt. `arities` has the declared numbers of columns.
    """
    tables = {path: _table(path) for path in paths}

    @cache
    def everything() -> list[Table]:
        found = list(tables.values())
        for path in beside:
            with suppress(InputError):  # whoever reads that file for its own sake reports it
                found.append(_table(path))
        return found

    names = cache(lambda: Names(everything()))
    for path, table in tables.items():
        if table.rows and not table.has_header:
            _check(table, arities.get(path), names, everything)
    return [_distinct(table) for table in tables.values()]


def _table(path: Path) -> Table:
    if format_of(path) == PARQUET:
        return Table(path, "", list(enumerate(as_tuples(path, read_parquet(path)), 1)), has_header=True)
    text = read_delimited(path)
    marks = cutting(widths(text, "\t,;|")) or [","] if format_of(path) == ".csv" else ["\t"]
    if len(marks) > 1:
        raise two_separators(path, marks)
    return Table(path, text, split_rows(path, text, marks[0], quoted=format_of(path) not in SOUFFLE_SUFFIXES))


def _check(table: Table, arity: int | None, names: Callable[[], Names], everything: Callable[[], list[Table]]) -> None:
    """Take off the header, and refuse whatever could be read in two ways."""
    is_souffle = format_of(table.path) in SOUFFLE_SUFFIXES
    if not is_souffle:
        _find_header(table, names)
    if not table.rows:
        return
    width = Counter(len(cells) for _, cells in table.rows).most_common(1)[0][0]
    if width == 1 != arity and not table.has_header:
        _refuse_other_separator(table, everything)
    check_width(table.path, table.rows, arity or width, "as declared" if arity else "as in the other rows")
    if width > 1:
        refuse_later_header(table, 0, headers.tuple_columns)
    if is_souffle:
        if width > 1 and not _recurs_within(table):
            _refuse_souffle_header(table, names())
    elif not table.has_header and names() and not any(map(names().familiar, table.rows[0][1])):
        raise doubtful_header(table, "its names occur nowhere else", _add_header(width))


def _find_header(table: Table, names: Callable[[], Names]) -> None:
    rows = table.rows[:TITLE_ROWS]
    place = next((place for place, (_, cells) in enumerate(rows) if len(cells) > 1), 0)  # below any title
    cells = rows[place][1]
    if len(cells) > 2 and headers.is_standard(cells) and headers.triple_columns(cells):
        raise InputError(f"{table.path} holds triples, not the tuples of one relation. Give its own path.")
    if not (columns := headers.tuple_columns(cells)):
        return
    if not (place or table.written_by_us):
        if all(name in names() for name in cells):
            return
        if any(map(names().familiar, cells)) and not headers.is_numbered(cells):
            why = "it has a header's words, of which only some recur in the data"
            raise doubtful_header(table, why, _add_header(len(cells)))
    table.take_header(place, columns)


def _add_header(width: int) -> str:
    return f"add the header {','.join(headers.numbered(width))} above it"


def _refuse_other_separator(table: Table, everything: Callable[[], list[Table]]) -> None:
    """Rows such as `a b` are single names only if a file with several columns has such names too."""
    cuts = widths(table.text, ",;| ")
    if not (marks := [mark for mark in cutting(cuts) if mark != " " or 1 not in cuts[mark]]):
        return
    own = {cells[0] for _, cells in table.rows}
    if any(len(cells) > 1 and not own.isdisjoint(cells) for other in everything() for _, cells in other.rows):
        return
    found, expected = SEPARATORS[marks[0]], "commas" if format_of(table.path) == ".csv" else "tabs"
    raise InputError(
        f"{table.path} should be separated by {expected}, but its rows hold {found}: {table.rows[0][1][0][:80]!r}. "
        f"Put {expected} between the names. If each row is one name, save the rows as .csv, under the header arg1."
    )


def _recurs_within(table: Table) -> bool:
    first = table.rows[0][1]
    return any(cells != first and name in cells for name in first for _, cells in table.rows)


def _refuse_souffle_header(table: Table, names: Names) -> None:
    """The format has no header, and a name that occurs only once is usual in it, so this takes strong evidence."""
    first, others = table.rows[0][1], later_rows(table)
    if len(first) == 1 or any(map(names.familiar, first)):
        return
    counts = Counter(name for cells in others for name in set(cells))
    stands_out = len(others) >= MANY_ROWS and all(max(map(counts.__getitem__, cells)) > 1 for cells in others)
    if stands_out or headers.tuple_columns(first):
        raise doubtful_header(table, "its names occur nowhere else", "move it further down")


def _distinct(table: Table) -> list[Fact]:
    return list(dict.fromkeys([cells for _, cells in table.rows]))
