import sys
from pathlib import Path

import gymnasium as gym
import pytest

import frgr_gym


@pytest.fixture(autouse=True, scope="session")
def no_windows():
    """The checkers try the "human" mode, which would open a window on a desktop."""
    import matplotlib

    matplotlib.use("agg")


@pytest.fixture
def gripper(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    yield type(frgr_gym.make_task("gripper:example/Gripper-v0"))
    del gym.registry["example/Gripper-v0"], sys.modules["gripper"]
