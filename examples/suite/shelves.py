import numpy as np

import frgr_gym

SHELVES = 3


class Shelves(frgr_gym.PlanningTask):
    """Put each of n books on the shelf where it belongs, with no move to spare. An action names two objects."""

    min_n = 1
    deterministic = True
    things = property(lambda self: SHELVES + self.n)
    predicates = {"unary": ("shelf", "book"), "binary": ("on", "belongs")}
    schemas = {"put": ("book", "shelf")}

    def draw(self, rng, count):
        s, rows, books = self.empty_state(count), np.arange(count)[:, None], np.arange(SHELVES, self.things)
        starts, goals = rng.integers(SHELVES, size=(2, count, self.n))
        starts[:, 0] = (goals[:, 0] + rng.integers(1, SHELVES, size=count)) % SHELVES
        s["shelf"][:, :SHELVES] = s["book"][:, SHELVES:] = True
        s["on"][rows, books, starts] = s["belongs"][rows, books, goals] = True
        return s

    def put_precondition(self, s, rows, book, shelf):
        return ~s["on"][rows, book, shelf]

    def put_effect(self, s, rows, book, shelf):
        s["on"][rows, book] = False
        s["on"][rows, book, shelf] = True

    def solved(self, s):
        return (s["on"] == s["belongs"]).all(axis=(1, 2))

    def default_horizon(self, s):
        return (s["belongs"] & ~s["on"]).sum(axis=(1, 2))

    def expert(self, s):
        return (s["belongs"] & ~s["on"]).reshape(len(s["on"]), -1).argmax(axis=1)
