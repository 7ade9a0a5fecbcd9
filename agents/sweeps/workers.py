"""Running trials on this machine's cores. Every trial ends in an outcome, whatever happens to its worker."""

import importlib
import os
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from agents.runs.crashes import in_users_code
from agents.sweeps.plan import Trial

ATTEMPTS = 3  # for a trial whose worker dies; one that raises would only raise again


@dataclass(frozen=True)
class Crash:
    error: str
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Crash:
        message = in_users_code(error) or f"{type(error).__name__}: {error}"
        return cls(" ".join(message.split()), "".join(traceback.format_exception(error)))


Outcome = dict[str, Any] | Crash  # the run's summary, if it has one
Outcomes = Generator[tuple[Trial, Outcome]]


def train(learner: str, config: Any) -> Outcome:
    try:
        return importlib.import_module(learner).train(config)
    except (Exception, SystemExit) as error:
        return Crash.of(error)


def run_locally(trials: Sequence[Trial], jobs: int | None) -> Outcomes:
    """Yield each trial as it ends.

    `joblib.Parallel` gives up every running job when one worker dies, and cannot say whose it was. So each worker is
    a joblib pool of its own, which it keeps from run to run, with torch loaded.
    """
    jobs = jobs or max(1, cpu_count() // max(trial.config.threads for trial in trials))
    waiting = deque((trial, 1) for trial in trials)
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future, tuple[ProcessPoolExecutor, Trial, int]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                worker, (trial, attempt) = idle.pop() if idle else _new_worker(), waiting.popleft()
                try:
                    running[worker.submit(train, trial.learner, trial.config)] = worker, trial, attempt
                except BrokenProcessPool:  # it died between two runs
                    waiting.appendleft((trial, attempt))
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            worker, trial, attempt = running.pop(future)
            if not (death := future.exception()):
                idle.append(worker)
                yield trial, future.result()
                continue
            worker.shutdown(kill_workers=True)
            if attempt < ATTEMPTS:
                waiting.appendleft((trial, attempt + 1))
            else:
                yield trial, Crash.of(death)
    finally:
        for worker in [*idle, *(worker for worker, _, _ in running.values())]:
            worker.shutdown(kill_workers=True)


def _new_worker() -> ProcessPoolExecutor:
    # A learner sets torch's threads itself; NumPy's would otherwise be one for each core, in every worker.
    return ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"})


def _follow(driver: int) -> None:
    """Leave Ctrl-C to the driver, and end when it does: an orphan would keep its run's folder locked."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps its parent's id
        threading.Thread(target=watch, daemon=True).start()
