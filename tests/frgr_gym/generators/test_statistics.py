"""Our generators against the means of those published with Neural Logic Machines."""

import numpy as np
import pytest

from frgr_gym import make_task


def sample(name, n, count, **arguments):
    task = make_task(name, n=n, **arguments)
    return task, task.generate(np.random.default_rng(0), count)


def assert_mean(values, expected):
    assert values.mean() == pytest.approx(expected, rel=0.03, abs=4 * values.std() / np.sqrt(len(values)))


@pytest.mark.parametrize(
    ("name", "at_20", "at_100"),
    [
        ("HasFather", 12.38, 87.4),
        ("HasSister", 8.99, 69.3),
        ("IsGrandparent", 14.16, 225.7),
        ("IsUncle", 11.01, 348.5),
        ("IsMGUncle", 1.21, 159.8),
    ],
)
def test_true_atoms_in_families(name, at_20, at_100):
    for n, count, expected in ((20, 5000, at_20), (100, 400, at_100)):
        task, state = sample(name, n, count)
        assert_mean(task.target(state).sum(axis=1), expected)


def test_few_small_families_have_a_maternal_great_uncle():
    task, state = sample("IsMGUncle", 20, 10000)
    assert_mean(task.target(state).any(axis=1), 0.295)


@pytest.mark.parametrize(
    ("name", "n", "degree", "share"),
    [
        ("4-Connectivity", 10, 2.43, 0.68),
        ("4-Connectivity", 20, 5.18, 0.82),
        ("6-Connectivity", 10, 1.73, 0.49),
        ("6-Connectivity", 20, 3.11, 0.70),
    ],
)
def test_graphs(name, n, degree, share):
    task, state = sample(name, n, 5000)
    assert_mean(state["binary"].sum(axis=(1, 2, 3)) / n, degree)
    assert_mean(task.target(state)[:, task.scored].mean(axis=1), share)


def test_each_node_has_one_uniform_colour():
    _, state = sample("AdjacentToRed", 10, 2000)
    assert (state["unary"].sum(axis=2) == 1).all()
    assert state["unary"].mean(axis=(0, 1)) == pytest.approx([0.25] * 4, abs=0.015)


@pytest.mark.parametrize(("n", "degree"), [(10, 2.77), (50, 10.99)])
def test_paths_degree(n, degree):
    _, state = sample("Path", n, 2000, distance=4)
    assert_mean(state["edges"].sum(axis=(1, 2)) / n, degree)


@pytest.mark.parametrize("n", range(2, 14))
def test_paths_default_distance_is_uniform(n):
    task, state = sample("Path", n, 4000)
    longest = min(5, n - 1)
    assert np.bincount(task.horizons(state))[1:] / 4000 == pytest.approx([1 / longest] * longest, abs=0.03)


@pytest.mark.parametrize("n", [10, 70])
def test_paths_ends_are_uniform(n):
    _, state = sample("Path", n, 4000, distance=2)
    for ends in state["route"][:, :2].T:
        assert_mean(ends, (n - 1) / 2)
        assert len(set(ends)) == n


def test_paths_longest_default_distance_is_found_at_the_largest_n():
    task, state = sample("Path", 1000, 1, distance=5)
    assert task.n == task.max_n and task.horizons(state) == [5]


@pytest.mark.parametrize(("n", "towers"), [(10, 3.88), (50, 9.39)])
def test_towers(n, towers):
    _, state = sample("BlocksWorld", n, 4000)
    for world in (state["on"], state["goal"]):
        assert_mean((world[:, 1:] == 0).sum(axis=1), towers)


def test_unsorted_permutations_are_equally_likely():
    _, state = sample("Sorting", 3, 10000)
    _, counts = np.unique(state["values"], axis=0, return_counts=True)
    assert counts / 10000 == pytest.approx([0.2] * 5, abs=0.015)
