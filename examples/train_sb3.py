"""Stable-Baselines3: a logic machine learns to sort up to 10 numbers with MaskablePPO, and then sorts 50."""

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

from agents.sb3 import CurriculumCallback, FRGRCallback, export_policy, logic_model, make_vec_env

torch.set_num_threads(1)  # the tensors are too small to gain from more

envs = make_vec_env("Sorting", num_envs=16, pad_to=10)
model = logic_model(MaskablePPO, envs, seed=0)
model.learn(30_000, callback=[CurriculumCallback(), FRGRCallback()])  # graduation ends it sooner
export_policy(model, "sorting.safetensors")  # python -m agents.evaluate sorting.safetensors

large = make_vec_env("Sorting", num_envs=20, n=50)
large.seed(1)
returns, _ = evaluate_policy(model, large, n_eval_episodes=20, return_episode_rewards=True)
print(f"Solved {np.mean(np.array(returns) > 0):.0%} at n = 50, after {model.num_timesteps:,} steps at n <= 10")
