"""The colours of every picture."""

from PIL import ImageColor

PAPER, PANEL, RULE = "#ffffff", "#f4f6f9", "#d9dee7"
INK, MUTED, EDGE = "#1f2937", "#6b7585", "#aab3c2"
BLUE, GREEN, RED, AMBER, VIOLET = "#3b74d9", "#149a74", "#d93f4c", "#e8930c", "#8b5cd6"
SERIES = (BLUE, GREEN, VIOLET, "#dd6245", "#1899b4", "#cf4f96", "#7d9726", "#5561b3", "#a9763c", "#5b7c8d")


def series(index: int) -> str:
    return SERIES[index % len(SERIES)]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white: 0 is white, and 1 the colour itself."""
    return "#" + "".join(f"{round(255 + strength * (part - 255)):02x}" for part in ImageColor.getrgb(colour)[:3])
