"""A finished run's learning curve, drawn from its metrics. Pillow does it in a tenth of Matplotlib's time."""

import io
import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agents.runs.metrics import ROWS
from frgr_gym.rendering.canvas import STAGE, Box, Canvas
from frgr_gym.rendering.palette import AMBER, BLUE, GREEN, INK, MUTED, RED, RULE, VIOLET, tint
from frgr_gym.support.atomic import write_atomically

CURVE = "curve.png"
MOST_POINTS = 1000  # of a line, or of one kind of mark
SUCCESS, LESSON = Box(84, 84, 764, 266), Box(84, 318, 764, 400)
MININGS_GAP = 26  # below the success
EVENTS = {
    "promoted": ("▲", GREEN),
    "demoted": ("▼", RED),
    "restarted": ("◆", VIOLET),
    "graduated": ("★", INK),
}


class Series:
    """Points in order, of which at most MOST_POINTS are kept, evenly spaced, and the last."""

    def __init__(self) -> None:
        self.count, self._stride = 0, 1
        self._kept: list[tuple[float, float]] = []

    def add(self, update: float, value: float = 0) -> None:
        self._last = update, value
        if self.count % self._stride == 0:
            self._kept.append(self._last)
            if len(self._kept) > MOST_POINTS:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self.count += 1

    def points(self) -> np.ndarray:
        tail = [self._last] if self.count and self._kept[-1] != self._last else []
        return np.array(self._kept + tail, float).reshape(-1, 2)


def draw_curve(folder: Path, title: str, metric: str = "success", label: str = "success in training") -> None:
    """Write curve.png: success and lesson against updates, with the curriculum's events and FRGR's minings."""
    series, updates, minings = _read(folder / ROWS, metric)
    canvas = Canvas()
    canvas.heading(title, f"{updates:,} updates")
    span = max(updates, 1)
    lessons = series["lesson"].points()
    low, high = (lessons[:, 1].min(), lessons[:, 1].max()) if len(lessons) else (0, 1)
    success = SUCCESS if len(lessons) else SUCCESS._replace(bottom=LESSON.bottom - MININGS_GAP - 6)
    minings_y = success.bottom + MININGS_GAP

    def across(update: np.ndarray | float) -> np.ndarray:
        return SUCCESS.left + SUCCESS.width * np.asarray(update) / span

    def placed(points: np.ndarray, box: Box, low: float, high: float) -> np.ndarray:
        share = (points[:, 1] - low) / (high - low) if high > low else np.full(len(points), 0.5)
        return np.stack([across(points[:, 0]), box.bottom - box.height * share], axis=1)

    def rule(box: Box, value: float, low: float, high: float, label: str) -> None:
        ends = placed(np.array([(0, value), (span, value)]), box, low, high)
        canvas.line(ends, RULE, 0.7)
        canvas.text(ends[0] - (8, 0), label, 11, MUTED, "r")

    for share in (0, 0.25, 0.5, 0.75, 1):
        rule(success, share, 0, 1, f"{share:.0%}")
    for lesson in _ticks(int(low), int(high), 5) if len(lessons) else ():
        rule(LESSON, lesson, low, high, f"n = {lesson}")
    for update in _ticks(0, span, 8):
        canvas.text((across(update), LESSON.bottom + 16), f"{update:,}", 11, MUTED)
    canvas.text((SUCCESS.centre[0], LESSON.bottom + 34), "updates", 11, MUTED)

    legend = [("━", BLUE, label)] + [("━", INK, "lesson")] * bool(len(lessons))
    for event, (mark, colour) in EVENTS.items():
        for x in np.unique(across(series[event].points()[:, 0]).round()):
            canvas.line([(x, SUCCESS.top - 6), (x, LESSON.bottom)], tint(colour, 0.4), 0.8)
            canvas.text((x, SUCCESS.top - 14), mark, 12, colour)
        legend += [(mark, colour, event)] * bool(series[event].count)
    for x in across(series["mined"].points()[:, 0]):
        canvas.line([(x, minings_y - 6), (x, minings_y + 6)], AMBER, 2)
    if minings:
        canvas.text((SUCCESS.left - 8, minings_y), "minings", 11, MUTED, "r", room=SUCCESS.left - 8 - STAGE.left)
        legend.append(("❙", AMBER, f"FRGR's minings ({minings:,})"))

    if series["success"].count:
        line = placed(series["success"].points(), success, 0, 1)
        canvas.line(line, BLUE, 2.2 if len(line) < 300 else 1.2)
        canvas.disc(line[-1], 3, BLUE)
    if len(lessons):
        corners = placed(lessons, LESSON, low, high).repeat(2, axis=0)
        canvas.line(np.stack([np.r_[LESSON.left, corners[:, 0]], np.r_[corners[:2, 1], corners[:-1, 1]]], 1), INK, 1.8)
    canvas.legend(legend)
    file = io.BytesIO()
    canvas.image().save(file, "PNG", compress_level=3)
    write_atomically(folder / CURVE, file.getvalue())


def _read(path: Path, metric: str) -> tuple[dict[str, Series], int, int]:
    """The series by name, the last update and the number of minings, in one pass and in constant memory."""
    series = {name: Series() for name in ("success", "lesson", "mined", *EVENTS)}
    update = minings = counted = 0
    for row in _rows(path):
        update, event = row["step"], row.get("event")
        if event in EVENTS:
            series[event].add(update)
        if event == "restarted":  # a new learner counts from 0
            counted = 0
        if row.get("lesson") is not None:
            series["lesson"].add(update, row["lesson"])
        if event is None and row.get(metric) is not None:
            series["success"].add(update, row[metric])
        if row.get("minings", 0) > counted:
            series["mined"].add(update)
            minings, counted = minings + row["minings"] - counted, row["minings"]
    return series, update, minings


def _rows(path: Path) -> Iterator[dict]:
    """The rows that can be read. A run whose log was lost or damaged must still be able to finish."""
    if path.exists():
        with path.open("rb") as file:
            for line in file:
                try:
                    row = json.loads(line)
                except ValueError:
                    continue
                if isinstance(row, dict) and isinstance(row.get("step"), int):
                    yield row


def _ticks(low: int, high: int, most: int) -> range:
    """Up to about `most` round whole numbers."""
    rough = max((high - low) / most, 1)
    power = 10 ** int(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return range(-(-low // step) * step, high + 1, step)
