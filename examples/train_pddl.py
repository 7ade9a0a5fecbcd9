"""sb3-contrib's MaskablePPO, with its stock network and no wrapper, learns to solve a small PDDL problem."""

from pathlib import Path

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO

import frgr_gym  # noqa: F401  (registers the environments)

torch.set_num_threads(1)  # the tensors are too small to gain from more

folder = Path(__file__).parent / "pddl" / "library"
env = gym.make("frgr/PDDL-v0", domain=folder / "domain.pddl", problems=folder / "p1.pddl")
model = MaskablePPO("MultiInputPolicy", env, n_steps=256, n_epochs=4, learning_rate=3e-3, gamma=0.9, seed=0)
model.learn(4096)

obs, info = env.reset()
plan, ended = [], False
while not ended:
    action, _ = model.predict(obs, action_masks=info["action_mask"], deterministic=True)
    plan.append(env.unwrapped.describe(action))
    obs, reward, terminated, truncated, info = env.step(action)
    ended = terminated or truncated
print(*plan, f"Solved at cost {env.unwrapped.problem.validate(plan)}", sep="\n")
