import numpy as np

import frgr_gym

COLOURS = 3


class Clash(frgr_gym.OneStepTask):
    """The nodes of a coloured graph that have a neighbour of their own colour. The colours are objects too.

    clash(X) :- edge(X, Y), colour(X, C), colour(Y, C).
    """

    things = property(lambda self: self.n + COLOURS)
    predicates = {"binary": ("edge", "colour")}

    def draw(self, rng, count):
        n, (edge, colour) = self.n, np.zeros((2, count, self.things, self.things), bool)
        edge[:, :n, :n] = np.triu(rng.random((count, n, n)) < 2.5 / n, 1)
        colour[:, :n, n:] = rng.integers(COLOURS, size=(count, n, 1)) == np.arange(COLOURS)
        return {"binary": frgr_gym.channels(edge | edge.swapaxes(1, 2), colour)}

    def target(self, state):
        edge, colour = np.moveaxis(state["binary"] == 1, -1, 0)
        return (edge @ colour & colour).any(axis=2).astype(np.int8)
