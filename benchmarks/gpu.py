"""Time the logic machine on a GPU, beside the textbook equations there and our kernels on one core."""

import time
from dataclasses import replace

import torch
import tyro

from benchmarks.machine import BLOCKS, FAMILY, PATH, Step, milliseconds, steps
from benchmarks.markdown import header, row

WORKLOADS = [
    FAMILY,
    PATH,
    BLOCKS,
    replace(PATH, batch=1, train=False),
    replace(PATH, batch=1024),
    replace(FAMILY, n=50, batch=16),
    replace(PATH, n=50, batch=64, train=False),
    replace(FAMILY, n=100, batch=8, train=False),
]


def waited_for(step: Step) -> Step:
    return lambda: (step(), torch.cuda.synchronize())


def main(seconds: float = 1.2) -> None:
    """Print a Markdown table of wall-clock milliseconds."""
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a GPU, and a build of torch with CUDA.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    header("workload", "n", "batch", "ours, GPU", "textbook, GPU", "ours, one core", "core ÷ GPU", "our peak, MB")
    torch.set_num_threads(1)
    for work in WORKLOADS:
        on_gpu = steps(work, "cuda", peer=False)
        contenders = {name: waited_for(step) for name, step in on_gpu.items()}
        with torch.set_grad_enabled(work.train):
            torch.cuda.reset_peak_memory_stats()
            contenders["ours"]()
            peak = torch.cuda.max_memory_allocated() / 2**20
            times = milliseconds(contenders | {"core": steps(work, peer=False)["ours"]}, seconds, time.perf_counter)
        cells = [f"{taken:.3g}" for taken in times.values()]
        row(work.label, str(work.n), str(work.batch), *cells, f"{times['core'] / times['ours']:.2g}×", f"{peak:,.0f}")


if __name__ == "__main__":
    tyro.cli(main)
