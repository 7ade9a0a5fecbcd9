"""The planning domain Gripper, with three action schemas. From this folder:

python -m agents.reinforce --env gripper:example/Gripper-v0 --curriculum
"""

import numpy as np

import frgr_gym

ROOMS, GRIPPERS, BALLS = slice(0, 2), slice(2, 4), slice(4, None)


class Gripper(frgr_gym.PlanningTask):
    """A robot with two grippers carries n balls from one room to the other."""

    min_n = 1
    things = property(lambda self: 4 + self.n)
    predicates = {"unary": ("room", "gripper", "ball", "at_robby", "free"), "binary": ("at", "carry", "goal_at")}
    schemas = {"move": ("room", "room"), "pick": ("ball", "room", "gripper"), "drop": ("ball", "room", "gripper")}

    def draw(self, rng, count):
        s, rows, (robot, start) = self.empty_state(count), np.arange(count), rng.integers(2, size=(2, count))
        s["room"][:, ROOMS] = s["gripper"][:, GRIPPERS] = s["ball"][:, BALLS] = s["free"][:, GRIPPERS] = True
        s["at_robby"][rows, robot] = s["at"][rows, BALLS, start] = s["goal_at"][rows, BALLS, 1 - start] = True
        return s

    def move_precondition(self, s, rows, origin, to):
        return s["at_robby"][rows, origin] & (origin != to)

    def move_effect(self, s, rows, origin, to):
        s["at_robby"][rows, origin], s["at_robby"][rows, to] = False, True

    def pick_precondition(self, s, rows, ball, room, gripper):
        return s["at"][rows, ball, room] & s["at_robby"][rows, room] & s["free"][rows, gripper]

    def pick_effect(self, s, rows, ball, room, gripper):
        s["carry"][rows, ball, gripper] = True
        s["at"][rows, ball, room] = s["free"][rows, gripper] = False

    def drop_precondition(self, s, rows, ball, room, gripper):
        return s["carry"][rows, ball, gripper] & s["at_robby"][rows, room]

    def drop_effect(self, s, rows, ball, room, gripper):
        s["at"][rows, ball, room] = s["free"][rows, gripper] = True
        s["carry"][rows, ball, gripper] = False

    def solved(self, s):
        return (s["at"] >= s["goal_at"]).all(axis=(1, 2))

    def default_horizon(self, s):
        return 6 * self.n + 2


frgr_gym.register_task("example/Gripper-v0", Gripper)
