"""A graph's nodes, placed so that their distances on the page follow their distances in the graph."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import shortest_path

from frgr_gym.rendering.canvas import Box, Canvas, link
from frgr_gym.rendering.palette import EDGE, INK, PAPER, tint

EFFORT = 10**7  # pairs of nodes that a stage of the layout may visit in all
MOST_EDGES_TO_AVOID = 80
LARGEST_RADIUS = 17


@dataclass
class Network:
    places: np.ndarray  # (nodes, 2)
    radius: float

    @classmethod
    def of(cls, edges: np.ndarray, box: Box) -> Self:
        linked = (edges | edges.T) != 0
        np.fill_diagonal(linked, False)
        radius = min(LARGEST_RADIUS, 0.17 * math.sqrt(box.width * box.height / len(edges)))
        inner, places = box.inset(1.6 * radius), _stress_layout(linked)
        low, extent = places.min(axis=0), np.ptp(places, axis=0)
        stretch = np.array([inner.width, inner.height]) / np.maximum(extent, 1e-6)
        stretch = np.minimum(stretch, 2.2 * stretch.min())  # a chain stays a line, rather than a zigzag of its noise
        return cls(_spread((places - low - extent / 2) * stretch + inner.centre, linked, radius, inner), radius)

    @classmethod
    def in_rows(cls, count: int, box: Box) -> Self:
        """Nodes in the order of their numbers."""
        pitches = {c: min(box.width / c, box.height / math.ceil(count / c), 72) for c in range(count, 0, -1)}
        columns = max(pitches, key=pitches.__getitem__)
        cells = np.stack(np.divmod(np.arange(count), columns)[::-1], axis=1)
        pitch = pitches[columns]
        return cls((cells - cells.max(axis=0) / 2) * pitch + box.centre, min(LARGEST_RADIUS, 0.36 * pitch))

    def draw_edges(self, canvas: Canvas, edges: np.ndarray, colour: str = EDGE, bend: float = 0) -> None:
        """Undirected edges, finer and paler the more there are."""
        pairs = np.argwhere(np.triu(edges, 1))
        weight = min(1, (40 / max(len(pairs), 1)) ** 0.4)
        colour = tint(colour, 0.5 + weight / 2)
        for ends in self.places[pairs]:
            canvas.line(link(ends[0], ends[1], 0, bend) if bend else ends, colour, 1.5 * weight)

    def draw_node(self, canvas: Canvas, node: int, fills: tuple[str, ...] = ()) -> None:
        """A numbered disc: white, or shared out among some colours."""
        place, radius = self.places[node], self.radius
        if not fills:
            canvas.disc(place, radius, PAPER, tint(INK, 0.55), radius / 11)
        for index, fill in enumerate(fills):
            canvas.sector(place, radius, index / len(fills), (index + 1) / len(fills), fill)
        canvas.text(place, node, 0.9 * radius, PAPER if fills else INK, bold=bool(fills), room=1.6 * radius)


def _stress_layout(linked: np.ndarray) -> np.ndarray:
    """Classical scaling, then stress majorisation (Gansner, Koren and North, 2004). The long axis is x."""
    n = len(linked)
    if n < 3:
        return np.stack([np.arange(n), np.zeros(n)], axis=1)
    hops = shortest_path(linked, unweighted=True)
    apart = np.isinf(hops)
    hops[apart] = max(2, 0.6 * hops[~apart].max() + 1)
    squares = hops**2 - (hops**2).mean(axis=0)
    values, vectors = np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))
    places = vectors[:, :2] * np.sqrt(np.abs(values[:2]) / 2) + np.random.default_rng(0).normal(0, 0.05, (n, 2))
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / n)
    for _ in range(min(150, EFFORT // n**2)):
        pulls = weights * hops / _distances(places)
        places = inverse @ (pulls.sum(axis=1, keepdims=True) * places - pulls @ places)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T


def _spread(places: np.ndarray, linked: np.ndarray, radius: float, box: Box) -> np.ndarray:
    """Push nodes apart, and off the edges that are not their own."""
    pairs = np.argwhere(np.triu(linked))
    for _ in range(min(60, EFFORT // len(places) ** 2)):
        pushes = np.maximum(4 * radius / _distances(places) - 1, 0).clip(max=10) / 4
        places = places + pushes.sum(axis=1, keepdims=True) * places - pushes @ places
        if 0 < len(pairs) <= MOST_EDGES_TO_AVOID:
            start, along = places[pairs[:, 0]], places[pairs[:, 1]] - places[pairs[:, 0]]
            share = ((places[:, None] - start) * along).sum(axis=2) / ((along**2).sum(axis=1) + 1e-9)
            away = places[:, None] - start - share[..., None] * along  # (nodes, edges, 2)
            gap = np.linalg.norm(away, axis=2) + 1e-9
            pushes = np.maximum(1.8 * radius / gap - 1, 0) * ((share > 0.01) & (share < 0.99))
            places = places + (pushes[..., None] * away).sum(axis=1) / 2
        places = places.clip(box[:2], box[2:])
    return places


def _distances(places: np.ndarray) -> np.ndarray:
    x, y = places.T
    return np.hypot(x[:, None] - x, y[:, None] - y) + 1e-9
