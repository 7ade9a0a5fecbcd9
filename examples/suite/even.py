import numpy as np

import frgr_gym

from .graphs import chains, distances


class Even(frgr_gym.OneStepTask):
    """The even numbers below n. It takes recursion as deep as n.

    even(X) :- zero(X).
    even(X) :- even(Z), succ(Z, Y), succ(Y, X).
    """

    predicates = {"unary": ("zero",), "binary": ("succ",)}

    def draw(self, rng, count):
        zero = np.tile(np.arange(self.n) == 0, (count, 1))
        return {"unary": frgr_gym.channels(zero), "binary": frgr_gym.channels(chains(count, self.n))}

    def target(self, state):
        numbers = distances(state["binary"][..., 0].swapaxes(1, 2) == 1, state["unary"][..., 0] == 1)
        return (numbers % 2 == 0).astype(np.int8)
