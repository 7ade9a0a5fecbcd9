"""What a learner returns: the content of summary.json, with its results as DataFrames."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frgr_gym import InputError
from frgr_gym.facts import Facts, read_tuples
from frgr_gym.facts.tables import holds_one_relation
from frgr_gym.facts.triples import read_triples
from frgr_gym.facts.values import by_relation
from frgr_gym.support.wording import suggest

if TYPE_CHECKING:
    from pandas import DataFrame

FACT_FILES = ("inferred", "new", "held_out")


class Summary(dict[str, Any]):
    def __init__(self, values: Mapping[str, Any], folder: Path) -> None:
        super().__init__(values)
        self.folder = folder.resolve()

    def __or__(self, other: Any) -> Summary:  # type: ignore[override]
        return Summary({**self, **other}, self.folder)

    def to_frame(self, name: str) -> DataFrame:
        """The facts in the run's file `<name>.csv`, or else the summary's list or scores of that name."""
        import pandas as pd

        files = {stem: file for stem in FACT_FILES if (file := self.folder / f"{stem}.csv").is_file()}
        if name in files:
            if holds_one_relation(files[name]):
                return Facts.of_names({name: read_tuples(files[name])}).to_frame(name)
            return Facts.of_names(by_relation(*read_triples([files[name]]))).to_frame()
        tables = {key: value for key, value in self.items() if isinstance(value, list | dict)}
        if name not in tables:
            raise InputError(f"This run has no table {name!r}. {suggest(name, [*files, *tables], repr)}")
        if isinstance(rows := tables[name], list):
            return pd.DataFrame(rows if rows and isinstance(rows[0], dict) else {name: rows})
        if all(isinstance(row, dict) for row in rows.values()):
            return pd.DataFrame.from_dict(rows, orient="index")
        return pd.DataFrame([rows])
