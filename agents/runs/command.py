"""A dataclass of options and a function, as a command."""

import io
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import tyro

from frgr_gym import InputError

Config = TypeVar("Config")
Summary = dict[str, Any]

DONE, FELL_SHORT, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def did_not_graduate(summary: Summary) -> bool:
    return not summary.get("graduated", True)


def main(
    config_type: type[Config],
    job: Callable[[Config], Summary],
    fell_short: Callable[[Summary], bool] = did_not_graduate,
    args: Sequence[str] | None = None,
) -> NoReturn:
    """Parse the command line (or `args`), do the job and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot encode must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        summary = job(tyro.cli(config_type, args=args, prog=f"frgr {Path(sys.argv[0]).stem}"))
    except InputError as error:
        _stop(BAD_INPUT, f"error: {error}", error)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _stop(BAD_INPUT, f"error: {where}{error.strerror or error}.", error)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search("can't allocate memory|out of memory", str(error)):
            raise  # torch has no MemoryError, only these words
        _stop(BAD_INPUT, f"error: Out of memory; try a smaller size or batch. {error}".rstrip(), error)
    except KeyboardInterrupt as error:
        _stop(INTERRUPTED, "Interrupted.", error)
    sys.exit(FELL_SHORT if fell_short(summary) else DONE)


def _stop(status: int, message: str, error: BaseException) -> NoReturn:
    # A run folder that the error passed through has left a note on how to resume.
    print(message, *getattr(error, "__notes__", ()), file=sys.stderr)
    sys.exit(status)
