"""What readers and other tools take for granted of a Gymnasium package."""

import json
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from tests.frgr_gym.cases import every_case, every_sequential_case, make

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*.py"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_uses_an_id_before_the_import_that_registers_it(page):
    text = page.read_text(encoding="utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) if page.suffix == ".md" else text
    before_the_import = re.split(r"^(?:import|from) frgr_gym\b|[\"']frgr_gym:", code, flags=re.MULTILINE)[0]
    assert not re.search(r"\.make(_vec)?\(\s*[\"']frgr/", before_the_import)


@every_case
def test_the_spaces_are_gymnasiums_own_and_their_samples_can_be_stored(id, arguments):
    env = make(id, n=3, **arguments)
    space = env.observation_space
    assert type(space) is gym.spaces.Dict
    assert {type(part) for part in (*space.values(), env.action_space)} <= {gym.spaces.MultiBinary, gym.spaces.Discrete}
    observation, _ = env.reset(seed=0)
    assert data_equivalence(
        space.from_jsonable(json.loads(json.dumps(space.to_jsonable([observation]))))[0], observation
    )
    assert data_equivalence(gym.spaces.unflatten(space, gym.spaces.flatten(space, observation)), observation)


@every_sequential_case
@pytest.mark.parametrize("kind", [int, np.int64, np.uint8, np.array])
def test_an_action_is_an_integer_of_any_type(id, arguments, kind):
    env = make(id, n=4, **arguments)
    _, info = env.reset(seed=0)
    assert env.action_space == gym.spaces.Discrete(len(info["action_mask"]))
    assert env.step(kind(info["action_mask"].argmax()))[-1]["valid_action"]
