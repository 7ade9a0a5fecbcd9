"""What every training of a network shares: the learner, the tally, progress, checkpoints and the summary."""

import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor

from agents.frgr.reflection import report
from agents.networks.interface import Observations
from agents.networks.threads import limit_threads
from agents.policy import NetworkPolicy, as_device
from agents.runs.display import Display
from agents.runs.folder import Run, open_run
from agents.training.learner import Learner
from agents.training.options import MachineOptions
from agents.training.recipes import Recipe
from frgr_gym import AtomBatch

CHECKPOINT_SECONDS = 2.0
LOGS_AN_EPOCH = 10
REFLECTION = "reflection.txt"
FREE_ON_RESUMING = ("max_epochs", "test_episodes", "test_seconds", "threads", "device")


@dataclass
class Tally:
    seconds: float = 0.0
    batches: int = 0
    episodes: int = 0
    updates: int = 0
    exam_episodes: int = 0
    restarts: int = 0
    loss: float = 0.0
    has_graduate: bool = False  # the folder's weights are a graduate's, and only another graduate may replace them


class Loop(ABC):
    """One run. A command calls `backward` and `step`, and ends each batch with `review`. A subclass sets the exams."""

    run: Run
    display: Display
    learner: Learner
    _resumed_graduate = False  # `_restore` may say that the checkpoint is a graduate's

    def __init__(
        self, kind: str, name: str, config: MachineOptions, recipe: Recipe, policy: NetworkPolicy, free: Iterable = ()
    ) -> None:
        """`kind` is the command, `name` names the run folder, and `free` adds to FREE_ON_RESUMING."""
        self.config, self.recipe, self.policy = config, recipe, policy
        self._open_run = functools.partial(open_run, kind, name, config, (*FREE_ON_RESUMING, *free), self._resume)
        policy.origin["config"] = config.as_json() | {"out": None}
        policy.network.to(as_device(config.device))
        self.rng, self.tally = np.random.default_rng([config.seed, 4]), Tally()

    @property
    @abstractmethod
    def done(self) -> bool:
        """Whether the exams say that training is over."""

    @property
    @abstractmethod
    def promotions(self) -> int:
        """How many times the learning rate has decayed."""

    @abstractmethod
    def _sample(self) -> Observations | AtomBatch:
        """States to calibrate new weights on."""

    @abstractmethod
    def _examine(self, solved: np.ndarray) -> None:
        """Note how a batch went, hold an exam if one is due, and start afresh if stuck."""

    @abstractmethod
    def _status(self) -> tuple[dict[str, Any], dict[str, str]]:
        """How far training has come: as metrics, and as fields of the status line."""

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """The subclass's part of a checkpoint."""

    @abstractmethod
    def _restore(self, state: Mapping[str, Any]) -> None:
        """Take that part back from a whole checkpoint."""

    @contextmanager
    def open(self) -> Iterator[Self]:
        """Claim a run folder, and resume if asked to. Bad input is found first, so that it leaves no folder behind."""
        with limit_threads(self.config.threads):
            self.new_learner()
            with self._open_run() as self.run, Display(self.config.quiet) as self.display:
                if self.tally.batches:
                    self.display.note(f"Resuming {self.run.path} at update {self.tally.updates}.")
                    self._find_graduate()
                self._started = self._saved = time.perf_counter()
                yield self

    @property
    def finished(self) -> bool:
        return self.done or self.tally.batches >= self.recipe.max_epochs * self.recipe.epoch

    def backward(self, loss: Tensor) -> None:
        loss.backward()
        self.tally.loss = loss.item()

    def step(self) -> None:
        self.learner.optimiser.step(self.recipe.learning_rate * self.recipe.learning_rate_decay**self.promotions)
        self.tally.updates += 1

    def review(self, solved: np.ndarray) -> None:
        """End a batch: examine, report, and save."""
        tally = self.tally
        tally.batches += 1
        tally.episodes += len(solved)
        self._examine(solved)

        now = time.perf_counter()
        tally.seconds, self._started = tally.seconds + now - self._started, now
        if tally.batches % max(1, self.recipe.epoch // LOGS_AN_EPOCH) == 0 or self.finished:
            self._report()
        if now - self._saved >= CHECKPOINT_SECONDS or self.finished:
            self._save()

    def new_learner(self) -> None:
        sample = self._sample()
        self.learner = Learner(
            self.policy.network, self.recipe, self.config.frgr, sample, int(self.rng.integers(2**63))
        )

    def _announce(self, event: str, detail: str) -> None:
        seconds = self.tally.seconds + time.perf_counter() - self._started
        self.display.note(f"{seconds:6.1f} s  {event}: {detail}")
        self.run.log(self.tally.updates, {"event": event} | self._status()[0])

    def _report(self) -> None:
        tally, frgr, (metrics, fields) = self.tally, self.learner.frgr_summary(), self._status()
        values = metrics | {"loss": tally.loss, "seconds": tally.seconds}
        self.run.log(tally.updates, values | {name: frgr[name] for name in ("minings", "pattern_size")})
        self.display.status(
            **fields,
            updates=tally.updates,
            FRGR_pattern=f"{frgr['pattern_size']} weights" if self.config.frgr else "off",
            time=f"{tally.seconds:.1f} s",
        )

    def _save(self) -> None:
        parts = {"recipe": asdict(self.recipe), **self._state(), "learner": self.learner.state_dict()}
        parts |= {"tally": asdict(self.tally), "rng": self.rng.bit_generator.state}
        self.run.save_checkpoint(parts, data=["curriculum"])  # a task's instances may hold infinite distances
        if not self.tally.has_graduate:
            self._save_weights()
        self._saved = time.perf_counter()

    def _save_weights(self) -> None:
        self.run.save_weights(self.policy.arrays(), self.policy.description())

    def _resume(self, state: Mapping[str, Any]) -> None:
        self.recipe = Recipe(**state["recipe"] | {"max_epochs": self.recipe.max_epochs})
        self._restore(state)
        self.learner.load_state_dict(state["learner"])
        self.tally, self.rng.bit_generator.state = Tally(**state["tally"]), state["rng"]

    def _find_graduate(self) -> None:
        """Protect a graduate that ended the last session. A kill may have left it in the checkpoint alone."""
        summary = self.run.load_summary()
        summarised = summary.get("graduated") is True and summary.get("updates") == self.tally.updates
        if self._resumed_graduate and not summarised:
            self._save_weights()
        self.tally.has_graduate |= summarised or self._resumed_graduate

    def _end_training(self, outcome: str, graduated: bool) -> None:
        tally = self.tally
        self.display.close()
        self._replaces_result = graduated or not tally.has_graduate
        if self._replaces_result:
            self._save_weights()
        self.display.note(
            f"{outcome} after {tally.seconds:.1f} s, {tally.episodes:,} episodes, {tally.updates:,} updates."
        )
        kept = "" if self._replaces_result else ", which keeps the weights and the summary of its last graduate"
        self.display.note(f"The run is in {self.run.path}{kept}")
        if frgr := self.learner.frgr:
            self.run.write(REFLECTION, text := report(frgr, self.policy.network.column_names()))
            self.display.note(f"{text.splitlines()[0]} See {REFLECTION}.")

    def _summarise(self, first: Mapping[str, Any], test: Mapping[str, Any]) -> dict[str, Any]:
        """Return the summary, and write it if the folder holds these weights. It may be called again with more."""
        counts = ("seconds", "episodes", "updates", "exam_episodes", "restarts")
        summary = {
            **first,
            "seed": self.config.seed,
            "config": self.config.as_json(),
            "epochs": self.tally.batches / self.recipe.epoch,
            **{name: getattr(self.tally, name) for name in counts},
            "frgr": self.learner.frgr_summary(),
            "test": test,
        }
        return self.run.save_summary(summary) if self._replaces_result else summary
