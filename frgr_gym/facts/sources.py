"""Whatever a learner takes as its facts: a file, a folder, a DataFrame or a mapping."""

import operator
import os
from collections.abc import Collection, Mapping
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frgr_gym.facts.database import Facts
from frgr_gym.facts.files import format_of
from frgr_gym.facts.folders import SPLITS, find_splits, read_relations, split_of, stem_of
from frgr_gym.facts.parquet import PARQUET, read_parquet
from frgr_gym.facts.rdf import RDF_SUFFIXES, read_rdf
from frgr_gym.facts.spelling import check_spelling
from frgr_gym.facts.tables import holds_one_relation, read_tuples
from frgr_gym.facts.triples import read_triples
from frgr_gym.facts.values import Fact, as_triples, by_relation, is_frame
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import listed

if TYPE_CHECKING:
    from pandas import DataFrame

type Source = str | Path | DataFrame | Mapping[str, Any]


def read_facts(source: Source) -> Facts:
    """All the facts of a source, with its splits merged."""
    return _read(source)[1]


def read_splits(source: Source) -> dict[str, Facts]:
    """The facts by split, in the order of `SPLITS`. Data that has no splits is all under "facts"."""
    return _read(source)[0]


def read_target(
    source: Source, target: str | None, max_arity: int, without: Collection[str] = ()
) -> tuple[Facts, str, list[Fact]]:
    """For learning one relation from the others: those others, and the target's name and facts."""
    facts = read_facts(source)
    if target is None:
        raise InputError(f"Name the relation to learn with --target: {listed(facts)}.")
    given, inputs = facts.require(target), facts.without(target, *without)
    if not inputs.size:
        raise InputError(f"{target!r} is learnt from the other relations, and there are none. Add some.")
    for name in (target, *inputs):
        if (arity := facts.arity(name)) > max_arity:
            raise InputError(f"{name!r} has {arity} columns, and the limit is {max_arity}. Split it, or leave it out.")
    return inputs, target, given


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def name_of(source: Source) -> str:
    """A short name, for a run folder."""
    return stem_of(Path(str(source)).resolve()) if is_path(source) else "facts"


def describe(source: Source) -> str:
    """For a message, and for a run's saved options."""
    return str(Path(str(source))) if is_path(source) else f"the {'DataFrame' if is_frame(source) else 'mapping'} given"


def _read(source: Source) -> tuple[dict[str, Facts], Facts]:
    splits = _read_path(Path(source)) if isinstance(source, str | os.PathLike) else _read_value(source)
    merged = reduce(operator.or_, splits.values())
    if not merged.size:
        raise InputError(
            f"There are no facts in {describe(source)}. Give head, relation, tail rows; a folder of such files named "
            "facts, train, valid and test; or a folder with a .facts, .csv, .tsv or .parquet file for each relation."
        )
    check_spelling(describe(source), merged)
    return splits, merged


def _read_value(value: Any) -> dict[str, Facts]:
    """A mapping holds splits if its keys name them and its values hold several relations each."""
    if isinstance(value, Mapping) and value and all(_is_split(*item) for item in value.items()):
        splits = {split_of(name): Facts(part) for name, part in value.items()}
        if len(splits) < len(value):
            raise InputError(f"Two of the keys {list(value)} name the same split. Merge them, or remove one.")
        return {name: splits[name] for name in SPLITS if name in splits}
    return {"facts": Facts(value)}


def _is_split(name: object, part: Any) -> bool:
    return bool(split_of(str(name))) and (isinstance(part, Mapping) or (is_frame(part) and part.shape[1] > 2))


def _read_path(path: Path) -> dict[str, Facts]:
    if not path.is_dir():
        if holds_one_relation(path):
            return {"facts": Facts.of_names({stem_of(path): read_tuples(path)})}
        files = {"facts": path}
    elif not (files := find_splits(path)):
        return {"facts": Facts.of_names(read_relations(path))}
    rdf = [file for file in files.values() if format_of(file) in RDF_SUFFIXES]
    triples = {file: as_triples(file, read_parquet(file)) for file in files.values() if format_of(file) == PARQUET}
    triples |= zip(rdf, read_rdf(rdf), strict=True)
    text = [file for file in files.values() if file not in triples]
    triples |= zip(text, read_triples(text), strict=True)
    return {name: Facts.of_names(by_relation(triples[file])) for name, file in files.items()}
