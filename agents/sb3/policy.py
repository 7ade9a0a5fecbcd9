"""An actor and a critic for Stable-Baselines3 in which no weight depends on n."""

import contextlib
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.distributions import BernoulliDistribution, CategoricalDistribution
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional

from agents.networks.acting import distinct_actions
from agents.networks.dense import DenseNetwork
from agents.policy import NetworkPolicy
from agents.training.recipes import CALIBRATION_INSTANCES, recipe_for
from frgr_gym import ARITY, InputError, Task, make_task
from frgr_gym.support import checks
from frgr_gym.wrappers.padding import PRESENT

MASK = "action_mask"
SHAPE = ("depth", "breadth", "width", "residual", "diagonal")
NEVER = -1e8  # the logit of what may not be chosen
CRITIC_WIDTH = 32

Tensors = dict[str, Tensor]


class Critic(nn.Sequential):
    """A state's value from how many things there are, and the mean of each feature over the real tuples."""

    def __init__(self, arity: int, channels: int) -> None:
        super().__init__(nn.Linear(channels + 1, CRITIC_WIDTH), nn.Tanh(), nn.Linear(CRITIC_WIDTH, 1))
        self.arity = arity

    def forward(self, features: Tensor, objects: Tensor) -> Tensor:  # type: ignore[override]
        # The features of padding are 0, so they add nothing to the sums.
        sums = features.reshape(len(objects), -1, features.shape[-1]).sum(1)
        return super().forward(torch.cat([4 * sums / objects**self.arity - 2, (objects / 8).log()], 1))


