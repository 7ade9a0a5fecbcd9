import numpy as np
import pytest

from agents.failures.conditions import Bound, find_conditions
from agents.failures.measures import measure
from frgr_gym import make_task


def noise(rng, instances=600):
    return {f"m{k}": rng.integers(10, size=instances) for k in range(40)}


def test_two_causes_are_told_apart_and_one_needs_two_bounds():
    rng = np.random.default_rng(0)
    measures = noise(rng, 2000) | {"Raining": rng.random(2000) < 0.1}
    failed = (measures["m3"] >= 5) & (measures["m7"] <= 4) | measures["Raining"]
    first, second = find_conditions(measures, failed)
    assert first.words() == "m3 is at least 5, and m7 is at most 4" and second.words() == "Raining is true"
    assert first.successes_with == second.successes_with == second.failures_without == 0
    assert first.failures_with + first.failures_without == failed[1::2].sum()


@pytest.mark.parametrize("rate", [0, 0.02, 0.3, 0.9, 1])
def test_random_failures_have_no_condition(rate):
    rng = np.random.default_rng(1)
    assert not any(find_conditions(noise(rng), rng.random(600) < rate) for _ in range(4))


def test_a_condition_that_holds_only_where_it_was_found_is_not_reported():
    measures = noise(np.random.default_rng(2))
    assert find_conditions(measures, measures["m0"] >= 7)
    assert not find_conditions(measures, np.where(np.arange(600) % 2, measures["m1"], measures["m0"]) >= 7)


def test_measures_are_right_on_a_small_graph():
    task = make_task("Path", n=6)
    state = task.from_instance({"edges": [[0, 1], [1, 2], [2, 3], [1, 4]], "start": 1, "goal": 3})
    expected = {
        "the number of HasEdge atoms": 8,
        "the distance from IsStart to IsEnd along HasEdge": 2,
        "the longest distance along HasEdge": 3,
        "the largest number of y that one x has with HasEdge(x, y)": 3,
        "the number of (x, y) with IsEnd(x) and HasEdge(x, y)": 1,
        "the number of x with HasEdge(x, _)": 5,
        "the number of x with IsStart(x) and IsEnd(x)": 0,
        "the number of (x, y) with HasEdge(x, y) and HasEdge(y, x)": 8,
        "the number of legal actions": 3,
    }
    assert expected.items() <= {name: values.item() for name, values in measure(task, state).items()}.items()
    state["route"][0, 1] = 5
    far = Bound("the distance from IsStart to IsEnd along HasEdge", True, np.inf)
    assert far.holds(measure(task, state)) and far.words().endswith("is infinite")
