"""Choosing the conditions whose witnesses a machine is shown.

The candidate answers of the training entities start in one group for each route. The condition that tells most about
their labels splits the groups, as in a decision tree, until none tells more than chance would. The conditions only
choose entities to show: the machine learns its rule by itself.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from agents.neighbourhoods.conditions import END, NONE, ROOT, Condition, Feature, Literal, match
from agents.neighbourhoods.graph import Graph, TooManyPaths, expand_ranges, isin_sorted
from agents.neighbourhoods.routes import MAX_CANDIDATES, Route, follow

SAMPLED = 400  # of each kind of root; then of their true candidates, and of their false ones
MAX_CONDITIONS, MAX_LITERALS, BEAM = 6, 4, 6
MAX_FEATURES, MAX_CELLS = 512, 2**28  # the cells are those of the table of entities by features
MAX_PATHS, MAX_WORK = 400_000, 2**28  # of one shape; and paths × features, in all
MAX_SHAPES, MAX_CLOSED = 400, 64  # of each length


class Matches(NamedTuple):
    condition: Condition
    pairs: np.ndarray  # sorted; the sampled (root, end) pair that each path belongs to
    paths: np.ndarray


def find_conditions(
    graph: Graph, routes: Sequence[Route], roots: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> list[Condition]:
    """`labels` are the keys of the target's facts that start with these roots."""
    anchors, groups, true = _sample_pairs(graph, routes, roots, graph.tuples(labels), rng)
    if not (len(anchors) and graph.steps):
        return []
    search = Search(graph, anchors, groups, true)
    short = list(search.open_paths([Matches(Condition(x, ()), *search.anchor(x)) for x in search.anchor_kinds]))
    chosen, explained = search.choose(short)
    if not explained:
        along = search.matches([Condition(ROOT, route, END) for route in routes if route])
        longer = list(search.open_paths(short))
        chosen, _ = search.choose([*short, *along, *search.closed_paths(short), *search.closed_paths(longer), *longer])
    # A last literal may fit by chance, so the witnesses of the condition without it are shown too.
    wider = [x._replace(literals=x.literals[:-1]) for x in chosen if len(x.literals) > 1]
    return list(dict.fromkeys(chosen + wider))