class LogicPolicy(MaskableActorCriticPolicy):
    """For `MaskablePPO`, `PPO` and `A2C`. It reads the keys "present" and "action_mask" if the observation has them.

    Args:
        env: the task's name or id, from which it takes the predicates and the machine's shape.
        arguments: for the task's constructor. The machine is calibrated on a few of its instances.
        shape: `depth`, `breadth`, `width`, `residual` or `diagonal`, in place of the task's own.
    """

    masked: Tensor

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        env: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        use_sde: bool = False,  # PPO and A2C pass it, and refuse it themselves for discrete actions
        **shape: Any,
    ) -> None:
        BasePolicy.__init__(self, observation_space, action_space)  # the parent's layers depend on n
        if env is None:
            raise InputError("LogicPolicy must know its task. Use logic_model, or policy_kwargs={'env': 'Sorting'}.")
        for name in shape:
            checks.choice("LogicPolicy argument", name, ("env", "arguments", *SHAPE))
        optimiser = {"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs}
        self._given = {"env": env, "arguments": arguments, **optimiser, **shape}
        task = make_task(env, **arguments or {})
        self.greedy = NetworkPolicy.for_task(task, recipe_for(task, overrides=shape)[0])  # what `export_policy` saves
        self.greedy.origin = {"env": env, "arguments": {k: v for k, v in (arguments or {}).items() if k != "n"}}
        self.actor = cast(DenseNetwork, self.greedy.network)
        self._keys = list(task.shapes)
        self._check_spaces(task)

        self.actor.calibrate(*self.actor.tensors(_sample(task, env, arguments or {})))
        self.critic = Critic(*min(self.actor.machine.output_channels.items()))
        self.register_buffer("masked", torch.tensor(False))  # whether the latest rollout was
        self.optimizer = optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **(optimizer_kwargs or {})})

    def forward(  # type: ignore[override]
        self, obs: Tensors, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        self.masked.fill_(not self.greedy.one_step and (action_masks is not None or MASK in obs))
        distribution, values = self._run(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(  # type: ignore[override]
        self, obs: Tensors, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        # After a rollout without masks, MaskablePPO passes masks that allow everything.
        distribution, values = self._run(obs, action_masks if self.masked else None)
        one_step = self.greedy.one_step
        return values, distribution.log_prob(actions.float() if one_step else actions), distribution.entropy()

    def get_distribution(self, obs: Tensors, action_masks: Any = None) -> Any:  # type: ignore[override]
        if self.masked and action_masks is None and MASK not in obs:
            raise InputError(
                "This policy was trained with action masks, and has not learnt what is legal. Pass action_masks= to "
                "predict, or use sb3-contrib's evaluate_policy and MaskableEvalCallback, or MaskInObservation."
            )
        return self._run(obs, action_masks)[0]

    def predict_values(self, obs: Tensors) -> Tensor:  # type: ignore[override]
        return self._features(obs)[-1]

    @torch.no_grad()
    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """For an observation of any n, padded or not, or a batch of them."""
        obs, batched = self.obs_to_tensor(observation)
        actions = self.get_distribution(obs, action_masks).get_actions(deterministic).numpy(force=True)
        return actions if batched else actions[0, ...], state

    def obs_to_tensor(self, observation: Any) -> tuple[Tensors, bool]:
        if not isinstance(observation, Mapping):
            raise InputError(f"Expected the observation alone, which is a dict; got {type(observation).__name__}.")
        extras = {key: np.atleast_2d(observation[key]) for key in (PRESENT, MASK) if key in observation}
        facts, batched = self.greedy.batch_of({key: x for key, x in observation.items() if key not in extras})
        return {key: torch.tensor(x, device=self.device) for key, x in {**facts, **extras}.items()}, batched

    def _run(self, obs: Tensors, masks: Any) -> tuple[Any, Tensor]:
        """The distribution of actions, and the values."""
        facts, features, real, values = self._features(obs)
        logits, signature = self.actor.head(facts, features), self.actor.signature
        things = obs[max(self._keys, key=ARITY.__getitem__)].shape[1] // signature.worlds
        if real is not None:
            arities = [schema.arity for schema in signature.schemas]
            blocks = zip(logits.split([real.shape[1] ** arity for arity in arities], 1), arities, strict=True)
            logits = torch.cat([_padded_logits(block, real, things, arity) for block, arity in blocks], 1)
        if self.greedy.one_step:
            return BernoulliDistribution(logits.shape[1]).proba_distribution(logits), values
        masks = obs.get(MASK) if masks is None else masks
        masks = distinct_actions(signature, things) if masks is None else masks
        allowed = torch.as_tensor(masks, device=logits.device).bool()
        if allowed.shape not in (logits.shape, logits.shape[1:]):
            raise InputError(f"Expected masks of shape {tuple(logits.shape)}; got {tuple(allowed.shape)}.")
        return CategoricalDistribution(logits.shape[1]).proba_distribution(logits.where(allowed, NEVER)), values

    def _features(self, obs: Tensors) -> tuple[dict[int, Tensor], dict[int, Tensor], Tensor | None, Tensor]:
        """The facts, the features, which things are real if there is padding, and the values.

        Padding that the whole batch shares is cut off first, so an early lesson costs what it would unpadded.
        """
        worlds, real, present = self.actor.signature.worlds, None, None
        facts = {ARITY[key]: obs[key] for key in self._keys}
        batch, count = facts[max(facts)].shape[:2]
        if PRESENT in obs:
            real = obs[PRESENT][:, : count // worlds].bool()
            real = real[:, : int(real.any(0).nonzero().max()) + 1]
            facts = {r: _first_things(x, r, worlds, real.shape[1]) for r, x in facts.items()}
            present = None if real.all() else real.repeat(1, worlds)
            count = worlds * real.shape[1]
        facts = {r: x.float() for r, x in facts.items()}
        features = self.actor.features(facts, present)
        objects = torch.full((batch, 1), count, device=self.device) if present is None else present.sum(1, keepdim=True)
        return facts, features, real, self.critic(features[self.critic.arity], objects)

    def _check_spaces(self, task: Task) -> None:
        space, worlds = self.observation_space, task.worlds
        parts = space.items() if isinstance(space, spaces.Dict) else ()
        shapes = {key: part.shape or (0,) for key, part in parts if key not in (PRESENT, MASK)}
        things = max((shape[0] for shape in shapes.values() if len(shape) > 1), default=0) // worlds
        expected = {key: (worlds * things,) * ARITY[key] + shape[-1:] for key, shape in task.shapes.items()}
        count = task.signature.action_count(max(things, 1))
        actions = (spaces.MultiBinary if self.greedy.one_step else spaces.Discrete)(count)
        if shapes != expected or self.action_space != actions:
            raise InputError(
                f"A policy for {self._given['env']} reads {task.predicates}, which does not fit the spaces {space} "
                f"and {self.action_space}. Give it the environment's own task and arguments, and do not flatten."
            )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return spaces | {"lr_schedule": self._dummy_schedule} | self._given


def _sample(task: Task, env: str, arguments: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Observations to calibrate on, drawn from torch's seed. Small ones serve as well as large, at far less cost."""
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    with contextlib.suppress(InputError):  # such as a distance that so small a graph cannot have
        small = make_task(env, **{**arguments, "n": min(task.n, task.default_n)})
        return small.observe(small.generate(rng, CALIBRATION_INSTANCES))
    return task.observe(task.generate(rng, CALIBRATION_INSTANCES))


def _first_things(facts: Tensor, arity: int, worlds: int, things: int) -> Tensor:
    batch, channels = len(facts), facts.shape[-1]
    by_world = facts.reshape(batch, *(worlds, facts.shape[1] // worlds) * arity, channels)
    return by_world[(slice(None), *(slice(None), slice(things)) * arity)].reshape(
        batch, *[worlds * things] * arity, channels
    )


def _padded_logits(logits: Tensor, real: Tensor, things: int, arity: int) -> Tensor:
    """From the logits of the first things to those of all, with NEVER wherever padding is named."""
    batch, kept = real.shape
    logits = logits.view(batch, *[kept] * arity)
    for k in range(arity):
        logits = logits.where(real.view(batch, *(kept if axis == k else 1 for axis in range(arity))), NEVER)
    return functional.pad(logits, (0, things - kept) * arity, value=NEVER).reshape(batch, things**arity)
