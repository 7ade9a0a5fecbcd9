"""A logic machine with a head: what the learners train, and what `load_policy` gives back."""

import functools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from agents.networks.heads import machine_output, make_head
from agents.nlm import LogicMachine
from agents.runs.folder import load_weights
from agents.training.recipes import Recipe
from frgr_gym import ARITY, InputError, OneStepTask, Task
from frgr_gym.support import checks
from frgr_gym.support.wording import suggest

SHIPPED = Path(__file__).parent / "shipped"

Observation = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Design:
    """All that it takes to build a policy again. None of it depends on n."""

    predicates: dict[str, list[str]]
    action_arity: int
    worlds: int
    one_step: bool
    depth: int
    breadth: int
    width: int
    residual: bool
    masked: bool = True  # whether it was trained with the legality mask

    @classmethod
    def of(cls, task: Task, recipe: Recipe) -> Self:
        predicates = {key: list(task.predicates[key]) for key in task.shapes}
        shape = recipe.depth, recipe.breadth, recipe.width, recipe.residual
        return cls(predicates, task.action_arity, task.worlds, isinstance(task, OneStepTask), *shape, recipe.mask)


class Policy(nn.Module):
    """Gives a logit to each flat action of a sequential task, or to each atom of a one-step task's target."""

    def __init__(self, design: Design, origin: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.design = design
        self.origin = dict(origin or {})  # what it was trained on: `env`, `arguments`, `command`
        inputs = {ARITY[key]: len(names) for key, names in design.predicates.items()}
        output = machine_output(design.action_arity, design.worlds)
        self.machine = LogicMachine(inputs, [output], design.depth, design.breadth, design.width, design.residual)
        self.new_head = functools.partial(
            make_head, inputs, self.machine.output_channels, design.action_arity, design.worlds
        )
        self.head = self.new_head()

    def forward(self, facts: Mapping[int, Tensor], present: Tensor | None = None) -> Tensor:
        return self.head(facts, self.machine(facts, present))

    def facts(self, observations: Observation) -> dict[int, Tensor]:
        """A batch of observations as the machine takes them."""
        device = self.machine.weights.device
        return {ARITY[key]: torch.from_numpy(x.astype(np.float32)).to(device) for key, x in observations.items()}

    def logits(self, observations: Observation) -> np.ndarray:
        """(batch, actions), for a batch of observations."""
        with torch.inference_mode():
            return self(self.facts(observations)).numpy(force=True)

    def act(self, observation: Observation, mask: np.ndarray | None = None) -> Any:
        """The greedy action for an observation of any n, or the actions for a vector environment's.

        Without a mask, any action that names no thing twice may be chosen.
        """
        observations, batched = self.batch_of(observation)
        logits = self.logits(observations)
        if self.design.one_step:
            conclusions = (logits > 0).astype(np.int8)
            return conclusions if batched else conclusions[0]
        allowed = self.distinct(logits.shape[1]) if mask is None else _numbers("The mask", mask)
        if allowed.shape not in (logits.shape, logits.shape[1:]):
            raise InputError(
                f"The mask must have one entry for each of {logits.shape[1]} actions; got {allowed.shape}."
            )
        actions = np.where(allowed, logits, -np.inf).argmax(1)
        return actions if batched else int(actions[0])

    def distinct(self, actions: int) -> np.ndarray:
        """The mask of the flat actions that name no thing twice."""
        return _distinct(actions, self.design.action_arity)

    def batch_of(self, observation: Observation) -> tuple[Observation, bool]:
        keys = self.design.predicates.keys()
        if not isinstance(observation, Mapping) or observation.keys() != keys:
            given = list(observation) if isinstance(observation, Mapping) else type(observation).__name__
            raise InputError(f"This policy takes a dict observation with the keys {list(keys)}; got {given}.")
        arrays = {key: _numbers(f"The observation's {key!r}", x) for key, x in observation.items()}
        batched = all(x.ndim == ARITY[key] + 2 for key, x in arrays.items())
        arrays = arrays if batched else {key: x[None] for key, x in arrays.items()}
        for key, x in arrays.items():
            if ARITY[key] and x.ndim == ARITY[key] + 2 and (not x.shape[1] or x.shape[1] % self.design.worlds):
                raise InputError(
                    f"The number of objects must be a positive multiple of {self.design.worlds}; got {x.shape[1]}."
                )
        return arrays, batched

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: values.numpy(force=True).copy() for name, values in self.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        try:
            self.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})
        except RuntimeError as error:
            raise InputError(
                f"The saved weights do not fit this machine. Train again in a new folder. {error}"
            ) from None

    def description(self) -> dict[str, Any]:
        return {"design": asdict(self.design), "origin": self.origin}


def _numbers(what: str, value: Any) -> np.ndarray:
    array = checks.array(value)
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        raise InputError(f"{what} must be an array of 0s and 1s; got {checks.show(value)}.")
    return array


@functools.lru_cache(maxsize=32)
def _distinct(actions: int, arity: int) -> np.ndarray:
    things = round(math.pow(actions, 1 / max(arity, 1)))
    named = np.sort(np.indices((things,) * arity).reshape(arity, actions), axis=0)
    return (named[1:] != named[:-1]).all(axis=0)


def as_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=torch.device(name)).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise InputError(f"The device {name!r} cannot be used here: {cause}. Use --device cpu.") from None
    return torch.device(name)


def load_policy(source: str | Path, device: str = "cpu") -> Policy:
    """The policy in a run folder or a weights file, or a shipped one by its task's name."""
    path, shipped = Path(str(source)), {file.stem: file for file in SHIPPED.glob("*.safetensors")}
    if not path.exists() or (path.is_dir() and not any(path.glob("*.json")) and str(source) in shipped):
        named = {name.lower(): file for name, file in shipped.items()}
        name = str(source).lower().removeprefix("frgr/").removesuffix("-v0")
        if name not in named:
            raise InputError(f"{source} is neither a run folder nor a shipped policy. {suggest(name, shipped)}")
        path = named[name]
    arrays, description = load_weights(path)
    try:
        policy = Policy(Design(**description["design"]), description["origin"])
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{source} holds no logic machine. Give a run of reinforce or supervised.") from None
    policy.load_arrays(arrays)
    return policy.to(as_device(device)).eval()
