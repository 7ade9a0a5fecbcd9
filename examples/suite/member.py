import numpy as np

import frgr_gym

from .graphs import chains, closure


class Member(frgr_gym.OneStepTask):
    """Which values are in which lists. The n objects are cells and values, and a cell stands for the list from it on.

    member(V, L) :- head(L, V).
    member(V, L) :- tail(L, T), member(V, T).
    """

    min_n = 4
    action_arity = 2
    predicates = {"binary": ("head", "tail")}

    def draw(self, rng, count):
        cells, (head, tail) = 2 * self.n // 3, np.zeros((2, count, self.n, self.n), bool)
        head[np.arange(count)[:, None], np.arange(cells), rng.integers(cells, self.n, size=(count, cells))] = True
        tail[:, :cells, :cells] = chains(count, cells) & (rng.random((count, cells, 1)) >= 1 / cells)
        return {"binary": frgr_gym.channels(head, tail)}

    def target(self, state):
        head, tail = np.moveaxis(state["binary"] == 1, -1, 0)
        return (head | closure(tail) @ head).swapaxes(1, 2).reshape(-1, self.action_count).astype(np.int8)
