"""The files of a folder: one for each split, or one for each relation."""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from frgr_gym.facts.files import SOUFFLE_SUFFIXES, unzipped
from frgr_gym.facts.parquet import PARQUET
from frgr_gym.facts.rdf import RDF_SUFFIXES
from frgr_gym.facts.tables import holds_one_relation, read_tables
from frgr_gym.facts.values import Fact
from frgr_gym.support.errors import InputError

SPLITS = ("facts", "train", "valid", "test")
TRIPLE_SUFFIXES = (".txt", ".tsv", ".csv", PARQUET, *RDF_SUFFIXES)
RELATION_SUFFIXES = (*SOUFFLE_SUFFIXES, ".csv", ".tsv", PARQUET)
HIDDEN = (".", "~$")  # editors and spreadsheets leave such files beside the real ones
_SPREADSHEETS = (".xlsx", ".xls", ".ods")
_SPLIT_ALIASES = {"dev": "valid", "val": "valid", "validation": "valid"}
# What published data sets keep beside their facts.
_NOT_FACTS = re.compile(r"readme|licen[cs]e|notes|all|entities|relations|(entity|relation)2\w+", re.IGNORECASE)


def read_relations(
    folder: str | Path,
    suffixes: Collection[str] = RELATION_SUFFIXES,
    arities: Mapping[str, int] = {},
    skip: Collection[Path] = (),
) -> dict[str, list[Fact]]:
    """The tuples of each `<Relation><suffix>` file in a folder. An empty file is a relation with no tuples.

    `arities` has the numbers of columns of any relations that were declared. Files in `skip` are left unread.
    """
    files = _by_name([file for file in _files(Path(folder), suffixes) if file not in skip], stem_of)
    beside = [file for file in _files(Path(folder), RELATION_SUFFIXES) if file not in files.values()]
    declared = {files[name]: arity for name, arity in arities.items() if name in files}
    return dict(zip(files, read_tables(list(files.values()), beside, declared), strict=True))


def find_splits(folder: Path) -> dict[str, Path]:
    """The file of each split, in the order of `SPLITS`; none if the folder has a file for each relation."""
    files = _files(folder, {*TRIPLE_SUFFIXES, *RELATION_SUFFIXES})
    stems = set(map(stem_of, files))
    _refuse_unread([file for file in _files(folder, _SPREADSHEETS) if file.stem not in stems], "*.csv ('CSV UTF-8')")
    named = [file for file in files if split_of(stem_of(file)) and _parts(file)[1] in TRIPLE_SUFFIXES]
    splits = _by_name(named, lambda file: split_of(stem_of(file)))
    if any(not holds_one_relation(splits[name]) for name in ("facts", "train") if name in splits):
        _refuse_unread([file for file in files if file not in named], f"one of {', '.join(SPLITS)}")
        return {name: splits[name] for name in SPLITS if name in splits}
    others = [file for file in files if _parts(file)[1] not in RELATION_SUFFIXES]
    _refuse_unread(others, "<Relation>.facts, .csv, .tsv or .parquet")
    return {}


def split_of(name: str) -> str:
    """The split that a name stands for; empty if none."""
    split = _SPLIT_ALIASES.get(name.lower(), name.lower())
    return split if split in SPLITS else ""


def stem_of(file: Path) -> str:
    """The relation or the split that a file is named for."""
    return _parts(file)[0]


def _parts(file: Path) -> tuple[str, str]:
    """Its stem and its suffix. A spreadsheet saves `path.expected` as `path.expected.csv`, and so `edge.facts`."""
    file = unzipped(file)
    inner = Path(file.stem)
    named = inner if file.suffix.lower() in RELATION_SUFFIXES and inner.suffix.lower() in SOUFFLE_SUFFIXES else file
    return named.stem, named.suffix.lower()


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    try:
        files = [file for file in folder.iterdir() if _parts(file)[1] in suffixes]
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    return sorted((file for file in files if not file.name.startswith(HIDDEN)), key=str)


def _by_name(files: list[Path], name: Callable[[Path], str]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for file in files:
        if (other := named.setdefault(name(file), file)) is not file:
            raise InputError(f"Both {other} and {file} hold {name(file)!r}. Merge them, or remove one.")
    return named


def _refuse_unread(files: list[Path], expected: str) -> None:
    for file in files:
        if not _NOT_FACTS.fullmatch(stem_of(file)):
            raise InputError(
                f"{file} would be left unread: a file in this folder should be named {expected}. "
                "Save it so, move it away, or give its own path."
            )
