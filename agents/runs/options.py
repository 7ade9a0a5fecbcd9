"""The options that every learner takes, and the checks that its own options share."""

import ast
import copy
import dataclasses
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import tyro

from agents.runs.conforming import conform
from frgr_gym import InputError
from frgr_gym.facts.sources import describe
from frgr_gym.support import checks

Assignments = Annotated[tuple[str, ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="KEY=VALUE")]
"""The type of a repeatable option: `env_arg: Assignments = ()`. `parse_assignments` reads its value."""

FactsOption = Annotated[
    Any,
    tyro.constructors.PrimitiveConstructorSpec(
        1, "PATH", lambda words: Path(*words), lambda _: True, lambda x: [str(x)]
    ),
]
"""The type of `facts`: a path on the command line, and from Python whatever `read_facts` takes."""


@dataclasses.dataclass(kw_only=True)
class Options:
    """A subclass with a `__post_init__` of its own calls this one first."""

    seed: int = 0
    """The same seed and thread count give the same result."""
    out: Path | None = None
    """The run folder; runs/<Name>-<seed> by default. If it is taken, the next free name is used."""
    threads: int = 1
    """CPU threads to compute on."""

    def __post_init__(self) -> None:
        conform(self)
        check_range("seed", self.seed, 0, 2**32 - 1)
        check_range("threads", self.threads, 1, 256)

    def as_json(self) -> dict[str, Any]:
        """The options as they read back from a JSON file."""
        shown = copy.copy(self)
        if (facts := getattr(self, "facts", None)) is not None:
            vars(shown)["facts"] = describe(facts)
        return json.loads(json.dumps(dataclasses.asdict(shown), default=str))


@dataclasses.dataclass(kw_only=True)
class Application(Options):
    """The options of `evaluate --facts`, for any learner's run."""

    run: str
    facts: Any
    n: int | None = None
    device: str = "cpu"
    quiet: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("n", self.n, 1, 1024)


def flag(option: str) -> str:
    """An option's name as it is typed."""
    return "--" + option.replace("_", "-")


def meaning(option: str, value: Any) -> Any:
    """An option's value in a form that does not depend on how it was spelt."""
    if option == "env" and isinstance(value, str):
        return re.sub(r"^frgr/|-v0$", "", value.strip().lower())
    return parse_assignments(value) if option in ("env_arg", "tune") else value


def check_range(option: str, value: float | None, low: float, high: float = math.inf, *, above: bool = False) -> None:
    """`checks.number` for an option, where None means unset."""
    if value is not None:
        checks.number(flag(option), value, low, high, above)


def check_pddl_options(config: Any, with_domain: Iterable[str], without_domain: Iterable[str]) -> None:
    """Refuse an option that would be ignored: each has a meaning only with --domain, or only without."""
    if (config.domain is None) != (config.problems is None):
        raise InputError("Give both --domain FILE and --problems FOLDER, or neither.")
    for option in without_domain if config.domain else with_domain:
        value, default = getattr(config, option), getattr(type(config), option)
        if value is not default and (default is None or value != default):
            raise InputError(
                f"{flag(option)} has no meaning with{'' if config.domain else 'out'} --domain. Leave it out."
            )


def task_arguments(env_arg: Iterable[str]) -> dict[str, Any]:
    if "n" in (arguments := parse_assignments(env_arg)):
        raise InputError("Give the size as --n, not through --env-arg.")
    return arguments


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """["n=5", "encoding=relational", "directed=true"] as {"n": 5, "encoding": "relational", "directed": True}."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or not key.isidentifier():
            raise InputError(f"Expected KEY=VALUE, such as encoding=relational; got {assignment!r}.")
        values[key] = _literal(text.strip())
    return values


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
    except ValueError, SyntaxError, TypeError, RecursionError:
        return text
