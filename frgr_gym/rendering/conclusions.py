"""A one-step task's conclusions beside its target: which are right, wrong and missed."""

import textwrap

import numpy as np

from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.task import Task
from frgr_gym.rendering.canvas import Box, Canvas, Point
from frgr_gym.rendering.palette import AMBER, GREEN, MUTED, PANEL, PAPER, RED, RULE
from frgr_gym.rendering.scene import Scene

NEITHER, MISSED, WRONG, RIGHT = range(4)  # twice what was concluded, plus the target
COLOURS = (PANEL, AMBER, RED, GREEN)
MARKS = {RIGHT: ("✓", "right"), WRONG: ("✕", "wrong"), MISSED: ("!", "missed")}
MOST_LISTED = 200


def verdicts(task: Task, scene: Scene) -> np.ndarray | None:
    """A verdict for each atom, with an axis for each argument; None until there is a conclusion to mark."""
    if scene.conclusion is None:
        return None
    assert isinstance(task, OneStepTask)
    flat = (2 * scene.conclusion + task.target(scene.state)[0]) * task.scored
    return flat.reshape((task.things,) * task.action_arity)


def summary(marked: np.ndarray) -> str:
    return ", ".join(f"{np.count_nonzero(marked == verdict):,} {word}" for verdict, (_, word) in MARKS.items())


def lines(marked: np.ndarray) -> list[str]:
    return [listed(f"{mark} {word}", marked == verdict) for verdict, (mark, word) in MARKS.items()]


def listed(name: str, holds: np.ndarray) -> str:
    """A predicate's true tuples, as a paragraph."""
    if holds.ndim == 0:
        return f"{name}: {'true' if holds else 'false'}"
    atoms = np.argwhere(holds)
    words = [("{}" if holds.ndim == 1 else "({})").format(",".join(map(str, atom))) for atom in atoms[:MOST_LISTED]]
    more = f" and {len(atoms) - MOST_LISTED:,} more" * (len(atoms) > MOST_LISTED)
    return textwrap.fill(f"{name}: {' '.join(words) or 'none'}{more}", 100, subsequent_indent="    ")


def legend(marked: np.ndarray | None) -> list[tuple[str, str, str]]:
    if marked is None:
        return []
    return [(mark if marked.ndim == 1 else "■", COLOURS[verdict], word) for verdict, (mark, word) in MARKS.items()]


def draw_badges(canvas: Canvas, places: np.ndarray, radius: float, marked: np.ndarray | None) -> None:
    """A mark on the shoulder of each node that has a unary verdict."""
    if marked is not None and marked.ndim == 1:
        for node in np.flatnonzero(marked):
            _badge(canvas, places[node] + np.array([0.9, -0.9]) * radius, 0.6 * radius, marked[node])


def _badge(canvas: Canvas, centre: Point, radius: float, verdict: int) -> None:
    canvas.disc(centre, radius * 1.12, COLOURS[verdict], PAPER, radius * 0.16)
    canvas.text(centre, MARKS[verdict][0], 1.35 * radius, PAPER, bold=True)


def draw_matrix(canvas: Canvas, box: Box, name: str, cells: np.ndarray, colours: tuple[str, ...] = COLOURS) -> None:
    """A captioned square of a binary predicate, with x down and y across, as large as fits in the box."""
    side, count = min(box.width - 16, box.height - 36), len(cells)
    left, top = box.centre[0] - side / 2 + 8, box.centre[1] - side / 2 + 18
    square, cell = Box(left, top, left + side, top + side), side / count
    canvas.text((square.centre[0], top - 26), name, 12, bold=True, room=box.width - 8)
    canvas.grid(square, cells, colours)
    for index in range(1, count) if cell * canvas.scale >= 5 else ():
        canvas.line([(left + index * cell, top), (left + index * cell, square.bottom)], PAPER, min(1, cell / 10))
        canvas.line([(left, top + index * cell), (square.right, top + index * cell)], PAPER, min(1, cell / 10))
    canvas.box(square, None, RULE, 0.7)
    stride = next(
        stride for stride in (1, 2, 5, 10, 20, 50, 100, 200, 500, count) if stride * cell >= 14 or stride == count
    )
    for index in range(0, count, stride):
        canvas.text((left + (index + 0.5) * cell, top - 8), index, 8.5, MUTED)
        canvas.text((left - 4, top + (index + 0.5) * cell), index, 8.5, MUTED, "r")


def draw_pairs(canvas: Canvas, box: Box, task: Task, marked: np.ndarray | None) -> None:
    """The matrix of a binary target's verdicts, blank until there are some."""
    cells = np.zeros((task.things,) * 2, int) if marked is None else marked
    draw_matrix(canvas, box, f"{task.name}(row, column)", cells)
