import numpy as np

import frgr_gym


class Triangle(frgr_gym.OneStepTask):
    """The nodes of a graph that are in no triangle. Passing messages between nodes cannot tell.

    corner(X) :- edge(X, Y), edge(Y, Z), edge(Z, X).
    free(X) :- not corner(X).
    """

    min_n = 3
    predicates = {"binary": ("edge",)}

    def draw(self, rng, count):
        edges = np.triu(rng.random((count, self.n, self.n)) < 1.3 * self.n ** (-2 / 3), 1)
        return {"binary": frgr_gym.channels(edges | edges.swapaxes(1, 2))}

    def target(self, state):
        edges = state["binary"][..., 0] == 1
        return (~(edges @ edges & edges).any(axis=2)).astype(np.int8)
