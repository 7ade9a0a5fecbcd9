"""Telling a header from a fact."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from frgr_gym.facts.database import Fact
from frgr_gym.facts.rows import Row
from frgr_gym.support.errors import InputError

_ROLES = [
    re.compile(rf"(?:{words})(?:entity|node)?(?:id|name)?")
    for words in (
        "head|h|subject|subj|s|source|src|from|entity1|e1|node1",
        "relation|relationship|rel|r|predicate|pred|p|property|edge|type|label|relationtype|edgetype",
        "tail|t|object|obj|o|target|dst|destination|to|entity2|e2|node2",
    )
]
_REMARK = re.compile(r"|id|index|row|no|(?:remark|note|comment)s?")
_NUMBERED = re.compile(r"(?:arg|col|column|field)\d+")
_COLUMN = re.compile(r"(?:head|tail|subject|object|source|target|src|dst|from|to|name|id|entity|node|person)\d?")


def _word(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def triple_columns(cells: Fact) -> list[int] | None:
    """Where a header puts head, relation and tail; None when the row is no such header."""
    words = [_word(cell) for cell in cells]
    places = [[place for place, word in enumerate(words) if role.fullmatch(word)] for role in _ROLES]
    return [found[0] for found in places] if all(places) else None


def is_remark(cell: str) -> bool:
    """Whether a column of this name numbers or annotates the rows, and so has no bearing on the facts."""
    return bool(_REMARK.fullmatch(_word(cell)))


def is_reversed(cells: Fact) -> bool:
    """Whether a header of two columns puts the tail first."""
    return len(cells) == 2 and bool(_ROLES[2].fullmatch(_word(cells[0])) and _ROLES[0].fullmatch(_word(cells[1])))


def is_numbered(cells: Fact) -> bool:
    """Whether the row is `arg1, arg2, …` or the like, which is a header whatever the facts are."""
    return all(_NUMBERED.fullmatch(_word(cell)) for cell in cells)


def names_columns(cells: Fact) -> bool:
    """Whether the row holds only words that usually name columns."""
    return all(_COLUMN.fullmatch(_word(cell)) for cell in cells)


def count_names(tables: Iterable[list[Row]]) -> Counter[str]:
    """How many rows mention each name. First rows count once between them: files often share their header."""
    filled = [rows for rows in tables if rows]
    counts = Counter(name for rows in filled for _, cells in rows[1:] for name in set(cells))
    counts.update({name for rows in filled for name in rows[0][1]})
    return counts


def is_stranger(cells: Fact, counts: Counter[str]) -> bool:
    """Whether no other row mentions any of this row's names."""
    return all(counts[name] <= 1 for name in cells)


def refuse_unknown_header(path: Path, rows: list[Row], counts: Counter[str]) -> None:
    """Ask about a first row that shares no name with the data, when most other rows do."""
    if len(rows) < 2 or not is_stranger(rows[0][1], counts):
        return
    if 2 * sum(is_stranger(cells, counts) for _, cells in rows[1:]) < len(rows) - 1:
        raise doubtful_header(path, rows[0])


def doubtful_header(path: Path, row: Row) -> InputError:
    line, cells = row
    return InputError(
        f"{path}, line {line}: {', '.join(cells)[:80]!r} looks like a header or a title, as its names occur nowhere "
        "else. If it is one, delete it or start it with '# '. If it is a fact, move it further down."
    )
