"""Time the logic machine beside the textbook equations and the PyPI package `neural-logic-machine`, in one run."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
import tyro
from neural_logic_machine import NLM
from numba import njit

from agents.nlm import LogicMachine
from agents.nlm.layout import Layout, aligned
from agents.nlm.plan import NONE
from agents.nlm.vectors import CHANNEL_TILE, LANES, add_times_one_pair, channel_tile, fill, load, store
from benchmarks.markdown import header, row
from tests.agents.nlm.textbook import Textbook

Step = Callable[[], object]


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: dict[int, int]
    output: int
    depth: int
    breadth: int
    residual: bool
    n: int
    batch: int
    train: bool = True
    width: int = 8
    ragged: bool = False  # the batch's size and its padding change at every call

    @property
    def shape(self) -> tuple:
        return self.inputs, [self.output], self.depth, self.breadth, self.width, self.residual

    @property
    def label(self) -> str:
        return f"{self.name}, {'train step' if self.train else 'forward'}"


FAMILY = Workload("family", {2: 4}, 2, 4, 3, False, 20, 4)
PATH = Workload("Path", {1: 2, 2: 1}, 1, 5, 3, True, 12, 32)
BLOCKS = Workload("BlocksWorld", {2: 12}, 1, 7, 2, True, 26, 32)
WORKLOADS = [
    FAMILY,
    replace(FAMILY, n=100, batch=1, train=False),
    PATH,
    replace(PATH, n=50, batch=1, train=False),
    replace(PATH, batch=1, train=False),
    BLOCKS,
    replace(BLOCKS, batch=1, train=False),
    Workload("6-Connectivity", {2: 1}, 2, 8, 3, True, 10, 4),
    Workload("2-OutDegree", {2: 1}, 1, 5, 4, True, 10, 4),
    replace(PATH, name="Path, ragged", ragged=True),
    Workload("Sorting", {2: 6}, 2, 3, 2, True, 30, 16),
    Workload("width 16", {1: 3, 2: 5}, 1, 4, 3, False, 15, 8, width=16),
    Workload("width 4", {0: 1, 1: 3, 2: 2}, 2, 5, 3, True, 16, 8, width=4),
    replace(PATH, name="Path, first lesson", n=4, batch=8),
]


def batches(work: Workload) -> list[tuple[dict[int, torch.Tensor], torch.Tensor]]:
    """Facts, and how many objects each instance has."""
    made = []
    for batch in range(work.batch - 7 * work.ragged, work.batch + 1):
        facts = {r: (torch.rand(batch, *[work.n] * r, c) < 0.3).float() for r, c in work.inputs.items()}
        made.append((facts, torch.randint(work.n - 3 * work.ragged, work.n + 1, (batch,))))
    return made


def steps(work: Workload, device: str = "cpu", peer: bool = True) -> dict[str, Step]:
    """For each contender, a function that takes one step on each of the workload's batches."""
    data = [({r: x.to(device) for r, x in facts.items()}, counts) for facts, counts in batches(work)]
    ours, textbook = LogicMachine(*work.shape).to(device), Textbook(*work.shape).to(device)
    masks = [torch.arange(work.n) < counts[:, None] if work.ragged else None for _, counts in data]
    calls = {
        "ours": (ours, [(facts, mask) for (facts, _), mask in zip(data, masks, strict=True)]),
        "textbook": (textbook, [(facts,) for facts, _ in data]),
    }
    if peer and work.breadth <= 3:
        arities = range(work.breadth + 1)
        units = {(unit.layer, unit.arity) for unit in ours.structure.units}
        *hidden, last = [[work.width * ((layer, r) in units) for r in arities] for layer in range(work.depth)]
        package = NLM(hidden, last, residual="all" if work.residual else None, mask_value=0)
        calls["peer"] = (package, [([facts.get(r) for r in arities], counts.tolist()) for facts, counts in data])
        package(*calls["peer"][1][0])  # its layers are lazy

    def step_of(model: torch.nn.Module, arguments: list[tuple]) -> Step:
        parameters = list(model.parameters())

        def train() -> None:
            for given in arguments:
                for parameter in parameters:
                    parameter.grad = None
                parameters[0].data.neg_()  # as in training, no step sees the weights of the one before
                model(*given)[work.output].sum().backward()

        def infer() -> None:
            for given in arguments:
                model(*given)

        return train if work.train else infer

    return {name: step_of(*call) for name, call in calls.items()}


