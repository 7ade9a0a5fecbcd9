"""The search for components: one more atom at each level, for the most promising that a budget of work allows."""

import time
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from agents.relaxation.growth.bindings import match_atoms
from agents.relaxation.growth.vocabulary import Literal, Sample, Vocabulary

MAX_ROWS = 200_000  # in one table of bindings, or as many as there are facts
KEPT_PER_LEVEL = 3000  # for joining into rules
NODE_WORK = 4000  # what Python spends on a component, in the units of the kernel's work


class Node(NamedTuple):
    body: tuple[Literal, ...]
    types: tuple[str, ...]  # of the variables, which are numbered from the head's on
    detached: int = 0  # how many of the last variables are yet to be linked to the others


class Components(NamedTuple):
    """Of those with the same cover and head variables, only one of the shortest."""

    bodies: list[tuple[Literal, ...]]
    covers: np.ndarray  # (components, words)
    bound: np.ndarray  # (components,) a bit for each head variable that it gives a value
    complete: bool  # whether the work allowed every component to be tried


class Level(NamedTuple):
    """The refinements of one level's components that cover a positive example."""

    parents: np.ndarray  # (refinements,) places among the components refined
    literals: np.ndarray  # (refinements,) places among the parent's refinements
    covers: np.ndarray  # (refinements, words)
    bound: np.ndarray  # (refinements,) a bit for each variable that has a value
    dangling: np.ndarray  # (refinements,) a bit for each variable that is in one atom only, and not in the head


class ComponentSearch:
    def __init__(self, vocabulary: Vocabulary, sample: Sample, deadline: float) -> None:
        self.vocabulary, self.sample, self.deadline = vocabulary, sample, deadline
        self.root = Node((), vocabulary.head_types)
        self.table = lru_cache(32)(self.make_table)
        self.encoded = cache(lambda literal: vocabulary.encode([literal]))
        self.key = np.zeros(vocabulary.store.rows.shape[1], np.int32)
        self.max_rows = max(MAX_ROWS, int(vocabulary.store.used[0]))
        self.buffer = np.empty(self.max_rows * 8, np.int32)
        self.codes = np.random.default_rng(0).integers(1 << 62, size=vocabulary.values + len(sample.table) + 128)
        self.seen: set[bytes] = set()
        self.work = 0

    def run(self, max_size: int, work: int, focus: Sequence[np.ndarray]) -> Components:
        """Spend up to `work` on each level, most on what separates any set of positives in `focus` from negatives."""
        heads, sample = (1 << len(self.root.types)) - 1, self.sample
        nodes, level, complete = [self.root], self.refine(self.root, 0, 0, 0), True
        bodies, covers, bound, known = [], [], [], np.empty(0, np.int64)
        for size in range(1, max_size + 1):
            score = np.max([sample.correlation(level.covers, positives) for positives in focus], axis=0)
            code = level.covers.view(np.int64)
            code = ((code ^ code >> 31) * self.codes[: code.shape[1]]).sum(axis=1) + (level.bound & heads)
            order = np.lexsort((np.bitwise_count(level.dangling), code))
            rank = np.empty(len(order), int)  # among those with the same cover, which must not crowd out the others
            rank[order] = np.arange(len(order)) - np.searchsorted(code[order], code[order])

            new = np.flatnonzero((rank == 0) & ~np.isin(code, known))
            new = new[np.argsort(-score[new], kind="stable")[:KEPT_PER_LEVEL]]
            known = np.concatenate([known, code[new]])
            bodies += [self.child(nodes, level, place).body for place in new.tolist()]
            covers.append(level.covers[new])
            bound.append(level.bound[new] & heads)
            if size == max_size:
                break

            priority = (np.maximum(score, 0) + 0.05) / (1 + rank) ** 0.25 / 1.1 ** np.bitwise_count(level.dangling)
            unfinished = np.flatnonzero((sample.negatives_in(level.covers) > 0) & (level.bound > heads))
            parents: list[Node] = []
            parts, self.work = [], 0
            for place in unfinished[np.argsort(-priority[unfinished], kind="stable")].tolist():
                if self.work > work:
                    complete = False
                    break
                if self.is_new(node := self.child(nodes, level, place)):
                    parts.append(self.refine(node, len(parents), level.bound[place], level.dangling[place]))
                    parents.append(node)
            if not parts:
                break
            nodes, level = parents, Level(*map(np.concatenate, zip(*parts, strict=True)))
        return Components(bodies, np.concatenate(covers), np.concatenate(bound), complete)

    def child(self, nodes: list[Node], level: Level, place: int) -> Node:
        parent, number = nodes[level.parents[place]], level.literals[place]
        options = self.vocabulary.refinements(parent.types, parent.detached)
        return Node((*parent.body, options.literals[number]), options.types[number], options.detached[number])

    def refine(self, node: Node, number: int, bound: int, dangling: int) -> Level:
        options = self.vocabulary.refinements(node.types, node.detached)
        covers = np.zeros((len(options.atoms), self.sample.words), np.uint64)
        self.match(self.table(node.body), options.atoms, covers, self.buffer[:0].reshape(0, 1))
        kept = np.flatnonzero(covers.any(axis=1))
        old, new = options.old[kept], options.new[kept]
        return Level(np.full(len(kept), number), kept, covers[kept], bound | options.bound[kept], dangling & ~old | new)

    def match(self, table: np.ndarray, atoms: np.ndarray, covers: np.ndarray, extended: np.ndarray) -> int:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        store = self.vocabulary.store
        rows, work = match_atoms(store, table, atoms, self.sample.positives, self.key, covers, extended)
        self.work += work + NODE_WORK // 2
        return rows

    def make_table(self, body: tuple[Literal, ...]) -> np.ndarray:
        """The bindings, or no rows if there are too many."""
        if not body:
            return self.sample.table
        table = self.table(body[:-1])
        width = max(table.shape[1], 2 + max(body[-1].variables))
        room = min(self.max_rows, len(self.buffer) // width)
        extended = self.buffer[: room * width].reshape(room, width)
        rows = self.match(table, self.encoded(body[-1]), np.zeros((1, self.sample.words), np.uint64), extended)
        return extended[: rows % room].copy()

    def is_new(self, node: Node) -> bool:
        """Whether the last atom says anything, and no other order of the atoms has given these bindings already."""
        table, before = self.table(node.body), self.table(node.body[:-1])
        if not len(table) or table.shape == before.shape:
            return False
        self.work += table.size // 4
        codes = self.codes[table]
        rows = codes.sum(axis=1) + codes[:, 0]
        columns = np.sort((rows ^ rows >> 29) @ codes[:, 1:])
        heads = len(self.root.types)
        # A new variable that always equals an old one is that variable again, as where a relation is a function.
        if table.shape[1] > before.shape[1] and len(set(columns.tolist())) < len(columns):
            last = table[:, -1:] == table[:, 1 + heads : -1]
            if last.all(axis=0).any():
                return False
        before_count = len(self.seen)
        self.seen.add(columns.tobytes())
        return len(self.seen) > before_count
