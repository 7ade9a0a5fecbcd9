"""Joining components into rules, and rules into a program that covers the positive examples."""

from typing import NamedTuple

import numpy as np

from agents.relaxation.growth.components import Components
from agents.relaxation.growth.vocabulary import EQUALS, Sample

BEAM = 24
ALTERNATIVES = 8  # the rules kept at each step of the covering, for Difflog to choose among
EXACT_LITERAL_PRICE = 0.4  # in examples. With wrong labels about, a literal costs a whole one
CONSTANT_SUPPORT = 3  # a rule with a constant must explain this many more examples, or it would only list them


class Conjunction(NamedTuple):
    parts: tuple[int, ...]
    cover: np.ndarray
    bound: int
    size: int


class Covering:
    def __init__(self, components: Components, sample: Sample, arity: int, max_size: int) -> None:
        self.covers, self.bound, self.sample, self.max_size = components.covers, components.bound, sample, max_size
        self.heads = (1 << arity) - 1
        self.sizes = np.array(list(map(len, components.bodies)), int)
        named = [any(name.startswith(EQUALS) for name, _ in body) for body in components.bodies]
        self.support = np.where(named, CONSTANT_SUPPORT, 1)

    def run(self, exact: bool, most_literals: float) -> tuple[list[list[Conjunction]], list[np.ndarray]]:
        """Take the best rule for the positives that are left, again and again.

        Returns the best few rules of each step, and the positives that are left after each. If `exact`, no rule covers
        a negative example; if not, each must put right more examples than it has literals.
        """
        steps, left = [], [self.sample.all_positives]
        while left[-1].any() and (rules := self.best_rules(left[-1], exact)):
            if (most_literals := most_literals - rules[0].size) < 0:
                break
            steps.append(rules)
            left.append(left[-1] & ~rules[0].cover[: self.sample.split])
        return steps, left

    def best_rules(self, wanted: np.ndarray, exact: bool) -> list[Conjunction]:
        """A beam search that adds a component at a time, led by FOIL's gain."""
        sample, price = self.sample, EXACT_LITERAL_PRICE if exact else 1
        total = int(np.bitwise_count(wanted).sum())
        prior, floor = total / (total + sample.negatives), -np.inf if exact else 1.0
        beam = [(self.joined(()), np.arange(len(self.covers)), sample.negatives)]
        found: dict[frozenset[int], tuple[float, Conjunction]] = {}
        while beam:
            promising = {}
            for state, parts, negatives in beam:
                covers, sizes = self.covers[parts] & state.cover, self.sizes[parts] + state.size
                right, wrong = sample.positives_in(covers, wanted), sample.negatives_in(covers)
                bound = self.bound[parts] | state.bound
                support = np.maximum(self.support[parts], self.support[list(state.parts)].max(initial=1))
                ceiling = right - price * sizes
                useful = (right >= support) & (sizes <= self.max_size) & (ceiling >= floor)
                useful &= (wrong < negatives) | (bound != state.bound)

                value = np.where(useful & (bound == self.heads) & ~(exact & (wrong > 0)), ceiling - wrong, -np.inf)
                for k in best_places(value, ALTERNATIVES):
                    if value[k] > 1 or exact:
                        rule = self.shortened((*state.parts, parts[k]), wrong[k])
                        worth = sample.positives_in(rule.cover, wanted) - wrong[k] - price * rule.size
                        found[frozenset(rule.parts)], floor = (worth, rule), max(floor, worth - 1)

                gain = right * np.log((right + prior) / (right + wrong + 1) / prior) - price * sizes / 2
                gain[~useful | (sizes == self.max_size) | ((wrong == 0) & (bound == self.heads))] = -np.inf
                rest = parts[useful]  # what failed here fails with more components too
                for k in best_places(gain, BEAM):
                    longer = Conjunction((*state.parts, parts[k]), covers[k].copy(), bound[k], sizes[k])
                    promising[covers[k].tobytes(), bound[k], sizes[k]] = gain[k], ceiling[k], (longer, rest, wrong[k])
            ranked = sorted(promising.values(), key=lambda entry: -entry[0])
            beam = [entry for _, ceiling, entry in ranked if ceiling - price >= floor][:BEAM]
        best = sorted(found.values(), key=lambda entry: -entry[0])[:ALTERNATIVES]
        return [rule for _, rule in best]

    def shortened(self, parts: tuple[int, ...], negatives: int) -> Conjunction:
        """Without the components that later ones have made needless."""
        for needless in parts[:-1]:
            fewer = self.joined(tuple(part for part in parts if part != needless))
            if fewer.bound == self.heads and self.sample.negatives_in(fewer.cover) == negatives:
                parts = fewer.parts
        return self.joined(parts)

    def joined(self, parts: tuple[int, ...]) -> Conjunction:
        places = list(parts)
        cover, bound = np.bitwise_and.reduce(self.covers[places]), np.bitwise_or.reduce(self.bound[places])
        return Conjunction(parts, cover, bound, self.sizes[places].sum())


def best_places(values: np.ndarray, most: int) -> list[int]:
    places = np.flatnonzero(values > -np.inf)
    if len(places) > most:
        places = places[values[places] >= np.partition(values[places], -most)[-most]]
    return places[np.argsort(-values[places], kind="stable")[:most]].tolist()
