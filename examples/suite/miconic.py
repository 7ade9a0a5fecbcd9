import numpy as np

import frgr_gym


class Miconic(frgr_gym.PlanningTask):
    """A lift takes n/2 passengers from their floors to their destinations, in a building of n/2 + 1 floors."""

    deterministic = True
    floors = property(lambda self: self.n - self.n // 2 + 1)
    things = property(lambda self: self.n + 1)
    predicates = {"unary": ("floor", "passenger", "lift_at", "boarded", "served"), "binary": ("origin", "destination")}
    schemas = {"go": ("floor",), "board": ("passenger",), "depart": ("passenger",)}

    def draw(self, rng, count):
        s, rows, passengers = self.empty_state(count), np.arange(count)[:, None], np.arange(self.floors, self.things)
        s["floor"][:, : self.floors] = s["passenger"][:, passengers] = s["lift_at"][:, 0] = True
        for name in ("origin", "destination"):
            s[name][rows, passengers, rng.integers(self.floors, size=(count, len(passengers)))] = True
        return s

    def go_precondition(self, s, rows, floor):
        return ~s["lift_at"][rows, floor]

    def go_effect(self, s, rows, floor):
        s["lift_at"][rows] = False
        s["lift_at"][rows, floor] = True

    def board_precondition(self, s, rows, passenger):
        return s["origin"][rows, passenger, s["lift_at"].argmax(axis=1)[rows]]

    def board_effect(self, s, rows, passenger):
        s["origin"][rows, passenger], s["boarded"][rows, passenger] = False, True

    def depart_precondition(self, s, rows, passenger):
        return s["boarded"][rows, passenger] & s["destination"][rows, passenger, s["lift_at"].argmax(axis=1)[rows]]

    def depart_effect(self, s, rows, passenger):
        s["boarded"][rows, passenger], s["served"][rows, passenger] = False, True

    def solved(self, s):
        return (s["served"] == s["passenger"]).all(axis=1)

    def default_horizon(self, s):
        return 2 * self.n + 2

    def expert(self, s):
        """Let someone in or out if that is possible, and otherwise go where it will be."""
        useful = self.mask(s)
        useful[:, : self.things] &= (s["origin"] | (s["destination"] & s["boarded"][:, :, None])).any(axis=1)
        return self.action_count - 1 - useful[:, ::-1].argmax(axis=1)
