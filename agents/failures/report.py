"""Reflection as `evaluate` gives it: in words, as JSON, and as a file to replay."""

import functools
import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from agents.evaluation.scoring import Failures
from agents.failures.conditions import Condition
from agents.failures.reflection import ENOUGH, MAX_INSTANCES, Reflection, reflect
from agents.policy import Policy
from agents.runs.display import Display
from agents.runs.files import to_json
from agents.training.recipes import task_to_test
from frgr_gym.support.atomic import write_atomically
from frgr_gym.support.wording import counted

FOLDER = Path("runs", "failures")


class Request(Protocol):
    """The options of `evaluate` that reflection and a replay depend on."""

    run: str
    seed: int
    reflect_seconds: float
    env: str | None

    @property
    def env_arg(self) -> Sequence[str]: ...


def report(
    display: Display, request: Request, policy: Policy, env: str, arguments: Mapping[str, Any], failures: Failures
) -> dict[str, Any]:
    """Reflect at the smallest size that had failures, since its episodes cost least."""
    resized = functools.partial(task_to_test, env, arguments)
    task = resized(min(failures))
    found = reflect(policy, task, request.seed, request.reflect_seconds, resized, failures[task.n])
    display.note("\n".join(_words(found, task.n)))
    conditions = [{"condition": condition.words(), **_rates(condition)} for condition in found.conditions]
    summary = {"n": task.n, "instances": found.instances, "failures": found.failures, "conditions": conditions}
    if found.instance is None:
        return summary | {"smallest": None}
    file = _save(display, request, task.name, found)
    return summary | {"smallest": {"n": found.n, "instance": found.instance, "file": file}}


def _rates(condition: Condition) -> dict[str, float]:
    _, failures_with, successes_with, failures_without, successes_without = condition
    return {
        "share_of_failures": failures_with / (failures_with + failures_without),
        "share_of_successes": successes_with / (successes_with + successes_without),
        "failure_rate_with": failures_with / (failures_with + successes_with),
        "failure_rate_without": failures_without / (failures_without + successes_without),
    }


def _words(found: Reflection, n: int) -> Iterator[str]:
    yield f"Of {counted(found.instances, 'more instance')} at n = {n}, {found.failures:,} failed."
    for place, condition in enumerate(found.conditions):
        yield f"{'Among the rest, it' if place else 'It'} fails more often when {condition.words()}:"
        yield (
            "  {failure_rate_with:.1%} of those fail, against {failure_rate_without:.1%} of the others. "
            "It holds in {share_of_failures:.0%} of the failures and {share_of_successes:.0%} of the successes."
        ).format_map(_rates(condition))
    if not found.conditions:
        yield "No condition was found that sets the failures apart."
        if found.instances < MAX_INSTANCES and found.failures < ENOUGH:
            yield "The time ran out. Raise --reflect-seconds to try more instances."


def _save(display: Display, request: Request, name: str, found: Reflection) -> str | None:
    """The file is named after its content, so it never replaces another instance."""
    text = to_json(found.instance) + "\n"
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    file = FOLDER / (re.sub(r"[^\w-]", "_", name) + f"-{found.n}-{digest}.json")
    try:
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_atomically(file, text)
    except OSError as error:
        display.note(f"A failing instance could not be saved in {FOLDER}: {error.strerror}. Run from another folder.")
        return None
    options = ["--instance", str(file), "--n", str(found.n)]
    options += ["--seed", str(request.seed)] if request.seed else []
    options += ["--env", request.env] if request.env else []
    options += [word for assignment in request.env_arg for word in ("--env-arg", assignment)]
    command = shlex.join(["frgr", "evaluate", str(request.run), *options])
    display.note(f"The smallest failing instance found has n = {found.n}. To replay it:\n  {command}")
    return str(file)
