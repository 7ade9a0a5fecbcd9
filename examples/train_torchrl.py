"""TorchRL: PPO with masks teaches a logic machine to sort 5 numbers, and it then sorts 15."""

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from agents.nlm import LogicMachine
from frgr_gym.wrappers import FloatObservation, MaskInObservation  # importing frgr_gym registers the ids


def make_env(n):
    env = MaskInObservation(FloatObservation(gym.make("frgr/Sorting-v0", n=n)))
    return GymWrapper(env, categorical_action_encoding=True)


class Swaps(nn.Module):
    """A logit for each pair of positions."""

    def __init__(self):
        super().__init__()
        self.machine = LogicMachine(inputs={2: 6}, outputs=[2], depth=3, breadth=2, residual=True)
        self.head = nn.Linear(self.machine.output_channels[2], 1)

    def forward(self, binary):
        conclusions = self.machine({2: binary.reshape(-1, *binary.shape[-3:])})[2]
        return self.head(conclusions).reshape(*binary.shape[:-3], -1)


torch.set_num_threads(1)
torch.manual_seed(0)
env, swaps = make_env(5), Swaps()
env.set_seed(0)
swaps.machine.calibrate({2: torch.stack([env.reset()["binary"] for _ in range(8)])})

actor = ProbabilisticActor(
    TensorDictModule(swaps, ["binary"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictModule(nn.Sequential(nn.Flatten(-3), MLP(5 * 5 * 6, 1, num_cells=[32])), ["binary"], ["state_value"])
advantage = GAE(gamma=0.9, lmbda=0.8, value_network=critic, average_gae=True)
ppo = ClipPPOLoss(actor, critic)
optimiser = torch.optim.Adam(ppo.parameters(), lr=0.01)

for _ in range(20):
    with torch.no_grad():
        batch = advantage(env.rollout(256, actor, break_when_any_done=False))
    for rows in torch.cat([torch.randperm(256) for _ in range(2)]).split(64):
        losses = ppo(batch[rows])
        optimiser.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimiser.step()

large = make_env(15)
large.set_seed(1)
with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
    solved = [large.rollout(30, actor)["next", "terminated"].any() for _ in range(20)]
print(f"Solved {torch.stack(solved).float().mean():.0%} at n = 15")
