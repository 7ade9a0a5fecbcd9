"""Text files of (head, relation, tail) rows."""

from pathlib import Path

from frgr_gym.facts import headers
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
from frgr_gym.facts.values import Fact, check_order

ADD_HEADER = "add the header head,relation,tail above it"


def read_triples(paths: list[Path]) -> list[list[Fact]]:
    """The files are read together, as a name in one shows that a row in another is a fact."""
    texts = {path: read_delimited(path) for path in paths}
    tables = [Table(path, text, split_rows(path, text, _separator(path, text))) for path, text in texts.items()]
    names = Names(tables)
    for table in tables:
        _find_header(table, tables, names)
        check_width(table.path, table.rows, 3, "head, relation, tail")

    relations: set[str] = set()
    for table in sorted(tables, key=lambda table: (not table.has_header, -len(table.rows))):
        refuse_later_header(table, 1, headers.triple_columns)
        if table.rows and not table.has_header:
            if names and not any(map(names.familiar, table.rows[0][1])):
                raise doubtful_header(table, "its names occur nowhere else", ADD_HEADER)
            check_order(table.path, [cells for _, cells in table.rows], relations)
        relations.update(cells[1] for _, cells in table.rows)
    return [[cells for _, cells in table.rows] for table in tables]


def _find_header(table: Table, tables: list[Table], names: Names) -> None:
    for place, (line, cells) in enumerate(table.rows[:TITLE_ROWS]):
        columns = headers.triple_columns(cells)
        if columns and (place or len(cells) > 3 or table.written_by_us or _is_header(table, tables, names)):
            headers.check_other_columns(f"{table.path}, line {line}", cells, columns)
            table.take_header(place, columns)
        if columns or len(cells) >= 3:  # not a title
            return


def _is_header(table: Table, tables: list[Table], names: Names) -> bool:
    """For a first row in a header's words, such as `node1, edge, node2`."""
    head, relation, tail = first = table.rows[0][1]
    in_use = relation in names and any(
        cells[1:2] == (relation,) for other in tables if other.rows for cells in later_rows(other)
    )
    if headers.is_standard(first):
        return not (in_use and head in names and tail in names)
    if in_use == (names.familiar(head) or names.familiar(tail)):
        return not in_use
    raise doubtful_header(table, "it has a header's words, of which only some recur in the data", ADD_HEADER)


def _separator(path: Path, text: str) -> str:
    """The separator that cuts most rows in three; failing that, one that cuts at all, for the message's sake."""
    cuts = widths(text, SEPARATORS)
    # Names hold spaces, so a space separates only where nothing else does.
    marks = [mark for mark in cutting(cuts) if mark != " "]
    best = max(marks or cuts, key=lambda separator: cuts[separator].count(3), default="\t")
    rivals = [mark for mark in marks if cuts[mark].count(3) == cuts[best].count(3) > 0]
    if len(rivals) > 1 and best != "\t":
        raise two_separators(path, rivals)
    return best
