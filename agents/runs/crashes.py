"""Finding the line of the user's own code that an exception came from."""

import sysconfig
import traceback
from pathlib import Path

from frgr_gym import InputError, Task

NOT_THE_USERS = [
    *(Path(__file__).parents[2] / package for package in ("agents", "curricula", "frgr_gym")),
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
]


def in_users_code(error: BaseException) -> str | None:
    """A sentence with the file, line and method, if the error passed through the user's code after our call of it."""
    if isinstance(error, InputError):
        return None
    if isinstance(error, SyntaxError) and _is_users(error.filename or ""):
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    frames = list(traceback.walk_tb(error.__traceback__))[2:]  # past the frame that caught it, and the job's own
    for frame, line in reversed(frames):
        code, package = frame.f_code, frame.f_globals.get("__name__", "").partition(".")[0]
        installed_task = isinstance(frame.f_locals.get("self"), Task) and package != "frgr_gym"
        if installed_task or _is_users(code.co_filename):
            return f"{code.co_filename}, line {line}, in {code.co_qualname}: {type(error).__name__}: {error}"
    return None


def _is_users(file: str) -> bool:
    path = Path(file).resolve()
    in_a_library = "site-packages" in path.parts or any(path.is_relative_to(root.resolve()) for root in NOT_THE_USERS)
    return path.is_file() and not in_a_library
