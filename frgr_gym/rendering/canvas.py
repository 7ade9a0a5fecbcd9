"""Smooth shapes and text on a page of fixed proportions."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from frgr_gym.rendering.palette import INK, MUTED, PAPER, RULE

WIDTH, HEIGHT, MARGIN = 800, 480, 24
TITLE_Y, LEGEND_Y = 28, 459
SMALLEST_TEXT = 6.5  # in pixels; anything smaller is left out

Point = Any  # (x, y), as a tuple or an array


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def inset(self, by: float) -> Box:
        return Box(self.left + by, self.top + by, self.right - by, self.bottom - by)

    @classmethod
    def around(cls, centre: Point, radius: float) -> Box:
        x, y = centre
        return cls(x - radius, y - radius, x + radius, y + radius)


STAGE = Box(MARGIN, 64, WIDTH - MARGIN, 440)  # between the title and the legend


class Canvas:
    """A page of 800 × 480 units with y downwards, and `scale` pixels to the unit. Colours are "#rrggbb"."""

    def __init__(self, scale: float = 1) -> None:
        self.scale = scale
        self._shrink = 3 if scale == 1 else 2  # Pillow does not smooth edges, so draw large and shrink
        self._zoom = scale * self._shrink
        self._image = Image.new("RGB", (round(WIDTH * self._zoom), round(HEIGHT * self._zoom)), PAPER)
        self._pen = ImageDraw.Draw(self._image)

    def image(self) -> Image.Image:
        return self._image.reduce(self._shrink)

    def line(self, points: Sequence[Point] | np.ndarray, colour: str, width: float = 1) -> None:
        self._pen.line(self._flat(points), colour, self._thick(width), "curve" if width > 1.5 else None)

    def arrow(self, points: Sequence[Point] | np.ndarray, colour: str, width: float = 2) -> None:
        """A line with a head at its last point."""
        path, size = np.asarray(points, float), 3 + 2.4 * width
        shaft = path[np.linalg.norm(path - path[-1], axis=1) > size]
        shaft = shaft if len(shaft) else path[:1]
        along = _unit(path[-1] - shaft[-1]) * size
        neck, across = path[-1] - along, _normal(along) * 0.45
        self.line([*shaft, neck + along / 4], colour, width)
        self.polygon([path[-1], neck + across, neck - across], colour)

    def polygon(self, points: Sequence[Point] | np.ndarray, fill: str) -> None:
        self._pen.polygon(self._flat(points), fill)

    def box(self, box: Box, fill: str | None, outline: str | None = None, width: float = 1, radius: float = 0) -> None:
        corners = [round(side * self._zoom) for side in box]
        radius = min(radius * self._zoom, (corners[2] - corners[0]) / 2 - 2, (corners[3] - corners[1]) / 2 - 2)
        self._pen.rounded_rectangle(corners, max(0, int(radius)), fill, outline, self._thick(width))

    def disc(
        self, centre: Point, radius: float, fill: str | None, outline: str | None = None, width: float = 1
    ) -> None:
        self._pen.ellipse(self._flat(Box.around(centre, radius)), fill, outline, self._thick(width))

    def sector(self, centre: Point, radius: float, start: float, end: float, fill: str) -> None:
        """Part of a disc, between two fractions of a turn from the top."""
        self._pen.pieslice(self._flat(Box.around(centre, radius)), 360 * start - 90, 360 * end - 90, fill)

    def grid(self, box: Box, cells: np.ndarray, colours: Sequence[str]) -> None:
        """A matrix of indices into `colours`."""
        left, top, right, bottom = (round(side * self._zoom) for side in box)
        image = Image.fromarray(cells.astype(np.uint8))
        image.putpalette(bytes.fromhex("".join(colour[1:] for colour in colours)))
        self._image.paste(image.resize((right - left, bottom - top), Image.Resampling.NEAREST), (left, top))

    def text(
        self,
        at: Point,
        text: object,
        size: float = 13,
        colour: str = INK,
        align: str = "m",
        bold: bool = False,
        room: float = WIDTH,
    ) -> float:
        """One line, centred in height and aligned "l", "m" or "r". It shrinks to fit `room`. Returns its width."""
        line = " ".join(str(text).split())
        width = self.measure(line, size, bold)
        if width > room:
            size, width = size * room / width, room
        if size * self.scale >= SMALLEST_TEXT:
            baseline = self._flat([at[0], at[1] + 0.36 * size])
            self._pen.text((baseline[0], baseline[1]), line, colour, _font(int(size * self._zoom), bold), align + "s")
        return width

    def measure(self, text: str, size: float, bold: bool = False) -> float:
        return _font(100, bold).getlength(text) * size / 100

    def heading(self, title: str, detail: str) -> float:
        """Write the head of the page. Returns the x from which its line is still free."""
        self.line([(STAGE.left, TITLE_Y + 24), (STAGE.right, TITLE_Y + 24)], RULE)
        x = STAGE.left + self.text((STAGE.left, TITLE_Y), title, 19, align="l", bold=True, room=260) + 12
        return x + self.text((x, TITLE_Y + 2), detail, 13, MUTED, "l") + 20

    def legend(self, entries: Sequence[tuple[str, str, str]]) -> None:
        """A row at the foot of the page. An entry is a mark (one character), its colour and its meaning."""
        needed = sum(self.measure(f"{mark} {meaning}", 12) + 22 for mark, _, meaning in entries)
        fit, x = min(1, STAGE.width / max(needed, 1)), STAGE.left
        for mark, colour, meaning in entries:
            x += self.text((x, LEGEND_Y), mark, 13 * fit, colour, "l", bold=True) + 5 * fit
            x += self.text((x, LEGEND_Y), meaning, 12 * fit, MUTED, "l") + 18 * fit

    def _flat(self, points: Any) -> list[float]:
        return (np.ravel(points) * self._zoom).tolist()

    def _thick(self, width: float) -> int:
        return max(1, round(width * self._zoom))


def curve(*controls: Point) -> np.ndarray:
    """Points along the Bézier curve from the first control point to the last."""
    t, points = np.linspace(0, 1, 25)[:, None], np.asarray(controls, float)[:, None]
    while len(points) > 1:
        points = (1 - t) * points[:-1] + t * points[1:]
    return points[0]


def link(start: np.ndarray, end: np.ndarray, gap: float, bend: float = 0) -> np.ndarray:
    """The way between two nodes, stopping `gap` short of each, and bowed sideways by a share of its length."""
    middle = (start + end) / 2 + bend * _normal(end - start)
    return curve(start + gap * _unit(middle - start), middle, end + gap * _unit(middle - end))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.hypot(*vector)), 1e-9)


def _normal(vector: np.ndarray) -> np.ndarray:
    return np.array([vector[1], -vector[0]])


@functools.lru_cache(maxsize=256)
def _font(pixels: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, without importing Matplotlib. Pillow's own font has little beyond ASCII."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    file = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name
    return ImageFont.truetype(file, pixels, layout_engine=ImageFont.Layout.BASIC)
