import numpy as np

import frgr_gym

PORTS = 4


class Ferry(frgr_gym.PlanningTask):
    """A ferry that holds one car takes each of n cars to its port. Plans are long, with no reward on the way."""

    min_n = 1
    deterministic = True
    things = property(lambda self: PORTS + self.n)
    predicates = {"nullary": ("empty",), "unary": ("port", "car", "ferry_at", "aboard"), "binary": ("at", "goal_at")}
    schemas = {"sail": ("port",), "board": ("car",), "debark": ("car",)}

    def draw(self, rng, count):
        s, rows, cars = self.empty_state(count), np.arange(count)[:, None], np.arange(PORTS, self.things)
        starts, goals = rng.integers(PORTS, size=(2, count, self.n))
        s["port"][:, :PORTS] = s["car"][:, PORTS:] = s["empty"][:] = s["ferry_at"][:, 0] = True
        s["at"][rows, cars, starts] = s["goal_at"][rows, cars, goals] = True
        return s

    def sail_precondition(self, s, rows, port):
        return ~s["ferry_at"][rows, port]

    def sail_effect(self, s, rows, port):
        s["ferry_at"][rows] = False
        s["ferry_at"][rows, port] = True

    def board_precondition(self, s, rows, car):
        return s["empty"][rows] & s["at"][rows, car, s["ferry_at"].argmax(axis=1)[rows]]

    def board_effect(self, s, rows, car):
        s["at"][rows, car] = s["empty"][rows] = False
        s["aboard"][rows, car] = True

    def debark_precondition(self, s, rows, car):
        return s["aboard"][rows, car]

    def debark_effect(self, s, rows, car):
        s["at"][rows, car], s["aboard"][rows, car], s["empty"][rows] = s["ferry_at"][rows], False, True

    def solved(self, s):
        return (s["at"] == s["goal_at"]).all(axis=(1, 2))

    def default_horizon(self, s):
        return 6 * self.n

    def expert(self, s):
        rows, here = np.arange(len(s["empty"])), s["ferry_at"].argmax(axis=1)
        car = np.where(s["empty"][:, None], (s["at"] != s["goal_at"]).any(axis=2), s["aboard"]).argmax(axis=1)
        port = np.where(s["empty"][:, None], s["at"][rows, car], s["goal_at"][rows, car]).argmax(axis=1)
        return np.where(port != here, port, np.where(s["empty"], 1, 2) * self.things + car)
