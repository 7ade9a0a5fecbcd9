"""An episode as an animated GIF."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.rendering.screen import Screen
from frgr_gym.stepping.prefetch import with_targets
from frgr_gym.stepping.single import episode_of

MOST_FRAMES = 150
STEP_MS, SHORTEST_STEP_MS, WHOLE_MS = 700, 120, 20_000
FIRST_MS, LAST_MS = 1200, 2500


def episode_gif(task: Task, start: State, actions: Sequence[Any]) -> bytes:
    """These actions, played from a batch of one. A long episode goes faster, and then skips frames."""
    episode, screen = episode_of(task), Screen(task)
    episode.begin(with_targets(task, start))
    screen.begin(start)
    shown = set(np.linspace(0, len(actions), MOST_FRAMES).round().astype(int).tolist())
    frames = [indexed(screen.picture(episode.state))]
    for step, action in enumerate(actions, 1):
        _, _, _, info = episode.step(action)
        screen.scene.record(action, info.get("valid_action"), info["is_success"], ended=step == len(actions))
        if step in shown:
            frames.append(indexed(screen.picture(episode.state)))
    between = [max(SHORTEST_STEP_MS, min(STEP_MS, WHOLE_MS // len(frames)))] * (len(frames) - 2)
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=[FIRST_MS, *between, LAST_MS], loop=0)
    return file.getvalue()


def indexed(image: Image.Image) -> Image.Image:
    """The frame in its 255 commonest colours, which leaves the flat areas exact and so the same in every frame."""
    counted: Any = image.getcolors(image.width * image.height)
    colours = np.array([colour for _, colour in sorted(counted, reverse=True)])
    palette = colours[:255]
    nearest = np.zeros(2**24, np.uint8)  # by a colour's three bytes
    nearest[colours @ [1, 2**8, 2**16]] = ((palette**2).sum(axis=1) - 2 * colours @ palette.T).argmin(axis=1)
    frame = Image.fromarray(nearest[np.asarray(image.convert("RGBX")).view("<u4")[..., 0] & 2**24 - 1])
    frame.putpalette(palette.astype(np.uint8).tobytes())
    return frame
