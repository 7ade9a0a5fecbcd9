"""FRGR in a Stable-Baselines3 run."""

from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from torch.utils.hooks import RemovableHandle

from agents.frgr import FRGR
from frgr_gym import InputError


class OutcomesCallback(BaseCallback):
    """Keeps, in `solved`, how each episode of the present rollout ended."""

    solved: list[bool]

    def _on_rollout_start(self) -> None:
        self.solved = []

    def _on_step(self) -> bool:
        for row in self.locals["dones"].nonzero()[0].tolist():
            if "is_success" not in (info := self.locals["infos"][row]):
                raise InputError(f"{type(self).__name__} needs info['is_success'] at the end of each episode.")
            self.solved.append(bool(info["is_success"]))
        return True


class FRGRCallback(OutcomesCallback):
    """Adds FRGR's penalty to each update on a rollout in which an episode ended unsolved.

    The keywords are FRGR's. It acts on the policy's logic machine or, in a stock policy, on the Linear layers.
    """

    frgr: FRGR

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._options = options
        self._policy: object = None
        self._hook: RemovableHandle | None = None

    def _init_callback(self) -> None:
        if not isinstance(self.model, OnPolicyAlgorithm):
            raise InputError(f"FRGRCallback is for MaskablePPO, PPO and A2C; got {type(self.model).__name__}.")
        if self._policy is not self.model.policy:  # a second call of `learn` goes on with what the first mined
            self._policy, self.frgr = self.model.policy, FRGR(self.model.policy, **self._options)

    def _on_training_start(self) -> None:
        self._on_training_end()  # an interrupted `learn` leaves its hook
        self._hook = self.model.policy.optimizer.register_step_pre_hook(self._penalise)

    def _on_training_end(self) -> None:
        if self._hook is not None:
            self._hook.remove()

    def _on_rollout_end(self) -> None:
        for name, count in self.frgr.summary().items():
            self.logger.record(f"frgr/{name}", count)

    def _penalise(self, *_: Any) -> None:
        self.frgr.observe(failed=not all(self.solved))
        self.frgr.add_gradient()
