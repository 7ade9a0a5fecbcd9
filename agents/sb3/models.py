"""Making, loading and exporting a model with a logic machine."""

import inspect
from pathlib import Path
from typing import Any

from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from agents.runs.folder import save_weights
from agents.sb3.origin import origin_of
from agents.sb3.policy import SHAPE, LogicPolicy
from agents.training.recipes import in_table, recipe_for
from frgr_gym import InputError
from frgr_gym.support import checks
from frgr_gym.wrappers.padding import PRESENT

# SB3's defaults suit an MLP: a machine has few weights, and needs a learning rate some thirty times as high.
SETTINGS = {"learning_rate": 0.01, "gamma": 0.95, "ent_coef": 0.01, "device": "cpu"}
# For padded environments, which are a curriculum's. At one size rewards are rare, and normalising makes the most of
# them. In lessons they are common, and it would blow up the critic's noise until a nearly right policy drifts.
LESSON_SETTINGS = {"gamma": 0.9, "gae_lambda": 1.0, "normalize_advantage": False, "ent_coef": 0.001}
PPO_SETTINGS = {"n_epochs": 2, "batch_size": 64}
ROLLOUT = 256  # steps, of all environments together


def logic_model[Model: OnPolicyAlgorithm](algorithm: type[Model], env: Any, **settings: Any) -> Model:
    """`algorithm(LogicPolicy, env, **settings)`, with the policy told its task and with defaults that suit it."""
    if not (isinstance(algorithm, type) and issubclass(algorithm, OnPolicyAlgorithm)):
        raise InputError(f"The algorithm must be the class MaskablePPO, PPO or A2C; got {checks.show(algorithm)}.")
    id, arguments, task = origin_of(env)
    arguments = {name: value for name, value in arguments.items() if name != "generator"}  # code is not saved
    defaults: dict[str, Any] = dict(SETTINGS)
    if PRESENT in getattr(env.observation_space, "spaces", ()):
        defaults |= LESSON_SETTINGS
    if "n_epochs" in inspect.signature(algorithm).parameters:
        defaults |= PPO_SETTINGS | {"n_steps": max(8, ROLLOUT // getattr(env, "num_envs", 1))}
    else:
        defaults["use_rms_prop"] = False  # A2C then keeps the policy's Adam
    recipe, _ = recipe_for(task, overrides={"diagonal": not in_table(task)})
    # The shape is spelt out, so that a saved model outlives a change of the recipe.
    policy = {"env": id, "arguments": {**arguments, "n": task.n}, **{name: getattr(recipe, name) for name in SHAPE}}
    policy |= settings.pop("policy_kwargs", None) or {}
    return algorithm(LogicPolicy, env, policy_kwargs=policy, **defaults | settings)  # type: ignore[arg-type]


def load_model[Model: OnPolicyAlgorithm](algorithm: type[Model], path: str | Path, env: Any, **settings: Any) -> Model:
    """`algorithm.load` for an environment of any n. SB3 unpickles the file, so it must be one that you trust."""
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    return algorithm.load(path, env, custom_objects=spaces, **{"device": SETTINGS["device"], **settings})


def export_policy(model: OnPolicyAlgorithm, path: str | Path) -> None:
    """Write the actor as a safetensors file, for `load_policy` and `python -m agents.evaluate`."""
    policy, path = getattr(model, "policy", model), Path(path)
    if not isinstance(policy, LogicPolicy):
        raise InputError(f"Only a model with a LogicPolicy can be exported; this one has {type(policy).__name__}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'policy.safetensors'}.")
    policy.greedy.masked = bool(policy.masked)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_weights(path, policy.greedy.arrays(), policy.greedy.description())
