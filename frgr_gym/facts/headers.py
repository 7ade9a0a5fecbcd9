"""The words that name columns."""

import re
from collections.abc import Sequence

from frgr_gym.support.errors import InputError

TRIPLE = ["head", "relation", "tail"]
_ROLES = [
    re.compile(rf"(?:{words})(?:entity|node)?(?:id|name)?|[{letters}]")
    for words, letters in (
        ("head|subject|subj|source|src|from|entity1|e1|node1", "hs"),
        ("relation|relationship|rel|predicate|pred|property|edge|type|label|relationtype|edgetype", "rp"),
        ("tail|object|obj|target|dst|destination|to|entity2|e2|node2", "to"),
    )
]
_NOTES = re.compile(r"(?:remark|note|comment)s?")
_UNNAMED = re.compile(r"|unnamed\d+")  # what pandas calls its row numbers
_ROW_NUMBERS = {"id", "index", "row", "no"}
_NUMBERED = re.compile(r"(?:arg|col|column|field)(\d{1,3})")
_COLUMN = re.compile(r"(?:head|tail|subject|object|source|target|src|dst|from|to|name|id|entity|node|person)\d?")
_STANDARD = (set(TRIPLE), {"subject", "predicate", "object"})
_NOT_A_LETTER = re.compile(r"[\W_]")


def _words(cells: Sequence[str]) -> list[str]:
    return [_NOT_A_LETTER.sub("", cell.lower()) for cell in cells]


def triple_columns(cells: Sequence[str]) -> list[int] | None:
    """Where a header puts head, relation and tail; None when the row is no such header."""
    words = _words(cells)
    places = [[place for place, word in enumerate(words) if role.fullmatch(word)] for role in _ROLES]
    if not all(places):
        return None
    columns = [found[0] for found in places]
    # `s, p, o` is a header, and `s, edge, t` is a fact.
    return columns if len({len(words[column]) == 1 for column in columns}) == 1 else None


def check_other_columns(where: object, header: Sequence[str], columns: list[int]) -> None:
    """Beside a triple's columns there may be only those that number or annotate the rows."""
    for column, word in enumerate(_words(header)):
        if not (column in columns or word in _ROW_NUMBERS or _NOTES.fullmatch(word) or _UNNAMED.fullmatch(word)):
            raise InputError(
                f"{where}: a fact has only a head, a relation and a tail, but there is also a column "
                f"{header[column]!r}. Delete it, or name it 'notes' to have it ignored."
            )


def tuple_columns(cells: Sequence[str]) -> list[int] | None:
    """Where a header puts a relation's arguments; None when the row is no such header."""
    words = _words(cells)
    named = [column for column, word in enumerate(words) if not _UNNAMED.fullmatch(word)]
    columns = [column for column in named if not _NOTES.fullmatch(words[column])]
    numbers = {column: int(found[1]) for column in columns if (found := _NUMBERED.fullmatch(words[column]))}
    if columns and len(numbers) == len(columns):
        return sorted(columns, key=numbers.__getitem__)
    # In `id, comment`, the comments may well be the second argument.
    if not columns or len(columns) == 1 < len(named) or not all(_COLUMN.fullmatch(words[k]) for k in columns):
        return None
    tail_first = len(columns) == 2 and _ROLES[2].fullmatch(words[columns[0]]) and _ROLES[0].fullmatch(words[columns[1]])
    return columns[::-1] if tail_first else columns


def is_numbered(cells: Sequence[str]) -> bool:
    """Whether the row is `arg1, arg2, …` or the like."""
    return all(map(_NUMBERED.fullmatch, _words(cells)))


def is_standard(cells: Sequence[str]) -> bool:
    """Whether the row is a header that needs no further evidence."""
    return set(_words(cells)) in _STANDARD or is_numbered(cells)


def is_header_word(cell: str) -> bool:
    word = _NOT_A_LETTER.sub("", cell.lower())
    return word.isalpha() and any(words.fullmatch(word) for words in (_COLUMN, *_ROLES))


def numbered(arity: int) -> list[str]:
    """The header that we write above a relation's tuples."""
    return [f"arg{column + 1}" for column in range(arity)]
