"""BlocksWorld: the present world beside the goal."""

import numpy as np

from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.rendering.canvas import STAGE, Box, Canvas, curve
from frgr_gym.rendering.palette import AMBER, BLUE, EDGE, INK, MUTED, PANEL, PAPER, series, tint
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer

FLOOR, HEADROOM, GAP, PADDING = STAGE.bottom - 18, 62, 16, 10
LARGEST_BLOCK = 62

Towers = list[list[int]]  # a column each, from the bottom up; a column may be empty


class BlocksWorldViewer(Viewer):
    """A block has the colour of its tower in the goal, and is pale until it is in its final place."""

    def __init__(self, task: Task, start: State) -> None:
        super().__init__(task, start)
        self.goal = _towers(start["goal"][0])
        self.homes = {block: column for column, tower in enumerate(self.goal) for block in tower}
        self.now = _towers(start["on"][0])
        spare = max(0, min(task.n, len(self.now) + len(self.goal) + 1) - len(self.now))
        self.now = [[] for _ in range(spare // 2)] + self.now + [[] for _ in range(spare - spare // 2)]
        self.tallest = max(map(len, self.now + self.goal))
        self.followed = 0
        self.origin = self.landing = (0, 0)  # of the last move, as a column and a height

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self._follow(scene.moves)
        goal_columns = max(len(self.goal), 2)
        pitch = (STAGE.width - GAP - 4 * PADDING) / (len(self.now) + goal_columns)
        split = STAGE.left + pitch * len(self.now) + 2 * PADDING
        pitch = min(pitch, LARGEST_BLOCK)
        rise = min(0.92 * pitch + 2, (FLOOR - STAGE.top - HEADROOM) / self.tallest)
        left, right = STAGE._replace(right=split), STAGE._replace(left=split + GAP)

        def slot(panel: Box, columns: int, column: int, height: int) -> Box:
            x, half = panel.centre[0] + pitch * (column - (columns - 1) / 2), 0.44 * pitch
            return Box(x - half, FLOOR - rise * (height + 0.96), x + half, FLOOR - rise * (height + 0.04))

        for name, panel, towers in (("now", left, self.now), ("goal", right, self.goal)):
            canvas.box(panel, PANEL, radius=10)
            canvas.text((panel.left + 12, panel.top + 17), name, 13, MUTED, "l", bold=True)
            canvas.box(Box(panel.left + PADDING, FLOOR, panel.right - PADDING, FLOOR + 5), EDGE, radius=2)
            for column, tower in enumerate(towers):
                for height, (block, final) in enumerate(zip(tower, self._final(tower), strict=True)):
                    self._draw_block(canvas, slot(panel, len(towers), column, height), block, final)
        if scene.last_move is not None:
            before, after = (slot(left, len(self.now), *place) for place in (self.origin, self.landing))
            first, last = sorted((self.origin[0], self.landing[0]))
            skyline = min(before.top, FLOOR - rise * max(map(len, self.now[first : last + 1])))
            _draw_move(canvas, before, after, skyline)
        canvas.legend(
            [("■", BLUE, "in its final place"), ("■", tint(BLUE, 0.3), "still to move"), ("→", AMBER, "last move")]
        )

    def lines(self, scene: Scene) -> list[str]:
        self._follow(scene.moves)
        digits = len(str(self.task.n))
        height = max(map(len, self.now + self.goal))
        sides = []
        for name, towers in (("now", [tower for tower in self.now if tower]), ("goal", self.goal)):
            cells = [[f"[{block:>{digits}}]" for block in tower] + [" " * (digits + 2)] * height for tower in towers]
            rows = [" ".join(column[level] for column in cells) for level in reversed(range(height))]
            width = max(len(rows[0]), len(name))
            sides.append([row.ljust(width) for row in (*rows, "=" * width, name)])
        return ["      ".join(pair).rstrip() for pair in zip(*sides, strict=True)]

    def _follow(self, moves: list[int]) -> None:
        """Play the moves not yet seen. Towers stay in their columns, and a new one takes the nearest that is free."""
        for move in moves[self.followed :]:
            block, place = divmod(move, self.task.things)
            tops = [tower[-1] if tower else 0 for tower in self.now]
            if place not in tops:
                self.now.append([])
                tops.append(0)
            source = tops.index(block)
            column = min((column for column, top in enumerate(tops) if top == place), key=lambda c: abs(c - source))
            self.now[column].append(self.now[source].pop())
            self.origin, self.landing = (source, len(self.now[source])), (column, len(self.now[column]) - 1)
            self.tallest = max(self.tallest, len(self.now[column]))
        self.followed = len(moves)

    def _final(self, tower: list[int]) -> np.ndarray:
        return np.logical_and.accumulate(self.start["goal"][0, tower] == [0, *tower][:-1])

    def _draw_block(self, canvas: Canvas, box: Box, block: int, final: bool) -> None:
        colour, side = series(self.homes[block]), min(box.width, box.height)
        canvas.box(
            box, colour if final else tint(colour, 0.2), None if final else tint(colour, 0.6), side / 30, side / 7
        )
        size = min(0.42 * side + 3.5, 0.9 * box.height)
        canvas.text(box.centre, block, size, PAPER if final else INK, bold=final, room=0.9 * box.width)


def _draw_move(canvas: Canvas, before: Box, after: Box, skyline: float) -> None:
    """The place that a block has left, and its way over the towers between."""
    side = min(before.width, before.height)
    canvas.box(before, None, tint(AMBER, 0.6), max(1, side / 26), side / 7)
    (a, _), (b, _), y = before.centre, after.centre, skyline - 4
    lift = min(20 + abs(a - b) / 5, 52)
    way = [(a, before.centre[1]), *curve((a, y - 8), (a, y - lift), (b, y - lift), (b, y - 8)), (b, after.top - 2)]
    canvas.arrow(way, AMBER, min(2.6, 1.2 + side / 25))


def _towers(on: np.ndarray) -> Towers:
    carries = {place: block for block, place in enumerate(on.tolist()) if place}
    towers = [[block] for block in range(1, len(on)) if on[block] == 0]
    for tower in towers:
        while tower[-1] in carries:
            tower.append(carries[tower[-1]])
    return towers
