"""Running trials on a Ray cluster. Its workers need not see our disk: a run's folder travels there and back."""

import dataclasses
import logging
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agents.runs.folder import CHECKPOINT, RECORD, SUMMARY, lock
from agents.sweeps.plan import Trial
from agents.sweeps.workers import ATTEMPTS, Crash, Outcome, Outcomes, train
from frgr_gym import InputError
from frgr_gym.support.atomic import write_atomically

Files = dict[str, bytes]


def run_on_ray(trials: Sequence[Trial], address: str) -> Outcomes:
    """Yield each trial as it ends."""
    ray = _connect(address)
    try:
        remote = ray.remote(max_retries=ATTEMPTS - 1)(_train_elsewhere)
        running = {
            remote.options(num_cpus=trial.config.threads, num_gpus=_gpus(trial)).remote(
                trial.learner, trial.config, _pack(trial.config.out)
            ): trial
            for trial in trials
        }
        while running:
            (reference,), _ = ray.wait(list(running))
            trial = running.pop(reference)
            try:
                outcome, files = ray.get(reference)
            except ray.exceptions.RayError as error:
                outcome, files = Crash.of(error), {}
            _unpack(files, trial.config.out)
            yield trial, outcome
    finally:
        ray.shutdown()  # which also cancels whatever still runs


def _gpus(trial: Trial) -> int:
    return int(trial.config.device.startswith("cuda"))


def _connect(address: str) -> Any:
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray. In the frgr-gym checkout: pip install '.[ray]'") from None
    try:
        if address != "auto":  # Ray would keep trying a wrong address for minutes
            url = urlsplit(address if "://" in address else f"//{address}")
            if not (url.hostname and url.port):
                raise ValueError("expected HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((url.hostname, url.port), timeout=5).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot use a Ray cluster at {address!r} ({error}). Start one with `ray start --head`, or leave out --ray."
        ) from error
    return ray


def _train_elsewhere(learner: str, config: Any, files: Files) -> tuple[Outcome, Files]:
    with tempfile.TemporaryDirectory(prefix="frgr-") as scratch:
        _unpack(files, Path(scratch))
        return train(learner, dataclasses.replace(config, out=Path(scratch))), _pack(Path(scratch))


def _pack(folder: Path) -> Files:
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*") if file.is_file()}


def _unpack(files: Files, folder: Path) -> None:
    with lock(folder):
        # In the order of a run, so that a kill leaves a folder that can be resumed, and no summary of other weights.
        if files:
            (folder / SUMMARY).unlink(missing_ok=True)
        for name in sorted(files, key=lambda name: (name != RECORD, name != CHECKPOINT, name == SUMMARY)):
            write_atomically(folder / name, files[name])
