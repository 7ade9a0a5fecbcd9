"""Reads a plan's steps."""

import re
from collections.abc import Iterable, Iterator
from os import PathLike

from frgr_gym.pddl.actions import Action
from frgr_gym.pddl.syntax import File, brief, read_text
from frgr_gym.support.checks import show
from frgr_gym.support.errors import InputError

# Some planners number the steps, and give each a duration: "3: (board car1 loc3) [1]".
_STEP = re.compile(r"\s*+(?:[\d.]++\s*+:\s*+)?\(\s*+([^()\s][^()]*+)\)\s*+(?:\[[\d.\s]*+\]\s*+)?")


def steps(plan: File | Iterable[Action | str]) -> Iterator[tuple[str, Action | list[str]]]:
    """Each step as an action or as its words, after the start of a message that says where it stands."""
    if isinstance(plan, str | PathLike):
        for number, line in enumerate(read_text(plan).split("\n"), 1):
            where = f"{plan}, line {number}: "
            yield from ((where, words) for words in _words(line, where))
    elif isinstance(plan, Iterable):
        for step in plan:
            if isinstance(step, Action):
                yield "", step
            else:
                yield from (("", words) for words in _words(str(step).partition(";")[0], ""))
    else:
        raise InputError(f"A plan must be a file or a list of actions, but it is {show(plan)}.")


def _words(line: str, where: str) -> Iterator[list[str]]:
    line, at = line.strip(), 0
    while at < len(line):
        if not (step := _STEP.match(line, at)):
            raise InputError(f"{where}Expected a step such as (action object …), but found {brief(line[at:])}.")
        yield step[1].split()
        at = step.end()
