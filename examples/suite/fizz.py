import numpy as np

import frgr_gym

from .graphs import chains, distances, shuffled


class Fizz(frgr_gym.OneStepTask):
    """The multiples of three, among n numbers of which any may be zero.

    fizz(X) :- zero(X).
    fizz(X) :- fizz(W), succ(W, Z), succ(Z, Y), succ(Y, X).
    fizz(X) :- fizz(W), succ(X, Y), succ(Y, Z), succ(Z, W).
    """

    predicates = {"unary": ("zero",), "binary": ("succ",)}

    def draw(self, rng, count):
        zero = np.arange(self.n) == rng.integers(self.n, size=(count, 1))
        numbers = shuffled(rng, {"unary": zero, "binary": chains(count, self.n)})
        return {key: frgr_gym.channels(atoms) for key, atoms in numbers.items()}

    def target(self, state):
        succ = state["binary"][..., 0] == 1
        return (distances(succ | succ.swapaxes(1, 2), state["unary"][..., 0] == 1) % 3 == 0).astype(np.int8)
