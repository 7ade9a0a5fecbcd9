import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy

from agents import evaluate
from agents.policy import load_policy
from agents.sb3 import CurriculumCallback, LogicPolicy, export_policy, load_model, logic_model, make_vec_env
from examples import suite
from frgr_gym import InputError
from frgr_gym.wrappers import FlatObservation, PadObjects

SMALL = {"depth": 2, "breadth": 2}
TASKS = [
    ("Sorting", {}),
    ("Path", {}),
    ("BlocksWorld", {}),
    ("BlocksWorld", {"encoding": "relational"}),
    ("HasFather", {}),
    ("IsGrandparent", {}),
]
every_task = pytest.mark.parametrize(("name", "arguments"), TASKS)


def trained(algorithm, env, **settings):
    return logic_model(algorithm, env, n_steps=64 // getattr(env, "num_envs", 1), seed=0, **settings).learn(64)


@pytest.fixture(scope="module")
def sorter():
    model = logic_model(MaskablePPO, make_vec_env("Sorting", pad_to=8), seed=0, policy_kwargs={"depth": 3})
    return model.learn(40_000, callback=CurriculumCallback(interval=4))


@every_task
@pytest.mark.parametrize(("algorithm", "pad_to"), [(MaskablePPO, None), (MaskablePPO, 5), (PPO, 5), (A2C, None)])
def test_every_weight_trains(name, arguments, algorithm, pad_to):
    envs = make_vec_env(name, 4, n=4, pad_to=pad_to, **arguments)
    model = logic_model(algorithm, envs, n_steps=16, seed=0, policy_kwargs=SMALL)
    before = {key: weights.clone() for key, weights in model.policy.named_parameters() if key != "actor.head.bias"}
    after = dict(model.learn(64).policy.named_parameters())
    assert all(after[key].isfinite().all() and not after[key].equal(weights) for key, weights in before.items())


def test_a_policy_for_your_own_task_sees_the_diagonal(tmp_path):
    export_policy(trained(PPO, make_vec_env("suite/Barber-v0", 4, n=4, pad_to=5)), tmp_path / "policy.safetensors")
    policy, task = load_policy(tmp_path / "policy.safetensors"), suite.Barber(4)
    plain = task.observe(task.generate(np.random.default_rng(0), 1))
    flipped = plain | {"binary": plain["binary"] ^ np.eye(4, dtype=np.int8)[:, :, None]}
    assert not np.allclose(policy.logits(plain), policy.logits(flipped))


@every_task
def test_padding_changes_neither_probs_nor_values_in_a_batch_of_mixed_sizes(name, arguments):
    envs = [PadObjects(gym.make(f"frgr/{name}-v0", n=n, **arguments), 7) for n in (3, 5)]
    policy = logic_model(PPO, envs[0], seed=0, policy_kwargs=SMALL).policy
    padded = [env.reset(seed=0)[0] for env in envs]
    batch, _ = policy.obs_to_tensor({key: np.stack([each[key] for each in padded]) for key in padded[0]})
    all_probs, values = policy.get_distribution(batch).distribution.probs, policy.predict_values(batch)
    for env, probs, value in zip(envs, all_probs, values, strict=True):
        plain, _ = policy.obs_to_tensor(env.unwrapped.reset(seed=0)[0])
        torch.testing.assert_close(probs[env.padding.places], policy.get_distribution(plain).distribution.probs[0])
        torch.testing.assert_close(value, policy.predict_values(plain)[0])
        assert not probs[env.padding.sources < 0].any()


def test_a_model_trained_at_8_is_saved_and_loaded_and_sorts_50(sorter, tmp_path):
    sorter.save(tmp_path / "model")
    model, env = MaskablePPO.load(tmp_path / "model", device="cpu"), gym.make("frgr/Sorting-v0", n=50)
    (observation, info), ended = env.reset(seed=0), False
    while not ended:
        action, _ = model.predict(observation, action_masks=info["action_mask"], deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
        ended = terminated or truncated
    assert info["is_success"]


def test_a_loaded_model_trains_on_at_another_n(sorter, tmp_path):
    sorter.save(tmp_path / "model")
    model = load_model(MaskablePPO, tmp_path / "model", make_vec_env("Sorting", 4, n=12))
    assert np.array_equal(model.policy.parameters_to_vector(), sorter.policy.parameters_to_vector())
    assert np.mean(model.learn(128).ep_success_buffer) > 0.5


def test_the_policy_alone_is_saved_and_loaded(sorter, tmp_path):
    sorter.policy.save(tmp_path / "policy")
    policy = LogicPolicy.load(tmp_path / "policy", device="cpu")
    assert policy.masked and np.array_equal(policy.parameters_to_vector(), sorter.policy.parameters_to_vector())


def test_an_exported_policy_is_evaluated_like_our_own(sorter, tmp_path):
    export_policy(sorter, path := tmp_path / "new" / "sorting.safetensors")
    result = evaluate.evaluate(evaluate.Config(str(path), n=50, episodes=5, reflect_seconds=0, quiet=True))
    assert result["test"]["50"]["success_rate"] == 1


@every_task
@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
def test_an_exported_policy_acts_as_the_model_does(name, arguments, algorithm, tmp_path):
    model = trained(algorithm, make_vec_env(name, 4, n=4, **arguments), policy_kwargs=SMALL)
    export_policy(model, tmp_path / "policy.safetensors")
    policy, (observations, info) = (
        load_policy(tmp_path / "policy.safetensors"),
        gym.make_vec(f"frgr/{name}-v0", 8, n=6, **arguments).reset(seed=0),
    )
    assert policy.origin == {"env": f"frgr/{name}-v0", "arguments": arguments}
    assert policy.masked == (algorithm is MaskablePPO and "action_mask" in info)
    masks = info["action_mask"] if policy.masked else None
    actions, _ = model.policy.predict(observations, deterministic=True, action_masks=masks)
    logits = policy.logits(observations)
    if policy.one_step:
        assert np.array_equal(actions, policy.act(observations))
    else:  # symmetric objects tie
        assert logits[range(8), actions] == pytest.approx(logits[range(8), policy.act(observations, masks)], abs=1e-5)


def test_masks_cannot_be_dropped_at_prediction_time():
    envs = make_vec_env("Path", 32, n=6)
    model, observations = trained(MaskablePPO, make_vec_env("Path", 4, n=4), policy_kwargs=SMALL), envs.reset()
    for use in (lambda: model.predict(observations), lambda: evaluate_policy(model, envs)):
        with pytest.raises(InputError, match="trained with action masks"):
            use()
    actions, _ = model.predict(observations, action_masks=np.array(envs.env_method("action_masks")))
    assert all(info["valid_action"] for info in envs.step(actions)[3])


def test_plain_ppo_obeys_a_mask_in_the_observation():
    envs = make_vec_env("BlocksWorld", 8, n=3, pad_to=4, mask_in_observation=True)
    model = trained(PPO, envs, policy_kwargs=SMALL)
    buffer = model.rollout_buffer
    assert buffer.observations["action_mask"][range(64), buffer.actions[:, 0]].all()
    assert all(info["valid_action"] for info in envs.step(model.predict(envs.reset())[0])[3])


def test_without_masking_the_update_sees_the_probs_that_the_rollout_did():
    model = logic_model(MaskablePPO, make_vec_env("Sorting", 4, n=4), n_steps=16, learning_rate=0.0)
    batch = next(model.learn(64, use_masking=False).rollout_buffer.get())
    _, log_probs, _ = model.policy.evaluate_actions(batch.observations, batch.actions.flatten(), batch.action_masks)
    torch.testing.assert_close(log_probs, batch.old_log_prob)


def test_bad_input_is_explained(sorter, tmp_path):
    env = gym.make("frgr/Sorting-v0", n=4)
    observation, info = env.reset(seed=0)
    for use, message in [
        (lambda: PPO(LogicPolicy, env), "must know its task"),
        (lambda: PPO(LogicPolicy, env, policy_kwargs={"env": "Path"}), "does not fit"),
        (lambda: logic_model(PPO, FlatObservation(env)), "do not flatten"),
        (lambda: logic_model(PPO, env, policy_kwargs={"dept": 3}), "Did you mean depth"),
        (lambda: logic_model(PPO, env, policy_kwargs={"depth": 10**6}), "depth must"),
        (lambda: logic_model(PPO, "Sorting"), "registered task"),
        (lambda: logic_model(PPO, gym.make("CartPole-v1")), "registered task"),
        (lambda: logic_model(DQN, env), "MaskablePPO, PPO or A2C"),
        (lambda: sorter.predict((observation, info)), "observation alone"),
        (lambda: sorter.predict({"unary": np.zeros((4, 1))}), "keys"),
        (lambda: sorter.predict(observation, action_masks=np.ones(15)), "masks of shape"),
        (lambda: export_policy(sorter, tmp_path), "is a folder"),
        (lambda: export_policy(PPO("MultiInputPolicy", env), tmp_path / "mlp"), "Only a model with a LogicPolicy"),
    ]:
        with pytest.raises(InputError, match=message):
            use()
