"""RLlib: PPO with masks teaches an MLP to sort 4 numbers, on a Ray instance that stays on this machine."""

import os
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch

from frgr_gym.wrappers import FlatObservation, FloatObservation, MaskInObservation  # this import registers the ids


def make_env(config):
    env = FlatObservation(gym.make("frgr/Sorting-v0", **config))
    return FloatObservation(MaskInObservation(env, observation_key="observations"))


def keep_ray_local(home):
    """Call it before importing Ray. On a cluster of your own, leave it out."""
    # Even with usage statistics off, Ray asks the cloud metadata addresses where it is unless it finds this file.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = os.environ["USERPROFILE"] = os.environ["RAY_TMPDIR"] = home
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_AUTH_MODE"] = "token"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: take 127.0.0.1, and probe no public address


def train():
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module import RLModuleSpec
    from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
    from ray.tune import register_env

    # A TPU's details would come from cloud metadata too.
    ray.init("local", num_cpus=1, num_gpus=0, resources={"TPU": 0}, include_dashboard=False, object_store_memory=10**8)
    try:
        register_env("sorting", make_env)
        ppo = (
            PPOConfig()
            .environment("sorting", env_config={"n": 4})
            .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
            .rl_module(
                rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [64, 64]})
            )
            .training(lr=0.003, gamma=0.9, train_batch_size_per_learner=512, minibatch_size=128, num_epochs=4)
            .debugging(seed=0)
            .build_algo()
        )
        for _ in range(12):
            ppo.train()
        return ppo.get_module()
    finally:
        ray.shutdown()


def solves(module, env, seed):
    (observation, _), terminated, truncated = env.reset(seed=seed), False, False
    while not (terminated or truncated):
        batch = {"obs": {key: torch.from_numpy(array)[None] for key, array in observation.items()}}
        action = module.forward_inference(batch)["action_dist_inputs"].argmax().item()
        observation, _, terminated, truncated, info = env.step(action)
    return info["is_success"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    # Ray's sockets need a short path, which the system's own temporary folder does not always have.
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None, ignore_cleanup_errors=True) as home:
        keep_ray_local(home)
        module, env = train(), make_env({"n": 4})
    print(f"Solved {np.mean([solves(module, env, seed) for seed in range(100)]):.0%} at n = 4")
