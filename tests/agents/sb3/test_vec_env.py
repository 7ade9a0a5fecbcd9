import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from agents.sb3 import TaskVecEnv, make_vec_env
from frgr_gym import InputError
from frgr_gym.wrappers import PadObjects


@pytest.mark.parametrize("name", ["Sorting", "Path", "BlocksWorld", "HasFather"])
@pytest.mark.parametrize("pad_to", [None, 5])
def test_it_returns_what_dummy_vec_env_does(name, pad_to):
    def make():
        env = gym.make(f"frgr/{name}-v0", n=4)
        return Monitor(PadObjects(env, pad_to) if pad_to else env)

    ours, theirs = make_vec_env(name, 3, n=4, pad_to=pad_to), DummyVecEnv([make] * 3)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert ours.seed(5) == theirs.seed(5)
    assert data_equivalence(ours.reset(), dict(theirs.reset()), exact=True)
    ours.action_space.seed(0)
    for step in range(60):
        experts = np.array(ours.env_method("expert_action"))
        actions = experts if step > 30 else np.array([ours.action_space.sample() for _ in experts])
        (*mine, infos), (observations, *rest, expected) = ours.step(actions), theirs.step(actions)
        assert data_equivalence(mine, [dict(observations), *rest], exact=True)
        assert data_equivalence(ours.reset_infos, theirs.reset_infos)
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        for info, other, mask in zip(infos, expected, masks, strict=True):
            if other.pop("action_mask", None) is not None:
                assert np.array_equal(info.pop("action_mask"), mask)  # never the ended episode's
            if "episode" in info:
                del info["episode"]["t"], other["episode"]["t"]
            assert data_equivalence(info, other)
    assert ours.get_attr("instance") == theirs.get_attr("instance")


def test_truncation_is_told_from_termination_and_no_step_crosses_a_reset():
    envs = make_vec_env("Sorting", 2, n=3, horizon=1)
    envs.set_options([{"instance": {"values": [1, 0, 2]}}, {"instance": {"values": [2, 1, 0]}}])
    before = envs.reset()["binary"]
    _, rewards, dones, infos = envs.step(np.array([1, 0]))
    assert dones.all() and rewards.tolist() == pytest.approx([1, -0.01])
    assert [(info["TimeLimit.truncated"], info["is_success"]) for info in infos] == [(False, True), (True, False)]
    assert np.array_equal(infos[1]["terminal_observation"]["binary"], before[1])
    assert all(info["valid_action"] for info in envs.step(np.array([1, 1]))[3])  # the next step is a real one
    with pytest.raises(InputError, match="SameStep"):
        TaskVecEnv(gym.make_vec("frgr/Sorting-v0", 2))


def test_stock_ppo_trains_on_it_and_logs_returns_and_success():
    model = PPO("MultiInputPolicy", make_vec_env("Path", 4, n=4), n_steps=8, batch_size=32, n_epochs=1, device="cpu")
    model.learn(32)
    assert len(model.ep_success_buffer) == len(model.ep_info_buffer) > 0


def test_it_pickles_and_renders():
    envs = make_vec_env("Sorting", 2, n=4, pad_to=5, render_mode="rgb_array")
    envs.reset()
    twin = pickle.loads(pickle.dumps(envs))
    assert data_equivalence(twin.step(np.array([1, 2]))[0], envs.step(np.array([1, 2]))[0])
    assert envs.render().size == 2 * envs.get_images()[0].size


def ours_and_dummy(**arguments):
    ours = make_vec_env("Sorting", 3, n=4, pad_to=5, **arguments)
    theirs = DummyVecEnv([lambda: Monitor(PadObjects(gym.make("frgr/Sorting-v0", n=4, **arguments), 5))] * 3)
    for envs in (ours, theirs):
        envs.seed(0)
        envs.set_options([{}, {"instance": {"values": [3, 2, 1, 0]}}, {}])
        envs.reset()
    return ours, theirs


@pytest.mark.parametrize("indices", [None, 1, [0], [2, 0], [-1], []])
def test_indices_choose_environments_as_in_dummy_vec_env(indices):
    def use(envs):
        seen = [envs.get_attr(name, indices) for name in ("instance", "state", "np_random_seed", "n")]
        seen += [envs.env_method(name, indices=indices) for name in ("action_masks", "expert_action")]
        seen += [[method() for method in envs.get_attr("action_masks", indices)]]
        seen += [envs.env_method("get_wrapper_attr", "instance", indices=indices)]
        seen += [
            [repr(space) for name in ("observation_space", "action_space") for space in envs.get_attr(name, indices)]
        ]
        seen += [envs.env_is_wrapped(kind, indices) for kind in (Monitor, PadObjects, gym.wrappers.TimeLimit)]
        seen += [envs.env_method("reset", seed=9, indices=indices), envs.get_attr("instance")]
        envs.set_attr("np_random", np.random.default_rng(4), 1)
        envs.reset()
        return [*seen, envs.get_attr("instance")]

    for mine, expected in zip(*map(use, ours_and_dummy()), strict=True):
        np.testing.assert_equal(mine, expected)


def test_a_method_of_the_whole_batch_is_not_called_for_some_environments():
    class Counting(gym.vector.VectorWrapper):
        calls = 0

        def count(self):
            self.calls += 1

    envs = TaskVecEnv(Counting(gym.make_vec("frgr/Path-v0", 2, autoreset_mode="SameStep")))
    for name in ("count", "close"):
        with pytest.raises(InputError, match="acts on all of them"):
            envs.env_method(name, indices=[0])
    assert envs.env_method("count", indices=[]) == [] and envs.get_attr("calls") == [0, 0] and not envs.envs.closed
    envs.set_attr("calls", 5)
    assert envs.env_method("count") == [None, None] and envs.get_attr("calls") == [6, 6]
    with pytest.raises(IndexError):
        envs.get_attr("n", 2)


def test_max_episode_steps_truncates_as_time_limit_does():
    for envs in ours_and_dummy(max_episode_steps=2):
        steps = [envs.step(np.zeros(3, int)) for _ in range(4)]
        assert [[info["TimeLimit.truncated"] for info in step[3]] for step in steps] == [[False] * 3, [True] * 3] * 2
        assert envs.env_is_wrapped(gym.wrappers.TimeLimit) == [True] * 3


def test_bad_input_is_explained():
    envs = make_vec_env("Sorting", 2)
    for use, message in [
        (lambda: envs.env_method("step", 0), "own step"),
        (lambda: envs.set_attr("np_random", 3), "must be a Generator"),
        (lambda: envs.set_attr("x", 1, 0), "Leave out"),
        (lambda: envs.env_method("reset", indices=0), "own reset"),
        (lambda: make_vec_env("Sortin"), "Did you mean Sorting"),
        (lambda: make_vec_env("CartPole-v1"), "not a frgr_gym task"),
        (lambda: make_vec_env("Sorting", size=3), "no Sorting argument"),
        (lambda: make_vec_env("Sorting", n=9, pad_to=8), "from 9"),
        *((lambda count=count: make_vec_env("Sorting", count), "num_envs") for count in (0, -1, 1.5, 10**9)),
        (lambda: TaskVecEnv(gym.make("frgr/Sorting-v0")), "native vector"),
    ]:
        with pytest.raises(InputError, match=message):
            use()
    assert not envs.has_attr("x")
