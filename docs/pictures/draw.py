"""Draws the still pictures of the environments: python docs/pictures/draw.py"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import frgr_gym
from frgr_gym.rendering.gif import indexed

HERE = Path(__file__).parent


def frame(name, n, seed, steps, **arguments):
    """After some of the expert's steps. A conclusion is given one wrong atom and one missed, to show their marks."""
    env = gym.make(frgr_gym.resolve_id(name), n=n, render_mode="rgb_array", **arguments)
    env.reset(seed=seed)
    rng = np.random.default_rng(seed)
    for _ in range(steps):
        action = env.unwrapped.expert_action()
        if np.ndim(action):
            action[[rng.choice(np.flatnonzero(action == bit)) for bit in (0, 1)]] ^= 1
        env.step(action)
    return Image.fromarray(env.render())


def pddl_frame():
    folder = HERE.parents[1] / "examples" / "pddl" / "courier"
    env = gym.make("frgr/PDDL-v0", domain=folder / "domain.pddl", problems=folder / "p2.pddl", render_mode="rgb_array")
    _, info = env.reset(seed=0)
    env.step(np.flatnonzero(info["action_mask"])[-1])
    return Image.fromarray(env.render())


def save(name, image):
    indexed(image).save(HERE / f"{name}.png", optimize=True)


if __name__ == "__main__":
    sys.path.append(str(HERE.parents[1] / "examples"))
    save("sorting", frame("Sorting", 10, 0, 3))
    save("path", frame("Path", 10, 1, 2, distance=4))
    save("blocks-world", frame("BlocksWorld", 10, 1, 3))
    save("family", frame("IsUncle", 20, 0, 1))
    save("graph", frame("AdjacentToRed", 10, 1, 1))
    save("colouring", frame("colouring:example/Colouring-v0", 10, 1, 3))
    save("pddl", pddl_frame())
    large = [frame("Sorting", 50, 0, 20), frame("Path", 50, 1, 3, distance=4)]
    large += [frame("BlocksWorld", 50, 1, 52), frame("HasSister", 50, 2, 1)]
    sheet = Image.new("RGB", (1600, 960))
    for index, image in enumerate(large):
        sheet.paste(image.resize((800, 480), Image.Resampling.BOX), (800 * (index % 2), 480 * (index // 2)))
    save("at-50", sheet)
