"""The entities nearest to a centre, by Dijkstra's search.

A step costs 1 + log(how many entities it leads to). So a hub is near its members and they are far from each other, and
an entity's one mother comes before its thousand followers.
"""

import heapq
import math

import numpy as np

from agents.neighbourhoods.graph import Edges, Graph
from frgr_gym.support.compiled import kernel

NOBODY = -1
FARTHEST = 16_384  # the entities that a search for a path visits before it gives up


def nearest(graph: Graph, centres: np.ndarray, count: int) -> np.ndarray:
    """(centres, count): each centre, then the others by distance, then NOBODY once its component is spent."""
    return _search(graph.edges, centres, np.full(len(centres), NOBODY), count)[0]


def shortest_route(graph: Graph, start: int, goal: int) -> tuple[int, ...]:
    """The steps of the shortest path; none if the goal is too far."""
    found, arrivals = (x[0] for x in _search(graph.edges, np.array([start]), np.array([goal]), FARTHEST))
    steps: list[int] = []
    while goal != start and goal in found:
        goal, step = divmod(int(graph.edges.keys[arrivals[(found == goal).argmax()]]), len(graph.steps))
        steps.append(step)
    return tuple(reversed(steps))


@kernel
def _search(edges: Edges, centres: np.ndarray, goals: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The entities found, and the edge that led to each. The heap holds one edge of a group at a time."""
    found, arrivals = np.full((len(centres), count), NOBODY), np.full((len(centres), count), NOBODY)
    seen_by = np.full(len(edges.firsts), NOBODY)
    for row, entity in enumerate(centres):
        heap = [(0.0, NOBODY)]
        size = 0
        while heap and size < count:
            distance, edge = heapq.heappop(heap)
            if edge != NOBODY:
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
