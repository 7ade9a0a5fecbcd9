"""A task of one's own, in plain NumPy. From this folder:

python -m agents.reinforce --env colouring:example/Colouring-v0 --curriculum
"""

import numpy as np

import frgr_gym

BLANK, RED, BLUE = 0, 1, 2


class Colouring(frgr_gym.SequentialTask):
    """Finish the two-colouring of a tree, so that no edge joins equal colours. One edge starts coloured.

    Action `i*n + j` gives the blank node i the colour of node j. Paint does not come off, so one mistake loses.
    """

    min_n = 3
    action_arity = 2
    limit_terminates = True  # by then every node should have been painted
    predicates = {"unary": ("IsRed", "IsBlue"), "binary": ("HasEdge",)}

    def draw(self, rng, count):
        rows = np.arange(count)[:, None]
        nodes = rng.permuted(np.tile(np.arange(self.n), (count, 1)), axis=1)
        parents = nodes[rows, rng.integers(np.arange(1, self.n), size=(count, self.n - 1))]  # each an earlier node
        edges = np.zeros((count, self.n, self.n), bool)
        edges[rows, nodes[:, 1:], parents] = edges[rows, parents, nodes[:, 1:]] = True
        colours = np.full((count, self.n), BLANK)
        colours[rows, nodes[:, :2]] = RED, BLUE
        return {"edges": edges, "colours": colours}

    def observe(self, state):
        return {
            "unary": frgr_gym.channels(state["colours"] == RED, state["colours"] == BLUE),
            "binary": frgr_gym.channels(state["edges"]),
        }

    def mask(self, state):
        blank = state["colours"] == BLANK
        return (blank[:, :, None] & ~blank[:, None, :]).reshape(len(blank), -1).astype(np.int8)

    def move(self, state, rows, actions):
        i, j = np.divmod(actions, self.n)
        state["colours"][rows, i] = state["colours"][rows, j]

    def solved(self, state):
        colours = state["colours"]
        clashes = state["edges"] & (colours[:, :, None] == colours[:, None, :])
        return (colours != BLANK).all(axis=1) & ~clashes.any(axis=(1, 2))

    def default_horizon(self, state):
        return (state["colours"] == BLANK).sum(axis=1)

    def expert(self, state):
        """Paint a neighbour of a coloured node in the other colour."""
        colours = state["colours"]
        beside = (state["edges"] * colours[:, None, :]).max(axis=2)  # a coloured neighbour's colour
        right = beside[:, :, None] + colours[:, None, :] == RED + BLUE
        return (self.mask(state) & right.reshape(len(colours), -1)).argmax(axis=1)

    def describe(self, action):
        return "give node {} the colour of node {}".format(*divmod(action, self.n))


frgr_gym.register_task("example/Colouring-v0", Colouring)
