import json

import numpy as np
import pytest
from PIL import Image, ImageColor

from agents.training import curve
from frgr_gym.rendering import palette


def drawn(folder, rows):
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    curve.draw_curve(folder, "Task")
    return np.array(Image.open(folder / "curve.png"))


def shares(image, colour, y):
    """Where a colour is in a row of pixels, as shares of the run."""
    (columns,) = (np.abs(image[int(y)] - np.array(ImageColor.getrgb(colour))).sum(axis=1) < 30).nonzero()
    return set(((columns - curve.SUCCESS.left) / curve.SUCCESS.width).round(1).tolist())


def test_events_and_minings_are_marked_where_they_happened(tmp_path):
    rows = [
        {"step": 10, "lesson": 4, "success": 0.0, "minings": 0},
        {"step": 20, "lesson": 5, "event": "promoted"},
        {"step": 30, "lesson": 5, "success": None, "minings": 2},
        {"step": 40, "lesson": 4, "event": "demoted"},
        {"step": 60, "lesson": 4, "event": "restarted"},
        {"step": 80, "lesson": 4, "success": 0.7, "minings": 1},
        {"step": 100, "lesson": 4, "success": 1.0, "minings": 1},
    ]
    image, marks = drawn(tmp_path, rows), curve.SUCCESS.top - 14
    assert [shares(image, c, marks) for c in (palette.GREEN, palette.RED, palette.VIOLET)] == [{0.2}, {0.4}, {0.6}]
    assert shares(image, palette.AMBER, curve.SUCCESS.bottom + curve.MININGS_GAP) == {0.3, 0.8}
    assert shares(image, palette.BLUE, curve.SUCCESS.bottom - curve.SUCCESS.height / 2) == {0.6}
    assert shares(image, palette.INK, curve.LESSON.top) == {0.2, 0.3, 0.4}


@pytest.mark.parametrize("log", [None, "", '{"step": 0, "lesson": 4, "success": 0}\n', '{"step": 5}\n{"step": 7, "les'])
def test_a_run_with_little_or_no_log_still_gets_a_picture(tmp_path, log):
    if log is not None:
        (tmp_path / "metrics.jsonl").write_text(log)
    curve.draw_curve(tmp_path, "Task")
    assert Image.open(tmp_path / "curve.png").size == (800, 480)


def test_a_long_series_is_thinned_evenly_and_keeps_its_ends():
    series = curve.Series()
    for update in range(50_000):
        series.add(update)
    updates = series.points()[:, 0]
    assert curve.MOST_POINTS / 2 <= len(updates) <= curve.MOST_POINTS + 1
    assert (updates[0], updates[-1], len(set(np.diff(updates[:-1])))) == (0, 49_999, 1)
