"""The comment by which a program's file names its task, so that it can be played with no other file."""

import json
import re
from collections.abc import Mapping
from typing import Any

from agents.programs.vocabulary import Vocabulary
from frgr_gym import InputError, Signature

TASK_LINE = re.compile(r"^[ \t]*//[ \t]*task:(.*)", re.MULTILINE)


def format_task(vocabulary: Vocabulary, origin: Mapping[str, Any]) -> str:
    task = {**origin, "one_step": vocabulary.one_step, "signature": vocabulary.signature.to_json()}
    return f"// task: {json.dumps(task)}"


def read_task(text: str, source: str) -> tuple[Vocabulary, dict[str, Any]]:
    """The vocabulary of a program's task, and the policy's `origin`."""
    if not (line := TASK_LINE.search(text)):
        raise InputError(
            f"{source} has no line '// task: …' to name its task. Start from a file that `frgr extract` wrote."
        )
    try:
        origin = json.loads(line[1])
        signature, one_step = Signature.from_json(origin.pop("signature")), bool(origin.pop("one_step"))
        origin["arguments"] = dict(origin.get("arguments", {}))
        if not (1 <= signature.worlds <= 1000 and signature.predicates and signature.schemas):
            raise ValueError
        return Vocabulary(signature, one_step, "domain" in origin), origin
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        number = text.count("\n", 0, line.start()) + 1
        raise InputError(f"{source}:{number}: this line is damaged; put back what `frgr extract` wrote") from None