def milliseconds(
    contenders: dict[str, Step], seconds: float, clock: Callable[[], float] = time.thread_time
) -> dict[str, float]:
    """Each one's median time, over three rounds in which they take turns."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(3):
        for name, step in contenders.items():
            step()
            end = clock() + seconds / 3
            while (start := clock()) < end:
                step()
                times[name].append(clock() - start)
    return {name: 1000 * statistics.median(taken) for name, taken in times.items()}


def on_threads(threads: int, step: Step) -> Step:
    return lambda: (torch.set_num_threads(threads), step())


@njit
def multiply_and_add(numbers: np.ndarray, count: int) -> None:
    """As many 16-lane multiply-adds as the processor can do, all in registers."""
    tile = channel_tile(fill(0.0))
    for i in range(count // CHANNEL_TILE):
        tile = add_times_one_pair(numbers, 0, 2, load(numbers, i % 8 * LANES), tile)
    for i in range(CHANNEL_TILE):
        store(numbers, (8 + i) * LANES, tile[i])


def limits(work: Workload) -> dict[str, Step]:
    """Steps that do nothing but the multiply-adds of a workload's products, or a copy of the values that it stores."""
    machine = LogicMachine(*work.shape)
    plan, count = machine.engine.plan, 0
    layout, units = Layout(machine.structure, plan, work.n, work.train), plan.blocks[plan.blocks["product"] != NONE]
    for block in units:
        arity, first = block["arity"], block["expansions"]
        for product, r in [(block["product"], arity)] + [(first + k, arity - 1) for k in range(arity) if first != NONE]:
            terms = plan.terms[plan.products[product]["first_term"] : plan.products[product]["last_term"]]
            passes = np.where(terms < units[0]["plane"], 2, 3) if work.train else 1  # the inputs need no gradient
            count += work.batch * int((plan.plane_channels[terms] * passes).sum()) * layout.cells[r] // 2
    numbers, (source, target) = aligned(16 * LANES), np.ones((2, work.batch * layout.values), np.float32)
    return {"arithmetic": lambda: multiply_and_add(numbers, count), "memory": lambda: np.copyto(target, source)}


def main(seconds: float = 1.2, only: str = "", peers: bool = True) -> None:
    """Print a Markdown table. Its last columns are our time over that of the arithmetic alone, and of a copy alone.

    Args:
        seconds: how long to time each contender on each workload.
        only: time only the workloads whose name holds this.
        peers: time the peers too.
    """
    timed = "ours, ms", "textbook", "PyPI peer"
    header("workload", "n", "batch", *timed, "ratio", "two threads", "÷ arithmetic", "÷ memory")
    for work in (work for work in WORKLOADS if only in work.name):
        torch.manual_seed(0)
        torch.set_num_threads(1)
        contenders = {name: step for name, step in steps(work, peer=peers).items() if peers or name == "ours"}
        with torch.set_grad_enabled(work.train):
            times = milliseconds(contenders, seconds) | milliseconds(limits(work), seconds / 10)
            threaded = {name: on_threads(count, contenders["ours"]) for name, count in (("one", 1), ("two", 2))}
            wall = milliseconds(threaded, seconds / 2, time.perf_counter)
        ours, calls = times["ours"], len(batches(work))
        others = [times[name] for name in ("textbook", "peer") if name in times]
        cells = [work.label, str(work.n), str(work.batch)]
        cells += [f"{times[name] / calls:.3g}" if name in times else "" for name in ("ours", "textbook", "peer")]
        cells += [f"{min(others) / ours:.0f}×" if others else "", f"{wall['one'] / wall['two']:.2f}×"]
        cells += ["" if work.ragged else f"{ours / times[name]:.1f}" for name in ("arithmetic", "memory")]
        row(*cells)


if __name__ == "__main__":
    tyro.cli(main)
