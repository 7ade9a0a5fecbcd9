"""The pages on the tasks quote the tasks' docstrings."""

import inspect
import re
from pathlib import Path

import pytest

import frgr_gym
from tests.frgr_gym.cases import IDS

DOCS = Path(__file__).parents[2] / "docs"


def paragraphs(cls):
    """A class's docstring in Markdown, each labelled paragraph as an item of a list."""
    return [re.sub(r"^(\w+):", r"- **\1.**", " ".join(text.split())) for text in inspect.getdoc(cls).split("\n\n")]


@pytest.mark.parametrize("id", IDS)
def test_the_page_holds_the_docstring(id):
    task = frgr_gym.make_task(id)
    name = "sequential-tasks.md" if isinstance(task, frgr_gym.SequentialTask) else "reasoning-tasks.md"
    page = " ".join((DOCS / name).read_text(encoding="utf-8").split())
    assert id in page
    for cls in type(task).__mro__:
        if cls.__module__.startswith("frgr_gym.tasks."):
            for paragraph in paragraphs(cls):
                assert paragraph in page, f"Copy this paragraph of {cls.__name__}'s docstring into docs/{name}."
