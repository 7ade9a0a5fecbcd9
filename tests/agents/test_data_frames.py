"""The learners take facts from Python, and give their results as DataFrames."""

import gzip
import json
from pathlib import Path

import pytest

from agents import difflog, evaluate, neural_lp, supervised
from frgr_gym import InputError
from frgr_gym.facts import Facts, write_facts

LINE = {"parent": [(k, k + 1) for k in range(30)], "grandparent": [(k, k + 2) for k in range(29)]}


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_facts("line.csv", LINE)
    return ["line.csv", Facts(LINE).to_frame().sample(frac=1, random_state=0), LINE]


def test_a_machine_learns_the_same_from_a_file_a_frame_and_a_mapping(sources):
    options = {"target": "grandparent", "quiet": True, "max_epochs": 1, "tune": {"epoch": 60}}
    runs = [supervised.train(supervised.Config(facts=source, **options)) for source in sources]
    assert len({(run.folder / "metrics.jsonl").read_text().partition('"seconds"')[0] for run in runs}) == 1
    assert runs[1].to_frame("inferred").equals(Facts({"grandparent": LINE["grandparent"]}).to_frame())
    assert runs[1].to_frame("held_out").shape == (6, 1)
    assert runs[1].to_frame("test")["f1"].item() == 1
    assert json.loads((runs[1].folder / "run.json").read_text())["config"]["facts"] == "the DataFrame given"

    theirs = Facts({"parent": [("di", "ed"), ("ed", "NA")]}).to_frame()
    found = evaluate.evaluate(evaluate.Config(str(runs[2].folder), facts=theirs, quiet=True))
    assert found.to_frame("new").to_numpy().tolist() == [["di", "grandparent", "NA"]]
    with pytest.raises(InputError, match="Did you mean 'inferred'"):
        found.to_frame("infered")


def test_neural_lp_learns_the_same_from_each(sources):
    options = {"target": "grandparent", "quiet": True, "updates": 30, "query": "grandparent:3"}
    runs = [neural_lp.train(neural_lp.Config(facts=source, **options)) for source in sources]
    assert all(run.to_frame("rules").equals(runs[0].to_frame("rules")) for run in runs)
    assert "5" in runs[1].to_frame("answers")["fact"][0]


def test_difflog_learns_the_same_from_each_and_from_every_format(sources):
    Path("line.csv.gz").write_bytes(gzip.compress(Path("line.csv").read_bytes()))
    sources[1].to_parquet("line.parquet", index=False)
    for name in ("line.nt", "line.ttl"):
        Path(name).write_text("".join("<x:/{}> <x:/{}> <x:/{}> .\n".format(*row) for row in Facts(LINE).triples()))
    sources += ["line.csv.gz", "line.parquet", "line.nt", "line.ttl"]
    runs = [difflog.train(difflog.Config(facts=source, target="grandparent", quiet=True)) for source in sources]
    assert all(run["graduated"] and run.to_frame("rules").equals(runs[0].to_frame("rules")) for run in runs)
    assert runs[0].to_frame("rules").shape == (1, 1)
    with pytest.raises(InputError, match="Name the relation to learn"):
        difflog.train(difflog.Config(facts=LINE))
