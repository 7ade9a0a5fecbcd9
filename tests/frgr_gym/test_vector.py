import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from frgr_gym import InputError
from frgr_gym.env import TaskEnv
from frgr_gym.vector import TaskVectorEnv
from tests.frgr_gym.cases import Slippery, every_case, every_sequential_case, play

both_modes = pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])


def native_and_sync(id, mode, **arguments):
    native = gym.make_vec(id, 3, autoreset_mode=mode, **arguments)
    assert isinstance(native, TaskVectorEnv) and native.metadata["autoreset_mode"] is mode
    return native, gym.make_vec(id, 3, "sync", {"autoreset_mode": mode}, **arguments)


def flagged_only(info):
    """An info less the entries that its `_key` flags mark as absent, whose content is free."""
    return {
        key: flagged_only(value) if isinstance(value, dict) else value if key[0] == "_" else value[info["_" + key]]
        for key, value in info.items()
    }


def assert_agree(ours, theirs):
    assert data_equivalence((*ours[:-1], flagged_only(ours[-1])), (*theirs[:-1], flagged_only(theirs[-1])), exact=True)


def assert_play_alike(native, sync, steps):
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert_agree(native.reset(seed=7), sync.reset(seed=7))
    native.action_space.seed(0)
    for step in range(steps):
        assert np.array_equal(native.expert_action(), sync.call("expert_action"))
        assert np.array_equal(native.action_masks(), sync.call("action_masks"))
        actions = native.expert_action() if step % 3 else native.action_space.sample()
        assert_agree(native.step(actions), sync.step(actions))
    assert native.instance == list(sync.get_attr("instance"))
    assert_agree(native.reset(), sync.reset())


@every_case
@both_modes
def test_the_vector_agrees_with_single_environments(id, arguments, mode):
    assert_play_alike(*native_and_sync(id, mode, n=6, **arguments), steps=80)


@every_sequential_case
@both_modes
def test_they_agree_on_truncation(id, arguments, mode):
    assert_play_alike(*native_and_sync(id, mode, n=4, horizon=2, **arguments), steps=30)


@pytest.mark.parametrize("id", ["frgr/Path-v0", "frgr/IsUncle-v0"])
def test_they_agree_on_partial_resets(id):
    native, sync = native_and_sync(id, AutoresetMode.NEXT_STEP)
    assert_agree(native.reset(seed=[5, 1, 9]), sync.reset(seed=[5, 1, 9]))
    for which in np.array([[True, False, False], [False, True, True], [False, True, False]]):
        actions = native.expert_action()
        assert_agree(native.step(actions), sync.step(actions))
        assert_agree(native.reset(options={"reset_mask": which}), sync.reset(options={"reset_mask": which}))


@pytest.mark.parametrize("id", ["frgr/Sorting-v0", "frgr/Path-v0", "frgr/HasFather-v0"])
@pytest.mark.parametrize("limit", [-1, 1, 3])
@both_modes
def test_they_agree_under_max_episode_steps(id, limit, mode):
    assert_play_alike(*native_and_sync(id, mode, n=5, max_episode_steps=limit), steps=20)


@both_modes
def test_they_agree_on_a_task_with_chance(mode):
    singles = [lambda: TaskEnv(Slippery)] * 3
    native, sync = TaskVectorEnv(Slippery, 3, mode), gym.vector.SyncVectorEnv(singles, autoreset_mode=mode)
    assert_play_alike(native, sync, steps=80)


def test_an_assigned_generator_or_the_reported_seed_gives_the_same_instances_again():
    def instances(seed):
        envs.np_random = np.random.default_rng(seed)
        envs.reset()
        return envs.instance

    envs = gym.make_vec("frgr/Sorting-v0", 3)
    envs.reset()
    unseeded = envs.instance
    envs.reset(seed=envs.np_random_seed)
    assert envs.instance == unseeded
    first = instances(1)
    assert first == instances(1) != instances(2) and first[0] != first[1] and envs.np_random_seed == -1


def test_the_action_of_an_ended_environment_is_ignored_whatever_its_number():
    envs = gym.make_vec("frgr/Sorting-v0", 2, n=3)
    envs.reset(options={"instance": [{"values": [1, 0, 2]}, None]})
    assert envs.step(np.array([1, 0]))[2].tolist() == [True, False]
    with pytest.raises(InputError, match="from 0 to 8"):
        envs.step(np.array([0, -1]))
    assert envs.step(np.array([-1, 0]))[1].tolist() == [0, -0.01]


