"""One file of facts: triples, or the tuples of one relation."""

from collections import Counter, defaultdict
from operator import itemgetter
from pathlib import Path

from frgr_gym.facts import headers
from frgr_gym.facts.database import Fact, Facts
from frgr_gym.facts.rows import SEPARATORS, Row, read_text, split_rows, widths
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import counted

SOUFFLE_SUFFIXES = (".facts", ".expected")
TITLE_ROWS = 10


def read_triples(paths: list[Path]) -> list[Facts]:
    """Files of (head, relation, tail) rows. They are read together, as one file's names vouch for another's."""
    tables = [_triple_rows(path) for path in paths]
    if not all(has_header for _, has_header in tables):
        counts = headers.count_names(rows for rows, _ in tables)
        for path, (rows, has_header) in zip(paths, tables, strict=True):
            if not has_header:
                headers.refuse_unknown_header(path, rows, counts)
                _refuse_other_order(path, rows)
    return [_by_relation(rows) for rows, _ in tables]


def read_tables(paths: list[Path]) -> list[list[Fact]]:
    """Files that each hold one relation's tuples."""
    tables = [_tuple_rows(path) for path in paths]
    counts = None
    for place, (path, rows) in enumerate(zip(paths, tables, strict=True)):
        if not rows:
            continue
        first = rows[0][1]
        if path.suffix.lower() in SOUFFLE_SUFFIXES:
            # The format has no header, and a name that occurs only once is usual in it.
            if len(first) > 1 and headers.names_columns(first):
                counts = counts or headers.count_names(tables)
                if headers.is_stranger(first, counts):
                    raise headers.doubtful_header(path, rows[0])
            continue
        counts = counts or headers.count_names(tables)
        if headers.is_numbered(first) or (headers.names_columns(first) and headers.is_stranger(first, counts)):
            tables[place] = (
                [(line, cells[::-1]) for line, cells in rows[1:]] if headers.is_reversed(first) else rows[1:]
            )
        else:
            headers.refuse_unknown_header(path, rows, counts)
    return [list(dict.fromkeys([cells for _, cells in rows])) for rows in tables]


def read_tuples(path: str | Path) -> list[Fact]:
    """The distinct tuples of one relation's file, in the file's order. An empty file has none."""
    return read_tables([Path(path)])[0]


def _triple_rows(path: Path) -> tuple[list[Row], bool]:
    """The file's triples, and whether a header named their columns."""
    text = read_text(path)
    rows = split_rows(path, text, _triple_separator(path, text))
    for place, (_, header) in enumerate(rows[:TITLE_ROWS]):
        if columns := headers.triple_columns(header):
            return _under_header(path, rows[place:], columns), True
        if len(header) >= 3:  # a fact, not a title
            break
    _check_width(path, rows, 3, "head, relation, tail")
    return rows, False


def _under_header(path: Path, rows: list[Row], columns: list[int]) -> list[Row]:
    """The rows below a header, which may be repeated, as (head, relation, tail)."""
    line, header = rows[0]
    for column, name in enumerate(header):
        if column not in columns and not headers.is_remark(name):
            raise InputError(
                f"{path}, line {line}: a fact has only a head, a relation and a tail, but there is also a column "
                f"{name!r}. Delete it, or name it 'notes' to have it ignored."
            )
    rows = [row for row in rows if row[1] != header]
    _check_width(
        path, [row for row in rows if not max(columns) < len(row[1]) <= len(header)], len(header), "as in the header"
    )
    reorder = itemgetter(*columns)
    rows = [(line, reorder(cells)) for line, cells in rows]
    _check_width(path, rows, 3, "head, relation, tail")
    return rows


def _triple_separator(path: Path, text: str) -> str:
    """The separator that cuts most rows in three; failing that, one that cuts at all, for the message's sake."""
    cuts = {separator: widths(text, separator) for separator in SEPARATORS if separator in text}
    # Names hold spaces, so a space separates only where nothing else does.
    marks = [mark for mark, found in cuts.items() if mark != " " and 2 * found.count(1) < len(found)]
    best = max(marks or cuts, key=lambda separator: cuts[separator].count(3), default="\t")
    rivals = [mark for mark in marks if cuts[mark].count(3) == cuts[best].count(3) > 0]
    if len(rivals) > 1 and best != "\t":
        raise _two_separators(path, rivals)
    return best


def _tuple_rows(path: Path) -> list[Row]:
    text = read_text(path)
    separator = _tuple_separator(path, text)
    rows = split_rows(path, text, separator)
    if not rows:
        return rows
    for place, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        if len(cells) > 1:
            if place and (headers.names_columns(cells) or headers.is_numbered(cells)):
                rows = rows[place:]
            break
    lengths = [len(cells) for _, cells in rows]
    usual = lengths[0] if min(lengths) == max(lengths) else Counter(lengths).most_common(1)[0][0]
    _check_width(path, rows, usual, "as in the other rows")
    return rows


def _tuple_separator(path: Path, text: str) -> str:
    """The separator that the suffix promises, unless another one cuts most rows and it does not."""
    promised = "," if path.suffix.lower() == ".csv" else "\t"
    if promised == "\t" and promised in text:
        return promised
    cuts = {mark: widths(text, mark) for mark in "\t,;|" if mark in text}
    marks = [mark for mark, found in cuts.items() if 2 * found.count(1) < len(found)]
    if not marks:
        return promised
    if promised == "\t":
        stem = path.name if path.suffix.lower() == ".expected" else path.stem
        raise InputError(
            f"{path} should be separated by tabs, but its rows hold {SEPARATORS[marks[0]]}. "
            f"Use tabs or name it {stem}.csv; if they are part of the names, put the names in double quotes."
        )
    if len(marks) > 1:
        raise _two_separators(path, marks)
    return marks[0]


def _two_separators(path: Path, marks: list[str]) -> InputError:
    return InputError(
        f"{path} may be separated by {SEPARATORS[marks[0]]} or by {SEPARATORS[marks[1]]}. "
        "Save it as .tsv, with tabs between the names."
    )


def _check_width(path: Path, rows: list[Row], width: int, why: str) -> None:
    for line, cells in rows:
        if len(cells) != width:
            title = " If it is a title, delete it or start it with '# '." if line == rows[0][0] <= TITLE_ROWS else ""
            raise InputError(
                f"{path}, line {line}: expected {counted(width, 'column')} ({why}), but found {len(cells)}: "
                f"{' | '.join(cells)[:80]!r}. Correct the row; a name that holds the separator needs double quotes."
                + title
            )
        if "" in cells:
            raise InputError(f"{path}, line {line}: column {cells.index('') + 1} is empty. Fill it or delete the row.")


def _refuse_other_order(path: Path, rows: list[Row]) -> None:
    """Heads and tails share names and relations do not, which gives away a file with its relations elsewhere."""
    first, second, third = ({cells[column] for _, cells in rows} for column in range(3))
    for column, outer, other in ((3, third, first), (1, first, third)):
        if len(outer) < len(second) < 2 * len(second & other) and not outer & (second | other):
            raise InputError(
                f"{path} seems to hold its relations in column {column}, not 2. "
                "Add a first line that names the columns in their order, with the words head, relation and tail."
            )


def _by_relation(rows: list[Row]) -> Facts:
    relations = defaultdict(list)
    for _, (head, relation, tail) in rows:
        relations[relation].append((head, tail))
    return Facts(relations)
