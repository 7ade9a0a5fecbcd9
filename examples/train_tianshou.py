"""Tianshou: DQN with masks teaches an MLP to sort 4 numbers."""

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from frgr_gym.wrappers import FlatObservation, MaskInObservation  # importing frgr_gym registers the ids


def make_env():
    return MaskInObservation(FlatObservation(gym.make("frgr/Sorting-v0", n=4)), mask_key="mask", observation_key="obs")


torch.set_num_threads(1)
torch.manual_seed(0)
np.random.seed(0)  # noqa: NPY002  (Tianshou explores with the global generator)
env, envs, test_envs = make_env(), DummyVectorEnv([make_env] * 8), DummyVectorEnv([make_env] * 10)
envs.seed(0)
test_envs.seed(100)

net = Net(state_shape=env.observation_space["obs"].shape, action_shape=env.action_space.n, hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.3)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=0.003), gamma=0.8, target_update_freq=50)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(dqn, envs, VectorReplayBuffer(8000, len(envs)), exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=6000,
        collection_step_num_env_steps=80,
        update_step_num_gradient_steps_per_sample=0.1,
        show_progress=False,
    )
)

returns = Collector(dqn, test_envs).collect(n_episode=100, reset_before_collect=True).returns
print(f"Solved {np.mean(returns > 0):.0%} at n = 4")
