"""A policy is anything that acts. `load_policy` gives back one that acts by a trained network or by a program."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import torch

from agents.networks.acting import LogitPolicy
from agents.networks.dense import DenseNetwork
from agents.networks.interface import Network, Observations
from agents.networks.looped import LoopedNetwork
from agents.networks.shape import Shape
from agents.networks.sparse.network import SparseNetwork
from agents.nlm.limits import require_memory
from agents.programs.policy import ProgramPolicy
from agents.runs.folder import PROGRAM, WEIGHTS, load_weights
from frgr_gym import InputError, OneStepTask, Signature, Task
from frgr_gym.core.signature import OBJECT
from frgr_gym.support import checks
from frgr_gym.support.wording import suggest

MODELS: dict[str, type[Network]] = {"dense": DenseNetwork, "looped": LoopedNetwork, "sparse": SparseNetwork}
SHIPPED = Path(__file__).parent / "shipped"


class Policy(Protocol):
    """All that evaluation asks of a policy."""

    signature: Signature
    one_step: bool  # whether it predicts a target's atoms, in place of choosing an action
    masked: bool  # whether it is to be told which actions are legal
    origin: dict[str, Any]  # what it was trained on: `env`, `arguments`, `config`

    def act(self, observation: Observations, mask: np.ndarray | None = None) -> Any:
        """The action for an observation of any n, or the actions for a batch. Equal inputs give equal actions."""

    def require_room(self, objects: int, states: int = 1) -> None:
        """Refuse a size that would not fit in memory, before an instance of it is drawn."""


class NetworkPolicy(LogitPolicy):
    """Has its logits from a network."""

    def __init__(self, signature: Signature, shape: Shape, one_step: bool, masked: bool = True) -> None:
        self.network = MODELS[checks.choice("model", shape.model, MODELS)](signature, shape)
        self.signature, self.one_step, self.masked = signature, one_step, masked
        self.origin: dict[str, Any] = {}

    @classmethod
    def for_task(cls, task: Task, shape: Shape, masked: bool = True) -> Self:
        return cls(task.signature, shape, isinstance(task, OneStepTask), masked)

    def logits(self, observations: Observations, allowed: np.ndarray | None = None) -> np.ndarray:
        with torch.inference_mode():
            return self.network(observations, allowed).numpy(force=True)

    def require_room(self, objects: int, states: int = 1) -> None:
        require_memory(self.network.bytes_needed(objects, states), objects)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: values.numpy(force=True).copy() for name, values in self.network.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        try:
            self.network.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})
        except RuntimeError as error:
            raise InputError(f"The saved weights do not fit this network. Train it again. {error}") from None

    def description(self) -> dict[str, Any]:
        """All that it takes to build the policy again, as JSON."""
        design = {spec.name: getattr(self.network.shape, spec.name) for spec in fields(Shape)}
        design |= {"signature": self.signature.to_json(), "one_step": self.one_step, "masked": self.masked}
        return {"design": design, "origin": self.origin}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        design = description["design"]
        if "signature" in design:
            signature = Signature.from_json(design["signature"])
        else:  # as release 0.1.0 wrote it
            signature = Signature.of(design["predicates"], {"act": [OBJECT] * design["action_arity"]}, design["worlds"])
        shape = Shape(**{spec.name: design[spec.name] for spec in fields(Shape) if spec.name in design})
        policy = cls(signature, shape, design["one_step"], design.get("masked", True))
        policy.origin = dict(description["origin"])
        return policy


def as_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=torch.device(name)).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise InputError(f"The device {name!r} cannot be used here: {cause}. Use --device cpu.") from None
    return torch.device(name)


def load_policy(source: str | Path, device: str = "cpu", prefer_pddl: bool = False) -> NetworkPolicy | ProgramPolicy:
    """The policy in a run folder, a weights file or a .dl file, or a shipped one by its task's name."""
    path = Path(str(source))
    if (path / PROGRAM).is_file() and not (path / WEIGHTS).exists():
        path /= PROGRAM
    if path.suffix.lower() != ".dl" or path.is_dir():
        return load_machine(source, device, prefer_pddl)
    return ProgramPolicy.read(path)


def load_machine(source: str | Path, device: str = "cpu", prefer_pddl: bool = False) -> NetworkPolicy:
    """As `load_policy`, where a program would not serve."""
    folders = (SHIPPED, SHIPPED / "pddl") if prefer_pddl else (SHIPPED / "pddl", SHIPPED)  # both have a blocks world
    path, shipped = Path(str(source)), {file.stem: file for each in folders for file in each.glob("*.safetensors")}
    if not path.exists() or (path.is_dir() and not any(path.glob("*.json")) and str(source) in shipped):
        named = {name.lower(): file for name, file in shipped.items()}
        name = str(source).lower().removeprefix("frgr/").removesuffix("-v0")
        if name not in named:
            raise InputError(f"{source} is neither a run folder nor a shipped policy. {suggest(name, shipped)}")
        path = named[name]
    arrays, description = load_weights(path)
    try:
        policy = NetworkPolicy.from_description(description)
    except KeyError, TypeError, AttributeError:
        raise InputError(f"{source} holds no policy. Give a run of reinforce or supervised.") from None
    policy.load_arrays(arrays)
    policy.network.to(as_device(device)).eval()
    return policy
