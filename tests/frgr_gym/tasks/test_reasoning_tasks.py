import json

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from frgr_gym import InputError, make_task
from tests.frgr_gym.cases import make

EDGES = {"HasEdge": [[0, 1], [1, 0], [1, 2], [2, 1]]}


@pytest.mark.parametrize("group", ["families", "graphs"])
def test_targets_equal_the_authors(outside_data, group):
    for case in json.loads((outside_data / "nlm" / "labels.json").read_text())[group]:
        for name, atoms in case["targets"].items():
            env = make(name, n=case["n"])
            env.reset(options={"instance": {"facts": case["facts"]}})
            target = env.step(env.action_space.sample())[4]["target"]
            assert np.argwhere(target.reshape((case["n"],) * env.action_arity)).tolist() == sorted(atoms)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 6, 1000])
def test_connectivity_is_a_bound_on_the_distance(k):
    task = make_task("Connectivity", n=14, k=k)
    state = task.generate(np.random.default_rng(0), 20)
    distances = np.array([shortest_path(edges[..., 0]).ravel() for edges in state["binary"]])
    assert np.array_equal(task.target(state), (distances > 0) & (distances <= k))


@pytest.mark.parametrize(
    ("name", "arguments", "facts", "target"),
    [
        ("OutDegree", {}, EDGES, [1, 0, 1, 0]),
        ("OutDegree", {"k": 0}, EDGES, [0, 0, 0, 1]),
        ("AdjacentToRed", {}, {**EDGES, "IsRed": [[0]], "IsBlue": [[3]]}, [1, 1, 0, 0]),
        ("HasFather", {}, {"IsFather": [[2, 0]]}, [0, 0, 1, 0]),
        ("HasSister", {}, {"IsFather": [[1, 0], [2, 0]], "IsDaughter": [[0, 2]]}, [0, 1, 0, 0]),
    ],
)
def test_small_targets(name, arguments, facts, target):
    env = make(name, n=4, **arguments)
    env.reset(options={"instance": {"facts": facts}})
    assert env.expert_action().tolist() == target


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, bool, np.int64, np.float16, np.float32])
@pytest.mark.parametrize(
    ("fathers", "action", "reward"),
    [
        ([[0, 1]], [1, 0, 0, 0], 1),
        ([[0, 1]], [0, 0, 0, 0], 0.5),
        ([[0, 1]], [1, 1, 0, 0], (1 + 2 / 3) / 2),
        ([[0, 1]], [0, 1, 1, 1], 0),
        ([], [0, 1, 0, 0], 0.75),
        ([], [0, 0, 0, 0], 1),
    ],
)
def test_the_reward_is_balanced_accuracy_over_the_classes_present(fathers, action, reward, dtype):
    env = make("HasFather", n=4)
    env.reset(options={"instance": {"facts": {"IsFather": fathers}}})
    _, paid, terminated, truncated, info = env.step(np.array(action, dtype))
    assert (paid, terminated, truncated, info["is_success"]) == (pytest.approx(reward), True, False, reward == 1)


def test_connectivitys_diagonal_is_not_scored():
    env = make("4-Connectivity", n=3)
    env.reset(options={"instance": {"facts": EDGES}})
    _, reward, _, _, info = env.step(np.ones(9))
    assert reward == 1 and info["is_success"] and not info["target"][::4].any()


@pytest.mark.parametrize(
    ("name", "facts", "message"),
    [
        ("IsUncle", {"IsFahter": []}, "Did you mean IsFather"),
        ("IsUncle", {"IsUncle": []}, "no predicate 'IsUncle'"),
        ("IsUncle", {"IsSon": [[1, 1]]}, "links 1 to itself"),
        ("IsUncle", {"IsSon": [[0, 4]]}, "from 0 to 3"),
        ("IsUncle", [], "must be a dict"),
        ("OutDegree", {"HasEdge": [[0, 1]]}, "both directions"),
        ("AdjacentToRed", {"IsRed": [0]}, "must be a list"),
    ],
)
def test_bad_facts_are_explained(name, facts, message):
    with pytest.raises(InputError, match=message):
        make(name, n=4).reset(options={"instance": {"facts": facts}})
