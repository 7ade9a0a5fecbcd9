import gzip
import sys

import numpy as np
import pandas as pd
import pytest

from frgr_gym import InputError
from frgr_gym.facts import Facts, files, read_facts, read_splits

TRIPLES = [("ann", "mother", "Zoë Lee"), ("Zoë Lee", "father", "007"), ("ann", "mother", "NA")]
FACTS = {"father": [("Zoë Lee", "007")], "mother": [("ann", "NA"), ("ann", "Zoë Lee")]}
FRAME = pd.DataFrame(TRIPLES, columns=["head", "relation", "tail"])
TURTLE = """@prefix : <http://example.org/> .
:ann :mother <Zo%C3%AB%20Lee>, :NA .
<Zo%C3%AB%20Lee> <http://example.org/terms#father> "007" .
"""
N_TRIPLES = "".join(
    " ".join(f"<http://example.org/{name.replace(' ', '%20')}>" for name in triple) + " .\r\n" for triple in TRIPLES
)
CONTENTS = {
    ".csv": FRAME.to_csv().encode(),
    ".parquet": FRAME.to_parquet(),
    ".nt": N_TRIPLES.encode("utf-8-sig"),
    ".ttl": TURTLE.encode(),
}


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_facts(path)


@pytest.mark.parametrize("suffix", CONTENTS)
def test_every_format_gives_the_same_facts(tmp_path, suffix):
    assert read(tmp_path / f"train{suffix}", CONTENTS[suffix]) == FACTS
    assert read(tmp_path / f"test{suffix}.gz", gzip.compress(CONTENTS[suffix])) == FACTS
    assert read_splits(tmp_path) == {"train": FACTS, "test": FACTS}


def test_a_folder_of_relations_in_several_formats(tmp_path):
    pd.DataFrame(FACTS["mother"], columns=["mum", "child"]).to_parquet(tmp_path / "mother.parquet")
    (tmp_path / "father.facts.gz").write_bytes(gzip.compress("Zoë Lee\t007\n".encode()))
    assert read_facts(tmp_path) == FACTS


@pytest.mark.parametrize(
    "value",
    [
        FRAME,
        FRAME[::-1].astype("category"),
        FRAME.set_index("head"),
        FRAME.reindex(range(5)),
        FRAME[["tail", "head", "relation"]].assign(notes=None),
        pd.DataFrame(TRIPLES),
        {"father": [["Zoe\u0308\xa0Lee ", "007"]], "mother": np.array(FACTS["mother"])},
        {name: rows[["head", "tail"]] for name, rows in FRAME.groupby("relation")},
        Facts(FACTS).to_frame(),
    ],
)
def test_python_values_give_the_same_facts(value):
    assert read_facts(value) == Facts(value) == FACTS


def test_numbers_and_single_values_become_names():
    facts = Facts({"next": pd.DataFrame({"a": [1, 2], "b": [2.0, 2.5]}), "male": ["bob"], "odd": pd.Series([1])})
    assert facts == {"next": [("1", "2"), ("2", "2.5")], "male": [("bob",)], "odd": [("1",)]}
    assert facts.to_frame("male").to_dict("list") == {"arg1": ["bob"]}


def test_a_mapping_may_hold_splits():
    assert read_splits({"dev": FACTS, "train": FRAME}) == {"train": FACTS, "valid": FACTS}
    assert read_splits({"train": ["t1"]}) == {"facts": {"train": [("t1",)]}}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (FRAME.set_axis(["ann", "mother", "bob"], axis=1), "should have the columns head, relation and tail"),
        (FRAME.assign(weight=1), "also a column 'weight'"),
        (FRAME.replace("NA", np.nan), "row 3: nan is not a name"),
        (pd.DataFrame(TRIPLES)[[0, 2, 1]].set_axis(range(3), axis=1), "relations in column 3"),
        ({"family": FRAME}, "holds triples"),
        ({"mother": [("a", "b"), ("c",)]}, "tuples of one length"),
        ({"mother": [("a", None)]}, "None is not a name"),
        ({"mother": [("a", ["b", "c"])]}, "is not a name"),
        ({"mother": {"ann": "bob"}}, "list of tuples"),
        ({"male": "bob"}, "list of tuples"),
        (TRIPLES, "Expected a DataFrame"),
        (FRAME[:0], "no facts in the DataFrame"),
    ],
)
def test_a_doubtful_value_gets_a_message(value, message):
    with pytest.raises(InputError, match=message):
        read_facts(value)


def test_rdf_terms_that_differ_keep_different_names(tmp_path):
    text = '<a/Paris> <in> <a/Texas>, <b/Texas>; <label> "Paris"@en, "two\\nlines", ""; <has> [], [] .'
    facts = read(tmp_path / "towns.ttl", text)
    assert facts["in"] == [("Paris", "<file:///a/Texas>"), ("Paris", "<file:///b/Texas>")]
    assert [label for _, label in facts["label"]] == ['""', '"Paris"@en', '"two\\nlines"']
    assert len(facts["has"]) == 2
    assert facts == read_facts(tmp_path / "towns.ttl")


def test_rdf_imports_are_facts_and_are_not_followed(tmp_path):
    (tmp_path / "other.ttl").write_text("<a> <secret> <b> .")
    text = f"<ours> <http://www.w3.org/2002/07/owl#imports> <{(tmp_path / 'other.ttl').as_uri()}> ."
    assert read(tmp_path / "ours.ttl", text) == {"imports": [("ours", "other.ttl")]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", CONTENTS[".csv"], "not a whole gzip file"),
        ("a.csv.gz", gzip.compress(CONTENTS[".csv"])[:-9], "not a whole gzip file"),
        ("a.csv.gz", gzip.compress(b"a,b,c\n" * 10**4), "larger than the limit"),
        ("a.parquet", CONTENTS[".parquet"][:-9], "cannot be read as Parquet"),
        ("a.nt", N_TRIPLES + "<a> <b>", "not valid N-Triples.* line 4"),
        ("a.ttl", ":a :b :c .", "not valid Turtle"),
    ],
    ids=range(6),
)
def test_a_damaged_file_gets_a_message(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(files, "MAX_BYTES", 10**4)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)


@pytest.mark.parametrize(
    ("suffix", "module", "extra"), [(".nt", "pyoxigraph", "rdf"), (".parquet", "pyarrow", "parquet")]
)
def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch, suffix, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install '.\[{extra}\]'"):
        read(tmp_path / f"a{suffix}", CONTENTS[suffix])
