"""Python's values and DataFrames as tuples of names."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from frgr_gym.facts import headers
from frgr_gym.facts.files import normalised
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import listed

Fact = tuple[str, ...]


def is_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def as_relations(where: object, data: Any) -> dict[str, list[Fact]]:
    """From a DataFrame of triples, or a mapping from each relation to its tuples."""
    if is_frame(data):
        return by_relation(as_triples(where, data))
    if not isinstance(data, Mapping):
        raise InputError(
            "Expected a DataFrame with the columns head, relation and tail, or a mapping from each relation to its "
            f"tuples; got {type(data).__name__}."
        )
    relations = {_name(key): as_tuples(f"The relation {key!r}", rows) for key, rows in data.items()}
    if "" in relations or len(relations) < len(data):
        raise InputError(f"Each relation needs a name of its own, on one line; got {listed(data)}.")
    return relations


def by_relation(triples: Iterable[Fact]) -> dict[str, list[Fact]]:
    relations: dict[str, list[Fact]] = defaultdict(list)
    for head, relation, tail in triples:
        relations[relation].append((head, tail))
    return relations


def as_triples(where: object, frame: Any) -> list[Fact]:
    frame, labels = _labelled(frame)
    if columns := headers.triple_columns(labels):
        headers.check_other_columns(where, labels, columns)
        return _as_names(where, _rows(frame, columns))
    if labels != ["0", "1", "2"]:
        raise InputError(
            f"{where} should have the columns head, relation and tail, but has {listed(labels)}. Rename them. "
            "If it holds the tuples of one relation, give it under that relation's name, in a mapping or a folder."
        )
    triples = _as_names(where, _rows(frame, [0, 1, 2]))
    check_order(where, triples)
    return triples


def as_tuples(where: object, rows: Any) -> list[Fact]:
    """A row that is a single value is a tuple of one."""
    if is_frame(rows):
        frame, labels = _labelled(rows)
        if len(labels) > 2 and headers.is_standard(labels) and headers.triple_columns(labels):
            raise InputError(f"{where} holds triples, not the tuples of one relation. Give it by itself.")
        rows = _rows(frame, headers.tuple_columns(labels) or list(range(len(labels))))
    elif isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"{where} should be a list of tuples or a DataFrame; got {type(rows).__name__}.")
    rows = rows.tolist() if isinstance(rows, np.ndarray) else list(rows)
    if set(map(type, rows)) != {tuple}:
        rows = [tuple(row) if isinstance(row, tuple | list | np.ndarray) else (row,) for row in rows]
    if len(lengths := set(map(len, rows))) > 1 or 0 in lengths:
        example = min(rows, key=len), max(rows, key=len)
        raise InputError(f"{where} should have tuples of one length, from 1 up; got {listed(example)}.")
    return _as_names(where, rows)


def _labelled(frame: Any) -> tuple[Any, list[str]]:
    """An index that has a name was a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    return frame, list(map(str, frame.columns))


def _rows(frame: Any, columns: list[int]) -> list[tuple[Any, ...]]:
    return list(zip(*(frame.iloc[:, k].to_numpy(dtype=object, copy=True).tolist() for k in columns), strict=True))


def _as_names(where: object, rows: list[tuple[Any, ...]]) -> list[Fact]:
    """The rows that hold anything, with their values as a file would give them."""
    if set(map(type, chain.from_iterable(rows))) <= {str, int}:
        names = {value: _name(value) for value in set(chain.from_iterable(rows))}
        if all(name and name == value for value, name in names.items()):
            return rows
        facts = [tuple(map(names.__getitem__, row)) for row in rows]
    else:
        facts = [tuple(map(_name, row)) for row in rows]
    for number, fact in enumerate(facts):
        if "" in fact and not all(map(_is_missing, rows[number])):
            raise InputError(
                f"{where}, row {number + 1}: {repr(rows[number][fact.index('')])[:80]} is not a name. Give a number or "
                "one line of text, or drop the row. pandas reads NA and null as missing unless keep_default_na=False."
            )
    return [fact for fact in facts if fact[0]]


def _name(value: Any) -> str:
    """Empty if the value cannot be a name."""
    if not isinstance(value, str):
        if _is_missing(value) or isinstance(value, Collection):
            return ""
        # pandas turns whole numbers into floats in a column that had a gap.
        value = int(value) if isinstance(value, float | np.floating) and float(value).is_integer() else value
    name = normalised(str(value)).strip()
    return "" if "\n" in name or "\r" in name or "\0" in name else name


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return type(value).__name__ in ("NoneType", "NAType", "NaTType") or (
        isinstance(value, float | np.floating) and np.isnan(value)
    )


def check_order(where: object, triples: list[Fact], relations: Set[str] = frozenset()) -> None:
    """Refuse unnamed columns whose relations seem not to be in the middle. `relations` are those of other files.

    Heads and tails share names, and relations share none with them. Where no names are shared, relations are fewer.
    """
    first, second, third = ({triple[column] for triple in triples} for column in range(3))
    if len(second & relations) > max(len(first & relations), len(third & relations)):
        return
    shared = len(first & third)
    orders = [(3, third, first), (1, first, third)]
    for column, outer, other in sorted(orders, key=lambda order: (-len(second & order[2]), len(order[1]))):
        fewer = not shared and len(outer) < len(second) and len(triples) > 2
        if fewer or len(second & other) > shared or outer <= relations != set():
            raise InputError(
                f"{where} seems to hold its relations in column {column}, not 2. "
                "Add a header that names the columns in their order, with the words head, relation and tail."
            )
