"""Finds problem files."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from frgr_gym.pddl.syntax import File
from frgr_gym.support.checks import show
from frgr_gym.support.errors import InputError

_HEAD = 1 << 16  # how much of a file is searched for the words that make it a domain
_DOMAIN = re.compile(rb"\(\s*define\s*\(\s*domain\b", re.IGNORECASE)


def problem_files(problems: File | Iterable[File]) -> list[Path]:
    """The files that a file, a folder or a list of either stands for.

    A list keeps its order. A folder gives the .pddl files in it and below it, in natural order (p2 before p10),
    without domain files and hidden ones.
    """
    given = list(problems) if isinstance(problems, Iterable) and not isinstance(problems, str) else [problems]
    if not given or not all(isinstance(each, str | PathLike) for each in given):
        raise InputError(f"The problems must be a file, a folder or a list of them, but they are {show(problems)}.")
    files = []
    for path in map(Path, given):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Give a PDDL problem file, or a folder of them.")
        found = _in_folder(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no problem file whose name ends in .pddl. Give a folder that does.")
        files += found
    return files


def _in_folder(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*.[pP][dD][dD][lL]")
        if file.is_file()
        and not any(part[0] == "." for part in file.relative_to(folder).parts)
        and not _is_domain(file)
    ]
    return sorted(files, key=_natural)


def _is_domain(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_DOMAIN.search(re.sub(rb";[^\r\n]*", b"", stream.read(_HEAD))))


def _natural(file: Path) -> tuple[list[int | str], Path]:
    pieces = re.split(r"([0-9]+)", file.with_suffix("").as_posix().lower())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], file