def _sample_pairs(
    graph: Graph, routes: Sequence[Route], roots: np.ndarray, facts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(root, end) pairs, their groups and their labels. A unary target's end is its root."""
    has_answers = np.isin(roots, facts[:, 0])
    roots = roots[_stratified(np.where(has_answers, 2, resembles(graph, roots, roots[has_answers])), rng)]
    ends = facts[:, 1:] if graph.schema.arity > 1 else facts
    answers = np.unique(facts[:, :1] * graph.size + ends)
    parts = [roots * graph.size + roots] if graph.schema.arity == 1 else []
    for route in routes:
        with contextlib.suppress(TooManyPaths):
            paths = follow(graph, route, roots, MAX_CANDIDATES)
            parts.append(roots[paths[:, 0]] * graph.size + paths[:, -1])
    parts += [roots * graph.size + constant for constant in np.intersect1d(graph.constants, ends)]
    keys, first = np.unique(np.concatenate([roots[:0], *parts]), return_index=True)
    groups, true = np.searchsorted(np.cumsum([len(part) for part in parts]), first, "right"), isin_sorted(keys, answers)
    mixed = np.flatnonzero(np.isin(groups, np.intersect1d(groups[true], groups[~true])))
    kept = mixed[_stratified(true[mixed], rng)]
    return np.column_stack(np.divmod(keys[kept], graph.size)), groups[kept], true[kept]


def resembles(graph: Graph, roots: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether a root has the steps that most of the others have. Classes are few among their pupils, but tell most."""
    alike = np.ones(len(roots), bool)
    for step in range(len(graph.steps)):
        if (has := Feature(step, NONE, True).truth(graph))[others].mean() > 0.9:
            alike &= has[roots]
    return alike


def _stratified(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sort(np.concatenate([rng.permutation(np.flatnonzero(strata == k))[:SAMPLED] for k in range(3)]))


def _features(graph: Graph) -> Iterator[Feature]:
    """Each step's comes first, in order; then the entity's own properties, and those of its neighbours."""
    yield from (Feature(step, NONE, True) for step in range(len(graph.steps)))
    yield from (Feature(NONE, channel, True) for channel in graph.attributes)
    for step in range(len(graph.steps)):
        values = graph.properties[graph.hops(step).rows[:, -1:], graph.attributes]
        for channel in np.array(graph.attributes, int)[values.any(axis=0) & ~values.all(axis=0)].tolist():
            yield from (Feature(step, channel, value) for value in (True, False))


class Search:
    def __init__(self, graph: Graph, anchors: np.ndarray, groups: np.ndarray, true: np.ndarray) -> None:
        self.graph, self.anchors, self.true, self._routes = graph, anchors, true, groups
        self.anchor_kinds = (ROOT, END) if graph.schema.arity > 1 else (ROOT,)
        room = len(graph.steps) + len(graph.attributes) + min(MAX_FEATURES, MAX_CELLS // graph.size)
        self.features = list(_features(graph))[:room]
        self.truth = np.empty((graph.size, len(self.features)), bool)
        for column, feature in enumerate(self.features):
            self.truth[:, column] = feature.truth(graph)
        self._bits = np.packbits(np.column_stack([self.truth, ~self.truth]), axis=1)
        self._work = 0

        edges = graph.edges
        starts, steps = np.divmod(edges.keys, len(graph.steps))
        order = np.argsort(pairs := starts * graph.size + edges.ends[:, 0])
        self._pair_keys, self._pair_steps = pairs[order], steps[order]
        counts = np.arange(len(true) + 1)
        self._n_log_n = xlogy(counts, counts) / math.log(2)
        self._regroup(groups)

    def anchor(self, kind: int) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.anchors)), self.anchors[:, [kind]]

    def matches(self, shapes: Sequence[Condition]) -> Iterator[Matches]:
        """Of conditions without literals, as far as the budget goes."""
        for shape in shapes:
            limit = min(MAX_PATHS, (MAX_WORK - self._work) // self._bits.shape[1])
            with contextlib.suppress(TooManyPaths):
                pairs, paths = match(self.graph, shape, list(map(self.graph.hops, shape.steps)), self.anchors, limit)
                self._work += paths.size * max(self._bits.shape[1], 16)
                if len(pairs):
                    yield Matches(shape, pairs, paths)

    def open_paths(self, shorter: Sequence[Matches]) -> Iterator[Matches]:
        """One step longer, with the most frequent first."""
        support = {}
        for shape, pairs, paths in shorter:
            counts = self._literals_met(pairs, paths[:, -1])[1][:, : len(self.graph.steps)].sum(axis=0)
            for step in np.flatnonzero(counts).tolist():
                support[shape._replace(steps=(*shape.steps, step))] = int(counts[step])
        return self.matches(sorted(support, key=lambda shape: -support[shape])[:MAX_SHAPES])

    def closed_paths(self, shorter: Sequence[Matches]) -> Iterator[Matches]:
        """With one more step, to an anchor. Those that tell most without literals come first."""
        self._regroup(self._routes)
        gains = {}
        for shape, pairs, paths in shorter:
            for stop in self.anchor_kinds:
                keys = paths[:, -1] * self.graph.size + self.anchors[pairs, stop]
                path, edge = expand_ranges(*(np.searchsorted(self._pair_keys, keys, x) for x in ("left", "right")))
                steps, column = np.unique(self._pair_steps[edge], return_inverse=True)
                met = np.zeros((len(self.anchors), len(steps)), bool)
                met[pairs[path], column] = True
                for step, gain in zip(steps.tolist(), self._gains(np.arange(len(met)), met), strict=True):
                    closed = shape._replace(steps=(*shape.steps, step), stop=stop)
                    gains[closed] = gain
                    if len(shape.steps) == 1 and self.graph.steps[step][0].arity == 2:
                        gains[closed._replace(negated=True)] = gain
        return self.matches(sorted(gains, key=lambda shape: -gains[shape])[:MAX_CLOSED])

    def choose(self, shapes: Sequence[Matches]) -> tuple[list[Condition], bool]:
        """The conditions, and whether they explain every label."""
        self._regroup(self._routes)
        visible = [k for k, feature in enumerate(self.features) if feature.step == NONE]
        own = np.column_stack([self.truth[self.anchors[:, kind]][:, visible] for kind in self.anchor_kinds])
        chance = math.log2(2 * len(self.features) * max(len(shapes), 1))
        chosen: list[Condition] = []
        while self._entropy and len(chosen) < MAX_CONDITIONS:
            beam = sorted(shapes, key=lambda x: -max(self._gain(x), self._best_literal(x)[0] - self._price(x)))[:BEAM]
            gain, best = max(map(self._specialise, beam), key=lambda x: x[0], default=(0, None))
            least = chance if chosen else min(chance, self._entropy / 4)  # few examples hold little information
            own_gains = self._gains(np.arange(len(own)), own)
            if own_gains.max(initial=0) > max(gain, least / 2):  # an anchor's own properties need no witness
                self._regroup(2 * self._groups + own[:, own_gains.argmax()])
            elif best is not None and gain > least:
                chosen.append(best.condition)
                self._regroup(2 * self._groups + np.isin(np.arange(len(own)), best.pairs))
            else:
                break
        return chosen, not self._entropy

    def _specialise(self, matches: Matches) -> tuple[float, Matches]:
        """Add literals while each is worth its price, or explains the last labels. Return the gain less the prices."""
        gain, spent = self._gain(matches), float(len(matches.condition.steps))
        while len(matches.condition.literals) < MAX_LITERALS:
            better, literal = self._best_literal(matches)
            if literal is None or better <= gain + min(self._price(matches), self._entropy / 8):
                break
            kept = self.truth[matches.paths[:, literal.place], self.features.index(literal.feature)] == literal.holds
            condition = matches.condition._replace(literals=(*matches.condition.literals, literal))
            gain, matches = better, Matches(condition, matches.pairs[kept], matches.paths[kept])
            spent += 1 + (literal.feature.step != NONE)
        return gain - spent / 2, matches

    def _price(self, matches: Matches) -> float:
        """The bits that it takes to name a literal."""
        return math.log2(2 * len(self.features) * matches.paths.shape[1])

    def _gain(self, matches: Matches) -> float:
        pairs = np.unique(matches.pairs)
        return float(self._gains(pairs, np.ones((len(pairs), 1), bool))[0])

    def _best_literal(self, matches: Matches) -> tuple[float, Literal | None]:
        best: tuple[float, Literal | None] = 0, None
        simplest = np.tile([1e-3 * (x.step == NONE) for x in self.features], 2)  # to win a tie
        for place in range(1, matches.paths.shape[1] - (matches.condition.stop != NONE)):
            gains = self._gains(*self._literals_met(matches.pairs, matches.paths[:, place])) + simplest
            denied, column = divmod(int(gains.argmax()), len(self.features))
            if gains.max() > best[0]:
                best = float(gains.max()), Literal(place, self.features[column], not denied)
        return best

    def _literals_met(self, pairs: np.ndarray, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct pairs, and for each whether some entity of it has each feature; then whether some lacks it."""
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        met = np.bitwise_or.reduceat(self._bits[entities], firsts)
        return pairs[firsts], np.unpackbits(met, axis=1, count=2 * len(self.features))

    def _regroup(self, groups: np.ndarray) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1]
        members = self._groups == np.intersect1d(self._groups[self.true], self._groups[~self.true])[:, None]
        self._members = np.stack([members & self.true, members & ~self.true]).astype(np.float32)  # (2, groups, pairs)
        self._counts = self._members.sum(axis=2, keepdims=True).astype(int)
        self._entropy = float(self._information(self._counts).sum())

    def _gains(self, pairs: np.ndarray, met: np.ndarray) -> np.ndarray:
        """The bits of the labels that each column explains, less one for each group that it splits."""
        inside = (self._members[:, :, pairs] @ met.astype(np.float32)).astype(int)
        saved = self._information(self._counts) - self._information(inside) - self._information(self._counts - inside)
        return np.maximum(saved - 1, 0).sum(axis=0)

    def _information(self, counts: np.ndarray) -> np.ndarray:
        return self._n_log_n[counts[0] + counts[1]] - self._n_log_n[counts[0]] - self._n_log_n[counts[1]]
