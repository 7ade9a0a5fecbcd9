"""A delimited text file as numbered rows of cells."""

import csv
import io
import re
import unicodedata
from itertools import islice
from pathlib import Path

from frgr_gym.support.errors import InputError

Row = tuple[int, tuple[str, ...]]  # line number, cells

MAX_BYTES = 256 * 2**20
SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
SAMPLE_ROWS = 200
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@]")
_QUOTED = re.compile(r'"[^"]*"')
_PREAMBLE = re.compile(r"(?:[ \t]*(?:(?:#[ \t]|sep=).*|#)?\n)*")


def read_text(path: Path) -> str:
    """The file's text, with its leading comments blanked so that lines keep their numbers."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB. Use a part of it.")
            text = file.read()
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8').")
    # Names that look the same are the same: one form for accents, and one kind of space.
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    preamble = _PREAMBLE.match(text)
    assert preamble is not None
    return "\n" * preamble[0].count("\n") + text[preamble.end() :]


def split_rows(path: Path, text: str, separator: str) -> list[Row]:
    """The rows that hold anything, less the spaces around cells and the empty cells at their end."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                rows.append((line, tuple(map(str.strip, cells))))
            if reader.line_num > line:
                # Far more often two stray quotes, which would swallow the facts between them, than a name.
                raise csv.Error("a quoted name runs over the end of the line")
            line += 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {line}: {error}. Close the quote, and write a quote inside a quoted name as "".'
        ) from None
    if rows and "" in rows[0][1]:
        rows = _without_empty_columns(rows)
    if "'" in text and path.suffix.lower() == ".csv":
        rows = [(line, tuple(map(_unescape, cells))) for line, cells in rows]
    return rows


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    filled = {column for _, cells in rows for column, cell in enumerate(cells) if cell}
    return [(line, tuple(cell for column, cell in enumerate(cells) if column in filled)) for line, cells in rows]


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def widths(text: str, separator: str) -> list[int]:
    """How many filled cells this separator would give each of the first rows that it leaves any."""
    lines = islice(filter(str.strip, io.StringIO(text)), SAMPLE_ROWS)
    rows = (_QUOTED.sub("name", line).split(separator) for line in lines)
    return [width for cells in rows if (width := sum(bool(cell.strip()) for cell in cells))]
