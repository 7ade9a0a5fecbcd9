import numpy as np

import frgr_gym


class TwoChildren(frgr_gym.OneStepTask):
    """Who has at least two children. It takes counting.

    two_children(X) :- parent(X, Y), parent(X, Z), Y != Z.
    """

    min_n = 3
    predicates = {"binary": ("parent",)}

    def draw(self, rng, count):
        return {"binary": frgr_gym.channels(np.triu(rng.random((count, self.n, self.n)) < 3 / self.n, 1))}

    def target(self, state):
        return (state["binary"][..., 0].sum(axis=2) >= 2).astype(np.int8)
