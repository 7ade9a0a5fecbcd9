"""The policies that the Neural Logic Machines' authors published, in our machine and our environments."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch

from agents.networks.acting import distinct_actions
from agents.policy import NetworkPolicy
from agents.training.recipes import recipe_for
from frgr_gym import Signature, make_task


def published_policy(name, folder):
    task = make_task(name)
    predicates = dict(task.predicates)
    if name == "Path":
        predicates["binary"] *= 2
    signature = Signature.of(predicates, dict(task.signature.schemas), task.worlds)
    policy = NetworkPolicy(signature, recipe_for(task, "paper")[0], one_step=False)
    arrays = {key: torch.tensor(x) for key, x in np.load(folder / f"{name.lower()}-weights.npz").items()}
    assert not policy.network.machine.load_state_dict(arrays, strict=False).missing_keys
    weight = arrays["policy.weight"]
    if name == "BlocksWorld":  # their 24 comparisons go by <, =, > and then by world; ours by world first
        pairs = weight[0, -24:].view(3, 2, 4).transpose(0, 1)
        weight = torch.cat([weight[0, :-24], pairs.flatten()])[None]
    policy.network.head.load_state_dict({"weight": weight, "bias": arrays["policy.bias"]})
    return policy


def logits_of(policy, observation):
    copies = len(policy.signature.by_arity[2]) // observation["binary"].shape[-1]
    observation = observation | {"binary": np.tile(observation["binary"], copies)}
    logits = policy.logits({key: x[None] for key, x in observation.items()})[0]
    return logits, distinct_actions(policy.signature, len(observation["binary"]) // policy.signature.worlds)


@pytest.mark.parametrize("name", ["Sorting", "Path", "BlocksWorld"])
def test_they_give_the_recorded_logits_and_actions(name, outside_data):
    policy = published_policy(name, outside_data / "nlm")
    for number, episode in enumerate(json.loads((outside_data / "nlm" / "episodes.json").read_text())[name]):
        env = gym.make(f"frgr/{name}-v0", n=episode["n"])
        observation, _ = env.reset(options={"instance": episode["instance"]})
        logits, allowed = logits_of(policy, observation)
        np.testing.assert_allclose(logits[allowed], np.array(episode["first_logits"])[allowed], atol=1e-3)
        if number % 3 == 0:  # the greedy episodes
            for action in episode["actions"]:
                logits, allowed = logits_of(policy, observation)
                assert logits[action] >= logits[allowed].max() - 1e-3
                observation, *_, info = env.step(action)
            assert info["is_success"] == episode["success"]