def test_without_autoreset_an_ended_episode_must_be_reset():
    envs = gym.make_vec("frgr/HasFather-v0", 2, autoreset_mode="Disabled")
    envs.reset(seed=0)
    envs.step(envs.expert_action())
    with pytest.raises(InputError, match="reset_mask"):
        envs.step(envs.expert_action())


def test_the_step_across_an_autoreset_pays_nothing_and_is_marked():
    envs = gym.make_vec("frgr/Path-v0", 32)
    envs.reset(seed=0)
    ended = envs.step(envs.expert_action())[2]
    observation, reward, terminated, truncated, info = envs.step(envs.expert_action())
    assert 0 < ended.sum() < 32
    assert not (reward[ended].any() or terminated[ended].any() or truncated[ended].any())
    assert np.array_equal(info["_valid_action"], ~ended)
    position = observation["unary"][..., 0].argmax(axis=1)
    assert np.array_equal(info["action_mask"], observation["binary"][np.arange(32), position, :, 0])  # not stale


@pytest.mark.parametrize("id", ["frgr/BlocksWorld-v0", "frgr/Path-v0", "frgr/AdjacentToRed-v0"])
@both_modes
def test_copies_and_reseeded_vectors_play_alike(id, mode):
    envs, fresh = (gym.make_vec(id, 4, n=4, autoreset_mode=mode) for _ in range(2))
    envs.reset(seed=0)
    play(envs, 9)
    twins = copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
    record = play(envs, 30)
    assert all(data_equivalence(play(twin, 30), record, exact=True) for twin in twins)
    assert data_equivalence([envs.reset(seed=0), play(envs, 30)], [fresh.reset(seed=0), play(fresh, 30)], exact=True)


@pytest.mark.parametrize("id", ["frgr/Path-v0", "frgr/IsUncle-v0"])
@both_modes
def test_no_returned_array_shares_memory(id, mode):
    def arrays(value):
        if isinstance(value, np.ndarray) and value.dtype != object:
            return [value]
        return (
            []
            if value is None
            else [a for v in (value.values() if isinstance(value, dict) else value) for a in arrays(v)]
        )

    envs = gym.make_vec(id, 4, n=4, autoreset_mode=mode)
    seen = arrays([envs.reset(seed=0), play(envs, 4), envs.state])
    assert not any(np.may_share_memory(a, b) for i, a in enumerate(seen) for b in seen[:i])


def test_given_instances():
    envs = gym.make_vec("frgr/Sorting-v0", 2, n=3)
    first, second = {"values": [1, 0, 2]}, {"values": [5, 5, 1]}
    envs.reset(options={"instance": first})
    assert envs.instance == [first, first]
    envs.reset(options={"instance": [first, second]})
    assert envs.step([1, 1])[4]["valid_action"].tolist() == [True, False]
    assert envs.instance == [first, second]


@pytest.mark.parametrize("id", ["frgr/Sorting-v0", "frgr/IsUncle-v0"])
def test_refused_input_leaves_the_episodes_as_they_were(id):
    envs, untouched = gym.make_vec(id, 2, n=4), gym.make_vec(id, 2, n=4)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=0)
    untouched.reset(seed=0)
    for actions in ([0, 16], [-1, 0], [0], 0, [0.5, 1.0], None, [[0], [1, 2]], np.full((2, 16), 2)):
        with pytest.raises(InputError, match="action"):
            envs.step(actions)
    good = envs.instance[1]
    for options in ({"instance": [good, {}]}, {"instance": [good]}, {"reset_mask": [1, 0]}, {"mask": None}):
        with pytest.raises(InputError):
            envs.reset(seed=3, options=options)
    for seed in (-1, [1], [1, -1]):
        with pytest.raises(InputError, match="seed"):
            envs.reset(seed=seed)
    assert data_equivalence(play(envs, 30), play(untouched, 30), exact=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_envs": 0}, "num_envs must"),
        ({"num_envs": 10**9}, "from 1 to 65,536"),
        ({"num_envs": 1000, "n": 1000}, "limit is 512 MiB"),
        ({"autoreset_mode": "same_step"}, "Did you mean SameStep"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make_vec("frgr/BlocksWorld-v0", **arguments)
