"""The three forms in which the environment shows a state's atoms. Each takes a batch, as one array of rows a state."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.core.signature import ARITY, Signature
from frgr_gym.pddl.domain import Domain
from frgr_gym.support.compiled import lean_kernel


def tensor_shapes(signature: Signature, objects: int) -> dict[str, tuple[int, ...]] | None:
    """None if a predicate has too many arguments for a dense observation, or there is no predicate or no object."""
    names = signature.by_arity
    if not names or not objects or max(names) > max(ARITY.values()):
        return None
    return {key: (objects,) * arity + (len(names[arity]),) for key, arity in ARITY.items() if arity in names}


class Tensors:
    """A tensor for each arity, padded to the largest problem."""

    def __init__(self, signature: Signature, shapes: dict[str, tuple[int, ...]]) -> None:
        self._shapes = shapes
        self.spaces: dict[str, gym.Space[Any]] = {key: gym.spaces.MultiBinary(shape) for key, shape in shapes.items()}
        sizes = [math.prod(shape) for shape in shapes.values()]
        self._starts = np.cumsum([0, *sizes]).tolist()
        # By predicate: its tensor's start and size, its channel, then the stride of each argument.
        self._layout = np.zeros((len(signature.predicates), 3 + max(ARITY.values())), np.int64)
        for start, size, shape in zip(self._starts, sizes, shapes.values(), strict=False):
            strides = [math.prod(shape[axis:]) for axis in range(1, len(shape))]
            places = [place for place, each in enumerate(signature.predicates) if each.arity == len(strides)]
            for channel, place in enumerate(places):
                self._layout[place, : 3 + len(strides)] = start, size, channel, *strides

    def __call__(self, atoms: Sequence[np.ndarray], objects: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
        batch, starts = len(atoms), self._starts
        cells = np.zeros(batch * starts[-1], np.int8)
        for row, rows in enumerate(atoms):
            _mark(cells, self._layout, rows, row, batch)
        return {
            key: cells[batch * starts[place] : batch * starts[place + 1]].reshape(batch, *shape)
            for place, (key, shape) in enumerate(self._shapes.items())
        }


@lean_kernel
def _mark(cells: np.ndarray, layout: np.ndarray, atoms: np.ndarray, row: int, batch: int) -> None:
    for atom in range(len(atoms)):
        predicate = atoms[atom, 0]
        cell = batch * layout[predicate, 0] + row * layout[predicate, 1] + layout[predicate, 2]
        for place in range(1, atoms.shape[1]):
            cell += atoms[atom, place] * layout[predicate, 2 + place]
        cells[cell] = 1


def row_space(symbols: int, objects: int, width: int) -> gym.spaces.Box:
    """Of the row of an atom or an action."""
    highest = np.array([symbols - 1] + [objects - 1] * (width - 1), np.int32)
    return gym.spaces.Box(NO_OBJECT, highest.clip(0), dtype=np.int32)


class Atoms:
    """The rows themselves, and the number of objects."""

    def __init__(self, domain: Domain, objects: int) -> None:
        row = row_space(len(domain.signature.predicates), objects, domain.atom_width)
        self.spaces: dict[str, gym.Space[Any]] = {
            "atoms": gym.spaces.Sequence(row, stack=True),
            "objects": gym.spaces.Discrete(objects + 1),
        }

    def __call__(self, atoms: Sequence[np.ndarray], objects: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
        return {"atoms": tuple(atoms), "objects": objects}


class Graph:
    """A node for each object, then one for each atom, linked both ways to its arguments.

    A node's label is 0 for an object, and 1 + its predicate for an atom. An edge's label is the argument's place.
    An action that is partly chosen is one more node, whose labels follow the predicates'.
    """

    def __init__(self, domain: Domain) -> None:
        self._predicates = len(domain.signature.predicates)
        nodes = gym.spaces.Discrete(1 + self._predicates + len(domain.schemas))
        edges = gym.spaces.Discrete(max(domain.atom_width - 1, domain.action_width - 1, 1))
        self.spaces: dict[str, gym.Space[Any]] = {"graph": gym.spaces.Graph(nodes, edges)}

    def __call__(self, atoms: Sequence[np.ndarray], objects: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
        return {"graph": tuple(map(self._graph, atoms, objects, chosen, strict=True))}

    def _graph(self, atoms: np.ndarray, objects: int, chosen: np.ndarray) -> gym.spaces.GraphInstance:
        if chosen[0] != NO_OBJECT:
            atoms = np.pad(atoms, ((0, 1), (0, max(len(chosen) - atoms.shape[1], 0))), constant_values=NO_OBJECT)
            atoms[-1, : len(chosen)] = self._predicates + chosen[0], *chosen[1:]
        nodes = np.zeros(objects + len(atoms), np.int64)
        nodes[objects:] = 1 + atoms[:, 0]
        edges = np.empty(2 * np.count_nonzero(atoms[:, 1:] != NO_OBJECT), np.int64)
        links = np.empty((len(edges), 2), np.int32)
        _link(atoms, objects, edges, links)
        return gym.spaces.GraphInstance(nodes, edges, links)


@lean_kernel
def _link(atoms: np.ndarray, objects: int, edges: np.ndarray, links: np.ndarray) -> None:
    edge = 0
    for atom in range(len(atoms)):
        for place in range(1, atoms.shape[1]):
            if atoms[atom, place] != NO_OBJECT:
                edges[edge] = edges[edge + 1] = place - 1
                links[edge, 0] = links[edge + 1, 1] = objects + atom
                links[edge, 1] = links[edge + 1, 0] = atoms[atom, place]
                edge += 2
