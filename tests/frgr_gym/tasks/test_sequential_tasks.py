import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, shortest_path

from frgr_gym import Episodes, InputError, make_task
from tests.frgr_gym.cases import make


def compared(numbers):
    """(objects, objects, 3, numbers): <, =, >."""
    a, b = numbers[:, None], numbers[None]
    return np.stack([a < b, a == b, a > b], axis=2)


def beneath(world, block):
    return [] if block == 0 else [world[block - 1], *beneath(world, world[block - 1])]


@pytest.mark.parametrize(("name", "key"), [("Sorting", "values"), ("Path", "start"), ("BlocksWorld", "start")])
def test_the_authors_episodes_replay(outside_data, name, key):
    for episode in json.loads((outside_data / "nlm" / "episodes.json").read_text())[name]:
        env = make(name, n=episode["n"])
        env.reset(options={"instance": episode["instance"]})
        assert env.instance == episode["instance"]
        for step, (action, state) in enumerate(zip(episode["actions"], episode["states"], strict=True)):
            before = env.task.to_instance(env.state)[key]
            *_, info = env.step(action)
            assert env.task.to_instance(env.state)[key] == state
            # The authors count a move from the ground to the ground as legal.
            assert info["valid_action"] == (state != before) <= ("legal" not in episode or episode["legal"][step])
        assert info["is_success"] == episode["success"]
        if "optimal" in episode:
            env.reset(options={"instance": episode["instance"]})
            assert [env.step(env.expert_action())[2] for _ in range(episode["optimal"])][-1]


@given(
    st.lists(st.one_of(st.integers(-3, 3), st.integers(2**62, 2**62 + 2), st.floats(-2, 2)), min_size=2, max_size=40)
)
def test_sorting_any_numbers(values):
    assume(values != sorted(values))
    env, n = make("Sorting", n=len(values)), len(values)
    observation, info = env.reset(options={"instance": {"values": values}})
    expected = compared(np.array([values, range(n)], object).T)[:, :, ::-1].swapaxes(2, 3).reshape(n, n, 6)
    assert np.array_equal(observation["binary"], expected)
    assert np.array_equal(info["action_mask"], ~expected[..., 1].ravel())
    assert env.instance == {"values": values}
    assert any(env.step(env.expert_action())[4]["is_success"] for _ in range(n - 1))


def test_sortings_expert_takes_the_fewest_steps():
    env = make("Sorting", n=12)
    for seed in range(20):
        env.reset(seed=seed)
        cycles, _ = connected_components(np.eye(12)[env.instance["values"]])
        assert [env.step(env.expert_action())[2] for _ in range(12 - cycles)][-1]


@pytest.mark.parametrize("n", [2, 3, 7, 10, 33])
@pytest.mark.parametrize("encoding", ["paper", "relational"])
def test_blocks_world_shows_what_is_defined_as_the_blocks_move(n, encoding):
    task, rng = make_task("BlocksWorld", n=n, encoding=encoding), np.random.default_rng(0)
    episodes = Episodes(task, task.generate(rng, 3))
    for _ in range(6):
        observation = episodes.observe()
        for row in range(3):
            worlds = task.to_instance(episodes.state, row).values()
            stacks = [[beneath(world, block) for block in range(n + 1)] for world in worlds]
            if encoding == "paper":
                numbers = [
                    (world, block, [0, block, *under][-2], len(under))
                    for world in (0, 1)
                    for block, under in enumerate(stacks[world])
                ]
                expected = compared(np.array(numbers)).reshape(2 * n + 2, 2 * n + 2, 12)
            else:
                expected = [
                    [[j in on[:1], j in on, j in goal[:1], j in goal] for j in range(n + 1)]
                    for on, goal in zip(*stacks, strict=True)
                ]
                assert observation["unary"][row].ravel().tolist() == [1] + [0] * n
            assert np.array_equal(observation["binary"][row], expected)
        episodes.step((episodes.mask() + rng.random((3, task.action_count))).argmax(axis=1))


@pytest.mark.parametrize(("n", "distance"), [(2, None), (6, None), (12, 5), (50, 4), (130, None)])
def test_paths_horizon_is_the_distance(n, distance):
    task = make_task("Path", n=n, distance=distance)
    state = task.generate(np.random.default_rng(0), 40)
    for row, horizon in enumerate(task.horizons(state)):
        instance = task.to_instance(state, row)
        assert shortest_path(state["edges"][row], indices=instance["start"])[instance["goal"]] == horizon
        assert horizon == (distance or horizon) <= 5


def test_a_detour_terminates_unsolved():
    env = make("Path", n=3)
    observation, _ = env.reset(options={"instance": {"edges": [[0, 1], [2, 1], [0, 2]], "start": 0, "goal": 2}})
    assert observation["unary"].tolist() == [[1, 0], [0, 0], [0, 1]]
    _, reward, terminated, truncated, info = env.step(1)
    assert (reward, terminated, truncated, info["is_success"]) == (-0.01, True, False, False)


def test_a_distance_that_is_not_found_raises_at_reset():
    env = make("Path", n=50, distance=40)
    with pytest.raises(InputError, match="smaller distance"):
        env.reset(seed=0)


@pytest.mark.parametrize(
    ("name", "instance", "message"),
    [
        ("Sorting", {"values": [0, 1, 1]}, "already solved"),
        ("Sorting", {"values": [1, 0]}, "make the environment with n=2"),
        ("Sorting", {"values": [1, 0, float("nan")]}, "finite numbers"),
        ("Sorting", {"values": [1, 0, "2"]}, "finite numbers"),
        ("Sorting", {"values": "102"}, "must be a list"),
        ("Sorting", [1, 0, 2], "must be a dict"),
        ("Path", {"edges": [[0, 1]], "start": 0, "goal": 2}, "unreachable"),
        ("Path", {"edges": [[0, 1]], "start": 1, "goal": 1}, "already solved"),
        ("Path", {"edges": [[0, 3]], "start": 0, "goal": 1}, "from 0 to 2"),
        ("Path", {"edges": [[0, 1]], "start": -1, "goal": 1}, "'start' must"),
        ("Path", {"edges": [[0, 1], [1, 1]], "start": 0, "goal": 1}, "links 1 to itself"),
        ("Path", {"edges": [[0, 1, 2]], "start": 0, "goal": 1}, "length 2"),
        ("Path", {"edges": [[0, 1]], "start": 0}, "keys"),
        ("BlocksWorld", {"start": [2, 1, 0], "goal": [0, 0, 0]}, "'start', block 1 is in a cycle"),
        ("BlocksWorld", {"start": [0, 0, 0], "goal": [0, 2, 0]}, "'goal', block 2 is in a cycle"),
        ("BlocksWorld", {"start": [0, 1, 1], "goal": [0, 0, 0]}, "2 and 3, stand on block 1"),
        ("BlocksWorld", {"start": [0, 1, 4], "goal": [0, 0, 0]}, "from 0 to 3"),
        ("BlocksWorld", {"start": [0, 1, 2], "goal": [0, 1, 2]}, "already solved"),
        ("BlocksWorld", {"start": [0, 1], "goal": [0, 0]}, "has n=3"),
    ],
)
def test_a_bad_instance_is_explained(name, instance, message):
    with pytest.raises(InputError, match=message):
        make(name, n=3).reset(options={"instance": instance})
