import pytest

from frgr_gym import InputError
from frgr_gym.facts import Facts, split_entities

FACTS = Facts({"uncle": [("cat", "bob"), ("ann", "bob"), ("ann", "bob")], "male": [("dan",)], "none": []})


def test_relations_become_arrays_of_entity_numbers():
    assert FACTS.entities == ["ann", "bob", "cat", "dan"]
    assert FACTS.array("uncle").tolist() == [[0, 1], [2, 1]]
    assert FACTS.without("uncle").array("male", FACTS.index).tolist() == [[3]]
    assert FACTS.array("none").shape == (0, 0)


def test_facts_join_and_subtract_like_sets():
    more = Facts({"male": [("bob",)], "aunt": [("eve", "bob")]})
    assert (FACTS | more)["male"] == [("bob",), ("dan",)]
    assert (FACTS | more) - more == {**FACTS, "aunt": []}


@pytest.mark.parametrize(
    ("name", "message"), [("Unkle", "Did you mean 'uncle'"), ("zzz", "among 'male'"), ("none", "has no facts")]
)
def test_a_wrong_target_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        FACTS.require(name)


def test_the_split_is_a_seeded_partition():
    train, held_out = split_entities(50, seed=0)
    assert len(held_out) == 10
    assert sorted([*train, *held_out]) == list(range(50))
    assert held_out.tolist() == split_entities(50, seed=0)[1].tolist() != split_entities(50, seed=1)[1].tolist()
    assert [len(part) for part in split_entities(2, seed=0)] == [1, 1]


@pytest.mark.parametrize(("count", "share"), [(1, 0.2), (10, 0), (10, 1), (10, float("nan"))])
def test_an_impossible_split_is_refused(count, share):
    with pytest.raises(InputError):
        split_entities(count, 0, share)
