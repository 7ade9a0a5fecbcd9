"""A dataclass of options and a function, as a command."""

import io
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import tyro

from agents.runs.crashes import in_users_code
from frgr_gym import InputError

Summary = dict[str, Any]

DONE, FELL_SHORT, BAD_INPUT, CRASHED, INTERRUPTED = 0, 1, 2, 3, 130


def did_not_learn(summary: Summary) -> bool:
    return not summary.get("graduated", True) or summary.get("passed_test") is False


def main[Config](
    config_type: type[Config],
    job: Callable[[Config], Summary],
    fell_short: Callable[[Summary], bool] = did_not_learn,
    args: Sequence[str] | None = None,
) -> NoReturn:
    """Parse the command line (or `args`), do the job and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot encode must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    config = None
    try:
        config = tyro.cli(config_type, args=args, prog=f"frgr {Path(sys.argv[0]).stem}")
        status = FELL_SHORT if fell_short(job(config)) else DONE
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        if isinstance(error, SystemExit) and config is None:  # after --help, or tyro's own message
            raise
        status, message = _explain(error)
        # A run folder that the error passed through has left a note on how to resume.
        print(message, *getattr(error, "__notes__", ()), file=sys.stderr)
    sys.exit(status)


def _explain(error: BaseException) -> tuple[int, str]:
    """The exit status and the message. Python's own status for a crash is 1, which would read as "fell short"."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED, "Interrupted."
    if isinstance(error, InputError):
        return BAD_INPUT, f"error: {error}"
    by_torch = isinstance(error, RuntimeError) and re.search("can't allocate memory|out of memory", str(error))
    if isinstance(error, MemoryError) or by_torch:
        return BAD_INPUT, f"error: Out of memory; try a smaller size or batch. {error}".rstrip()
    if place := in_users_code(error):
        return BAD_INPUT, f"error: Your code failed at {place}"
    if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):  # Rich exits with 1
        error = error.__context__
    if isinstance(error, OSError):
        return BAD_INPUT, f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}."
    return CRASHED, f"{''.join(traceback.format_exception(error))}error: The command crashed."
