"""What a path holds: a file of triples, a folder of splits, or a folder with a file for each relation."""

import operator
import re
from collections.abc import Callable, Collection
from functools import reduce
from pathlib import Path

from frgr_gym.facts.database import Fact, Facts
from frgr_gym.facts.spelling import check_spelling
from frgr_gym.facts.tables import SOUFFLE_SUFFIXES, read_tables, read_triples
from frgr_gym.support.errors import InputError

SPLITS = ("facts", "train", "valid", "test")
TRIPLE_SUFFIXES = (".txt", ".tsv", ".csv")
RELATION_SUFFIXES = (*SOUFFLE_SUFFIXES, ".csv", ".tsv")
_SPLIT_ALIASES = {"dev": "valid", "val": "valid", "validation": "valid"}
# What published data sets keep beside their facts.
_NOT_FACTS = re.compile(r"readme|licen[cs]e|notes|all|entities|relations|(entity|relation)2\w+", re.IGNORECASE)


def read_facts(path: str | Path) -> Facts:
    """All the facts at a path, with a folder's splits merged."""
    return _read(Path(path))[1]


def read_splits(path: str | Path) -> dict[str, Facts]:
    """The facts at a path by split, in the order of `SPLITS`. Data that has no splits is all under "facts"."""
    return _read(Path(path))[0]


def _read(path: Path) -> tuple[dict[str, Facts], Facts]:
    if path.is_dir():
        splits = _read_folder(path)
    elif path.suffix.lower() in SOUFFLE_SUFFIXES:
        splits = {"facts": Facts({path.stem: read_tables([path])[0]})}
    else:
        splits = {"facts": read_triples([path])[0]}
    merged = reduce(operator.or_, splits.values())
    if not merged.size:
        raise InputError(
            f"{path} holds no facts. Give a file of head, relation, tail rows; a folder of such files named facts, "
            "train, valid and test; or a folder with a .facts, .csv or .tsv file for each relation."
        )
    check_spelling(path, merged)
    return splits, merged


def read_relations(folder: str | Path, suffixes: Collection[str] = RELATION_SUFFIXES) -> dict[str, list[Fact]]:
    """The tuples of each `<Relation><suffix>` file in a folder. An empty file is a relation with no tuples."""
    files = _by_name(_files(Path(folder), suffixes), lambda file: _parts(file)[0])
    return dict(zip(files, read_tables(list(files.values())), strict=True))


def _read_folder(folder: Path) -> dict[str, Facts]:
    files = _files(folder, {*TRIPLE_SUFFIXES, *RELATION_SUFFIXES})
    splits = _by_name(
        [file for file in files if _split(file) in SPLITS and file.suffix.lower() in TRIPLE_SUFFIXES], _split
    )
    if "facts" in splits or "train" in splits:
        _refuse_unread([file for file in files if file not in splits.values()], f"one of {', '.join(SPLITS)}")
        names = [name for name in SPLITS if name in splits]
        return dict(zip(names, read_triples([splits[name] for name in names]), strict=True))
    _refuse_unread([file for file in files if file.suffix.lower() == ".txt"], "<Relation>.facts, .csv or .tsv")
    return {"facts": Facts(read_relations(folder))}


def _split(file: Path) -> str:
    return _SPLIT_ALIASES.get(file.stem.lower(), file.stem.lower())


def _parts(file: Path) -> tuple[str, str]:
    """Its relation and its suffix. A spreadsheet saves `path.expected` as `path.expected.csv`."""
    inner = Path(file.stem)
    named = inner if file.suffix.lower() in (".csv", ".tsv") and inner.suffix.lower() == ".expected" else file
    return named.stem, named.suffix.lower()


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    try:
        files = [file for file in folder.iterdir() if _parts(file)[1] in suffixes]
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    # Editors and spreadsheets leave hidden and lock files beside the real ones.
    return sorted((file for file in files if not file.name.startswith((".", "~$"))), key=str)


def _by_name(files: list[Path], name: Callable[[Path], str]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for file in files:
        if (other := named.setdefault(name(file), file)) is not file:
            raise InputError(f"Both {other} and {file} hold {name(file)!r}. Merge them, or remove one.")
    return named


def _refuse_unread(files: list[Path], expected: str) -> None:
    for file in files:
        if not _NOT_FACTS.fullmatch(file.stem):
            raise InputError(
                f"{file} would be left unread: a file in this folder should be named {expected}. "
                "Rename it, move it away, or give its own path."
            )
