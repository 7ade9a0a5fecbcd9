"""The peak memory of a process that draws one large instance and runs a policy on it."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from agents.policy import NetworkPolicy
from agents.training.recipes import recipe_for
from benchmarks.markdown import header, row
from frgr_gym import make_task

CASES = [("Path", 200), ("IsUncle", 200), ("BlocksWorld", 500)]


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str, n: int) -> tuple[object, ...]:
    torch.set_num_threads(1)
    rng, small, task = np.random.default_rng(0), make_task(name), make_task(name, n=n)
    policy = NetworkPolicy.for_task(task, recipe_for(task)[0])
    policy.logits(small.observe(small.draw(rng, 1)))  # loads the kernels
    before, observations = peak_bytes(), task.observe(task.draw(rng, 1))
    policy.logits(observations)
    start = time.thread_time()
    policy.logits(observations)
    seconds = time.thread_time() - start
    return name, n, task.objects, f"{peak_bytes() / 1e6:,.0f}", f"{before / 1e6:,.0f}", f"{seconds:.2f}"


def main() -> None:
    """Print a Markdown table."""
    header("task", "n", "objects", "peak, MB", "of which the libraries", "seconds a forward pass")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_process:
        for case in CASES:
            row(*fresh_process.submit(measure, *case).result())


if __name__ == "__main__":
    main()
