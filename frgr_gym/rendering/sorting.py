"""Sorting: a bar for each position."""

import numpy as np

from frgr_gym.rendering.canvas import STAGE, Box, Canvas, curve
from frgr_gym.rendering.palette import AMBER, BLUE, GREEN, INK, MUTED, RULE, tint
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer

FLOOR = STAGE.bottom - 52
TEXT_ROWS, EIGHTHS = 6, " ▁▂▃▄▅▆▇█"
WAITING = tint(BLUE, 0.45)


class SortingViewer(Viewer):
    """A bar's height is its value's rank, so that any numbers can be told apart."""

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        ranks, labels, swapped = scene.state["ranks"][0].astype(int), self._labels(scene), self._swapped(scene)
        pitch = min(STAGE.width / len(ranks), 90)
        centres = STAGE.centre[0] + pitch * (np.arange(len(ranks)) - (len(ranks) - 1) / 2)
        tops = FLOOR - (FLOOR - STAGE.top - 26) * (ranks + 1) / (ranks.max() + 1)
        size, half = min(15, 0.6 * pitch), 0.41 * pitch
        for position, (x, top, placed) in enumerate(zip(centres, tops, ranks == np.sort(ranks), strict=True)):
            moved = position in swapped
            bar = Box(x - half, top, x + half, FLOOR)
            canvas.box(bar, GREEN if placed else WAITING, AMBER if moved else None, min(3.5, pitch / 7), pitch / 12)
            canvas.text((x, top - 0.8 * size), labels[position], size, INK, bold=moved, room=0.95 * pitch)
            canvas.text((x, FLOOR + 13), position, min(11, 0.5 * pitch), MUTED)
        canvas.line([(STAGE.left, FLOOR + 2), (STAGE.right, FLOOR + 2)], RULE, 1.5)
        if swapped:
            (a, b), y = centres[list(swapped)], FLOOR + 23
            arc = curve((a, y), (a, y + 36), (b, y + 36), (b, y))
            canvas.arrow(arc[12:], AMBER)
            canvas.arrow(arc[12::-1], AMBER)
        canvas.legend([("■", GREEN, "in place"), ("■", WAITING, "out of place"), ("□", AMBER, "just swapped")])

    def lines(self, scene: Scene) -> list[str]:
        ranks, labels, swapped = scene.state["ranks"][0].astype(int), self._labels(scene), self._swapped(scene)
        width, eighths = max(map(len, labels)), np.ceil(8 * TEXT_ROWS * (ranks + 1) / (ranks.max() + 1)).astype(int)
        rows = [[EIGHTHS[k] * width for k in (eighths - 8 * row).clip(0, 8)] for row in reversed(range(TEXT_ROWS))]
        rows += [labels, ["^" * (position in swapped) for position in range(len(ranks))]]
        return [" ".join(cell.rjust(width) for cell in row).rstrip() for row in rows]

    def _labels(self, scene: Scene) -> list[str]:
        return [f"{value:.10g}" for value in scene.state["values"][0]]

    def _swapped(self, scene: Scene) -> tuple[int, ...]:
        return () if scene.last_move is None else divmod(scene.last_move, self.task.n)
