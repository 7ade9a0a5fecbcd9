"""Facts written by name, as CSV that a spreadsheet shows as text and the reader reads back."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from frgr_gym.facts import headers
from frgr_gym.facts.database import Fact, Facts
from frgr_gym.facts.folders import HIDDEN, stem_of
from frgr_gym.facts.rows import FORMULA
from frgr_gym.facts.spelling import check_relations
from frgr_gym.support.atomic import write_atomically
from frgr_gym.support.errors import InputError


def write_facts(path: str | Path, relations: Mapping[str, Iterable[Fact]]) -> None:
    """Write binary relations to one `.csv` file of triples, or any relations to a folder with a file for each."""
    path, facts = Path(path), Facts(relations)
    check_relations("the facts to write", facts)
    if path.suffix.lower() == ".csv":
        write_csv(path, headers.TRIPLE, facts.triples())
        return
    if others := [name for name in facts if stem_of(Path(f"{name}.csv")) != name or name.startswith(HIDDEN)]:
        raise InputError(f"The relation {others[0]!r} cannot name a file. Rename it, or give a .csv file.")
    for name in facts:
        write_csv(path / f"{name}.csv", headers.numbered(facts.arity(name) or 1), facts[name])


def write_csv(path: Path, header: list[str], rows: Iterable[Fact]) -> None:
    text = io.StringIO()
    csv.writer(text).writerow(header)
    # The quotes keep a name's semicolons inside its cell; the byte-order mark tells Excel that this is UTF-8.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_escape, rows))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.getvalue().encode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _escape(fact: Fact) -> list[str]:
    return [f"'{name}" if FORMULA.match(name) else name for name in fact]
