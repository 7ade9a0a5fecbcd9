"""The entities nearest to a root, by Dijkstra's search.

A step costs 1 + log(how many entities it leads to). So a hub is near its members and they are far from each other, and
an entity's one mother comes before its thousand followers.
"""

import heapq
import math

import numpy as np

from agents.neighbourhoods.graph import Edges, Graph
from frgr_gym.support.compiled import kernel

PADDING = -1
MAX_VISITED = 16_384  # the entities that a search for a path visits before it gives up


def nearest(graph: Graph, roots: np.ndarray, count: int) -> np.ndarray:
    """(roots, count): each root, then the others by distance, then PADDING if its component has too few."""
    return _search(graph.edges, roots, np.full(len(roots), PADDING), count)[0]


def shortest_route(graph: Graph, start: int, goal: int) -> tuple[int, ...]:
    """The steps of the shortest path; none if the goal is too far."""
    found, arrivals = (x[0] for x in _search(graph.edges, np.array([start]), np.array([goal]), MAX_VISITED))
    steps: list[int] = []
    while goal != start and goal in found:
        goal, step = divmod(int(graph.edges.keys[arrivals[(found == goal).argmax()]]), len(graph.steps))
        steps.append(step)
    return tuple(reversed(steps))


@kernel
def _search(edges: Edges, roots: np.ndarray, goals: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The entities found, and the edge that led to each. The heap holds one edge of a group at a time."""
    found, arrivals = np.full((len(roots), count), PADDING), np.full((len(roots), count), PADDING)
    seen_by = np.full(len(edges.firsts), PADDING)
    for row, entity in enumerate(roots):
        heap = [(0.0, PADDING)]
        size = 0
        while heap and size < count:
            distance, edge = heapq.heappop(heap)
            if edge != PADDING:
                entity = edges.ends[edge, 0]
                if edge + 1 < edges.group_ends[edge]:
                    heapq.heappush(heap, (distance, edge + 1))
            if seen_by[entity] == row:
                continue
            seen_by[entity], found[row, size], arrivals[row, size] = row, entity, edge
            size += 1
            if entity == goals[row]:
                break
            group = edges.firsts[entity]
            while group < edges.firsts[entity + 1]:
                heapq.heappush(heap, (distance + 1 + math.log(edges.group_ends[group] - group), group))
                group = edges.group_ends[group]
    return found, arrivals
