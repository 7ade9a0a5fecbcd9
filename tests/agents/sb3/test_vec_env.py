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


def test_bad_input_is_explained():
    envs = make_vec_env("Sorting", 2)
    envs.set_options([{"instance": {}}, {}])
    for use, message in [
        (envs.reset, "all of them"),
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
