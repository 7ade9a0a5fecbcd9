"""Delimited text as numbered rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from sys import intern

from frgr_gym.facts.files import SOUFFLE_SUFFIXES, format_of, read_text
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import counted

Row = tuple[int, tuple[str, ...]]  # line number, cells

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
SAMPLE_ROWS, TITLE_ROWS = 200, 10
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@]")
_QUOTED = re.compile(r'"[^"]*"')
# A comment, Excel's `sep=;`, or the line under a Markdown table's header.
_SKIPPED = re.compile(r"\n(?:# .*|#|sep=.\W*?|[:|+ ]*---+[:|+ ]+-[-:|+ ]*)(?=\n)")
_PROLOG = re.compile(r" *(?:\w+ ?\(.*\) *\. *(?:%.*)?|\w*\([^()]*,[^()]*\),? *)")
_WRITTEN = re.compile(r'(head,relation,tail|arg1(?:,arg\d+)*)\n(?="|\Z)')


@dataclass
class Table:
    path: Path
    text: str
    rows: list[Row]
    has_header: bool = False  # whether one was found, and taken off the rows

    @property
    def written_by_us(self) -> bool:
        """`write_facts` quotes every name and no header, so that neither can pass for the other."""
        return bool(_WRITTEN.match(self.text))

    def take_header(self, place: int, columns: list[int]) -> None:
        """Keep these columns of the rows below the header, which recurs where files were joined."""
        header, rows = self.rows[place][1], self.rows[place + 1 :]
        rows = rows if self.written_by_us else [row for row in rows if row[1] != header]
        ragged = [row for row in rows if not max(columns) < len(row[1]) <= len(header)]
        check_width(self.path, ragged, len(header), "as in the header")
        if columns != list(range(len(header))):
            pick = itemgetter(*columns) if len(columns) > 1 else itemgetter(slice(columns[0], columns[0] + 1))
            rows = [(line, pick(cells)) for line, cells in rows]
        self.rows, self.has_header = rows, True


def read_delimited(path: Path) -> str:
    """The file's text, with the lines that hold no facts blanked so that the others keep their numbers."""
    text = read_text(path)
    text = _SKIPPED.sub("\n", f"\n{text}\n")[1:-1]
    if written := _WRITTEN.match(text):
        return text.replace(f"\n{written[0]}", "\n\n")
    for line in _sample(text):
        if _PROLOG.fullmatch(line) and (format_of(path) not in SOUFFLE_SUFFIXES or line.rstrip().endswith(").")):
            raise InputError(
                f"{path} holds {line.strip()[:80]!r}, which is a Prolog fact or a tuple in brackets, not a row of "
                "names. Write only the names, with tabs or commas between them, in a file for each relation."
            )
    return text


def split_rows(path: Path, text: str, separator: str, quoted: bool = True) -> list[Row]:
    """The rows that hold anything, less the spaces around cells and the empty cells at their end.

    Unless names may be `quoted`, a quote is a character like any other, as in Soufflé's files.
    """
    plain = (line.split(separator) for line in text.split("\n"))
    rows = []
    for line, cells in enumerate(_csv_rows(path, text, separator) if quoted else plain, 1):
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append((line, tuple(map(intern, map(str.strip, cells)))))
    if any("" in cells for _, cells in rows[:TITLE_ROWS]):
        rows = _without_empty_columns(rows)
    if quoted and "'" in text and format_of(path) == ".csv":
        rows = [(line, tuple(map(_unescape, cells))) for line, cells in rows]
    return rows


def _csv_rows(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if reader.line_num > line:
                # Far more often two stray quotes, which would swallow the facts between them, than a name.
                raise csv.Error("a quoted name runs over the end of the line")
            yield cells
            line += 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {line}: {error}. Close the quote, and write a quote inside a quoted name as "".'
        ) from None


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    filled = {column for _, cells in rows for column, cell in enumerate(cells) if cell}
    return [(line, tuple(cell for column, cell in enumerate(cells) if column in filled)) for line, cells in rows]


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _sample(text: str) -> list[str]:
    return [found[0] for found in islice(re.finditer(r"(?m)^[^\S\n]*\S.*", text), SAMPLE_ROWS)]


def widths(text: str, separators: Iterable[str]) -> dict[str, list[int]]:
    """For each separator that occurs, how many filled cells it would give each of the first rows."""
    lines = [_QUOTED.sub("name", line) for line in _sample(text)]
    return {
        mark: [width for line in lines if (width := sum(bool(cell.strip()) for cell in line.split(mark)))]
        for mark in separators
        if mark in text
    }


def cutting(found: dict[str, list[int]]) -> list[str]:
    """Those of the separators that cut most rows."""
    return [mark for mark, counts in found.items() if 2 * counts.count(1) < len(counts)]


def two_separators(path: Path, marks: list[str]) -> InputError:
    return InputError(
        f"{path} may be separated by {SEPARATORS[marks[0]]} or by {SEPARATORS[marks[1]]}. "
        "Save it as .tsv, with tabs between the names."
    )


def check_width(path: Path, rows: list[Row], width: int, why: str) -> None:
    for line, cells in rows:
        if len(cells) != width:
            title = " If it is a title, delete it or start it with '# '." if line == rows[0][0] <= TITLE_ROWS else ""
            quotes = "" if format_of(path) in SOUFFLE_SUFFIXES else "; a name that holds the separator needs quotes"
            raise InputError(
                f"{path}, line {line}: expected {counted(width, 'column')} ({why}), but found {len(cells)}: "
                f"{' | '.join(cells)[:80]!r}. Correct the row{quotes}.{title}"
            )
        if "" in cells:
            raise InputError(f"{path}, line {line}: column {cells.index('') + 1} is empty. Fill it or delete the row.")
