"""An episode as an animated GIF."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from frgr_gym.core.episodes import Episodes
from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.scoring import score
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.rendering.screen import Screen
from frgr_gym.support.errors import InputError

MOST_FRAMES = 150
STEP_MS, SHORTEST_STEP_MS, WHOLE_MS = 700, 120, 20_000
FIRST_MS, LAST_MS = 1200, 2500


def episode_gif(task: Task, start: State, actions: Sequence[Any], states: Sequence[State] = ()) -> bytes:
    """These actions, from a batch of one. A long episode goes faster, and then skips frames.

    `states` holds the state after each action. A task with chance needs it, since a replay would be another episode.
    """
    screen = Screen(task)
    screen.begin(start)
    shown = set(np.linspace(0, len(actions), MOST_FRAMES).round().astype(int).tolist())
    frames = [indexed(screen.picture(start))]
    for step, (state, valid, solved) in enumerate(_outcomes(task, start, actions, states), 1):
        screen.scene.record(actions[step - 1], valid, solved, ended=step == len(actions))
        if step in shown:
            frames.append(indexed(screen.picture(state)))
    between = [max(SHORTEST_STEP_MS, min(STEP_MS, WHOLE_MS // len(frames)))] * (len(frames) - 2)
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=[FIRST_MS, *between, LAST_MS], loop=0)
    return file.getvalue()


def _outcomes(
    task: Task, start: State, actions: Sequence[Any], states: Sequence[State]
) -> Iterator[tuple[State, bool | None, bool]]:
    """After each action: the state, whether the mask allowed the action, and whether the instance is solved."""
    if isinstance(task, OneStepTask):
        yield start, None, score(actions[0], task.target(start)[0], task.scored) == 1
        return
    assert isinstance(task, SequentialTask)
    if states:
        for action, before, after in zip(actions, [start, *states[:-1]], states, strict=True):
            yield after, task.mask(before)[0, action] != 0, task.solved(after)[0]
    elif not task.stochastic:
        episodes = Episodes(task, start)
        for action in actions:
            *_, solved, valid = episodes.step([action])
            yield episodes.state, valid[0], solved[0]
    else:
        raise InputError(f"{task.name} may have chance, so its actions cannot be replayed. Give the states too.")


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
