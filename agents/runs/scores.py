"""The scores that several learners report, and their table."""

from collections.abc import Mapping, Set
from typing import Any

from agents.runs.display import Display

Columns = Mapping[str, tuple[str, str]]  # by a score's key: its heading and its format


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def agreement(said: Set[Any], true: Set[Any]) -> dict[str, float | None]:
    right = len(said & true)
    return {
        "precision": share(right, len(said)),
        "recall": share(right, len(true)),
        "f1": share(2 * right, len(said) + len(true)),
    }


def tabulate(
    display: Display, title: str, corner: str, rows: Mapping[str, Mapping[str, Any]], columns: Columns
) -> None:
    """A row for each named set of scores. `corner` heads their names."""
    cells = [
        [name, *("–" if scores[key] is None else format(scores[key], style) for key, (_, style) in columns.items())]
        for name, scores in rows.items()
    ]
    display.table([corner, *(heading for heading, _ in columns.values())], cells, title)
