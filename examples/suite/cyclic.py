import numpy as np

import frgr_gym

from .graphs import closure


class Cyclic(frgr_gym.OneStepTask):
    """The nodes of a directed graph that lie on a cycle. The target is unary, but its recursion is on pairs.

    walk(X, Y) :- edge(X, Y).
    walk(X, Y) :- edge(X, Z), walk(Z, Y).
    cyclic(X) :- walk(X, X).
    """

    predicates = {"binary": ("edge",)}

    def draw(self, rng, count):
        next_nodes = rng.permuted(np.tile(np.arange(self.n), (count, 1)), axis=1)
        kept = rng.random((count, self.n, 1)) >= 1 / self.n
        edges = (next_nodes[:, :, None] == np.arange(self.n)) & kept
        return {"binary": frgr_gym.channels(edges | (rng.random(edges.shape) < 0.2 / self.n))}

    def target(self, state):
        return closure(state["binary"][..., 0] == 1).diagonal(axis1=1, axis2=2).astype(np.int8)
