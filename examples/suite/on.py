import numpy as np

from .clear import Clear
from .graphs import distances


class On(Clear):
    """Put one of n blocks on another. Both must first be uncovered, and not be covered again."""

    min_n = 2
    predicates = {**Clear.predicates, "unary": ("clear", "holding", "wanted", "base")}

    def draw(self, rng, count):
        s = super().draw(rng, count)
        s["base"][np.arange(count), (s["wanted"].argmax(axis=1) + rng.integers(1, self.n, size=count)) % self.n] = True
        return s

    def solved(self, s):
        return (s["on"] & s["wanted"][:, :, None] & s["base"][:, None, :]).any(axis=(1, 2))

    def default_horizon(self, s):
        return 2 * self._above(s).sum(axis=1) + 4

    def expert(self, s):
        in_the_way = self._above(s) & s["clear"]
        take = np.where(in_the_way.any(axis=1, keepdims=True), in_the_way, s["wanted"]).argmax(axis=1)
        ready = (s["holding"] & s["wanted"]).any(axis=1) & (s["base"] & s["clear"]).any(axis=1)
        return np.where(s["hand_empty"], take, np.where(ready, self.n + 1 + s["base"].argmax(axis=1), self.n))

    def _above(self, s):
        covering = (s["on"] & (s["wanted"] | s["base"])[:, None, :]).any(axis=2)
        return distances(s["on"], covering) < self.n
