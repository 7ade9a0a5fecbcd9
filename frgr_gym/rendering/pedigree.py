"""Where each person stands in a family tree: generations in rows, partners side by side, children under parents."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse.csgraph import connected_components

from frgr_gym.rendering.canvas import Box

SWEEPS, TRIES = 16, 12
EFFORT = 600  # households that the tries may place in all
LEAST_GAP, MOST_GAP = 0.3, 1.2  # the spare room between households, where partners are 1 apart


def pedigree(parents: np.ndarray, box: Box) -> tuple[np.ndarray, float]:
    """Each person's place, and their radius, from `parents[child, parent]`. Any facts will do, even with cycles.

    People who share a child are one household. Those with no parent and no child stand in rows of their own at the end.
    """
    weights = parents.astype(np.float32)
    related = parents.any(axis=0) | parents.any(axis=1)
    columns, rows = np.zeros(len(parents)), np.zeros(len(parents))
    if related.any():
        among = weights[np.ix_(related, related)]
        households = connected_components(among.T @ among)[1]
        members = np.eye(households.max() + 1, dtype=np.float32)[households]
        descends = members.T @ among @ members > 0
        levels = _levels(descends)
        columns[related], rows[related] = _columns(among > 0, households, levels), levels[households]
    span = max(np.ptp(columns[related]) if related.any() else 0, np.sqrt(len(parents)) * 1.5)
    loners, across = np.arange(np.count_nonzero(~related)), int(span / 1.2) + 1
    columns[~related] = 1.2 * (loners % across - (min(across, len(loners)) - 1) / 2)
    rows[~related] = (rows.max() + 0.9) * related.any() + 0.6 * (loners // across)

    pitch, rise = min(box.width / (span + 1), 70), min(box.height / (rows.max() + 0.6), 110)
    places = np.stack([columns * pitch, (rows - rows.max() / 2) * rise], axis=1) + box.centre
    return places, min(15, 0.39 * pitch, 0.26 * rise)


def _levels(descends: np.ndarray) -> np.ndarray:
    """Each household's generation: below its parents', and just above its first child's."""
    cycles = connected_components(descends, connection="strong")[1]
    children, elders = np.nonzero(descends & (cycles[:, None] != cycles))
    levels = np.zeros(len(descends), int)
    while (levels[children] <= levels[elders]).any():
        np.maximum.at(levels, children, levels[elders] + 1)
    for household in np.argsort(-levels):
        if household in elders and household not in children:
            levels[household] = levels[children[elders == household]].min() - 1
    return levels


def _columns(parents: np.ndarray, households: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The tidiest of several layouts, centred on 0: the one whose lines of descent run least far sideways."""
    rng, (children, elders) = np.random.default_rng(0), np.nonzero(parents)
    tries = [_sweep(parents, households, levels, rng) for _ in range(np.clip(EFFORT // len(levels), 1, TRIES))]
    best = min(tries, key=lambda columns: np.abs(columns[children] - columns[elders]).sum())
    return best - (best.min() + best.max()) / 2


def _sweep(parents: np.ndarray, households: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Row by row, move each household towards its kin, as near as the others in the row allow."""
    sizes, links = np.bincount(households), (parents | parents.T).astype(float)
    crowded = np.bincount(levels, sizes + LEAST_GAP).max()
    columns = rng.uniform(-crowded / 2, crowded / 2, len(sizes))[households]
    rows = [np.flatnonzero(levels[households] == level) for level in np.unique(levels)]
    for sweep in range(SWEEPS):
        for people in rows[:: -1 if sweep % 2 else 1]:
            homes, home = np.unique(households[people], return_inverse=True)
            kin = links[people]
            wanted = np.bincount(home, kin @ columns) / (np.bincount(home, kin.sum(axis=1)) * 1.05)
            order = np.argsort(wanted, kind="stable")
            widths = sizes[homes[order]] + np.clip((0.9 * crowded - len(people)) / len(homes), LEAST_GAP, MOST_GAP)
            packed = widths.cumsum() - widths / 2
            centres = np.empty(len(homes))
            centres[order] = isotonic_regression(wanted[order] - packed, weights=widths).x + packed
            # Within a household, each stands on the side of their own parents.
            born = parents[people]
            leaning = np.where(born.any(axis=1), born @ columns / born.sum(axis=1).clip(1), centres[home])
            seats = np.lexsort((leaning, home))
            rank = np.arange(len(people)) - np.searchsorted(home[seats], home[seats])
            columns[people[seats]] = (centres - (sizes[homes] - 1) / 2)[home[seats]] + rank
    return columns
