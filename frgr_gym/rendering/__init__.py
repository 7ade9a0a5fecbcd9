"""Pictures and text of episodes. Nothing here is imported until an environment is given a `render_mode`."""

from frgr_gym.rendering.canvas import STAGE, Box, Canvas
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer

__all__ = ["STAGE", "Box", "Canvas", "Scene", "Viewer"]
