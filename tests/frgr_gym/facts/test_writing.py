import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frgr_gym import InputError
from frgr_gym.facts import Facts, read_facts, write_facts

names = st.text("ab0é =+-@'\",;|\t#", min_size=1, max_size=5).map(str.strip).filter(bool)
names |= st.sampled_from(["head", "relation", "tail", "arg1", "arg2", "from", "to", "# a", "f(a,b).", "---", "sep=;"])


@settings(max_examples=100)
@given(st.dictionaries(names, st.lists(st.tuples(names, names), min_size=1, max_size=4), min_size=1, max_size=3))
def test_triples_round_trip(tmp_path_factory, relations):
    path = tmp_path_factory.getbasetemp() / "inferred.csv"
    write_facts(path, relations)
    assert read_facts(path) == Facts(relations)


@settings(max_examples=100)
@given(st.integers(1, 3).flatmap(lambda arity: st.lists(st.tuples(*[names] * arity), min_size=1, max_size=4)))
def test_any_arity_round_trips_through_a_folder(tmp_path_factory, facts):
    folder = tmp_path_factory.getbasetemp() / "inferred"
    write_facts(folder, {"train": facts, "none": []})
    assert read_facts(folder) == Facts({"train": facts, "none": []})
    assert read_facts(folder / "train.csv") == Facts({"train": facts})


def test_a_fact_that_equals_the_header_is_kept(tmp_path):
    write_facts(tmp_path / "a.csv", {"relation": [("head", "tail")]})
    assert read_facts(tmp_path / "a.csv") == {"relation": [("head", "tail")]}


def test_no_cell_is_a_formula(tmp_path):
    write_facts(tmp_path / "out.csv", {"@likes": [("=1+1", "-2")]})
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1] == ["'=1+1", "'@likes", "'-2"]


@pytest.mark.parametrize(
    ("name", "relations"),
    [
        ("a.csv", {"male": [("bob",)]}),
        ("a", {"../up": [("bob",)]}),
        ("a", {"b.expected": [("bob",)]}),
        ("a", {"b": [("two\nlines",)]}),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, name, relations):
    with pytest.raises(InputError):
        write_facts(tmp_path / name, relations)
    assert not list(tmp_path.iterdir())
