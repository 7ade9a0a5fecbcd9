"""Time the logic machine beside the textbook equations and the PyPI package `neural-logic-machine`, in one run."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
import tyro
from neural_logic_machine import NLM

from agents.nlm import LogicMachine
from agents.nlm.layout import Layout
from agents.nlm.plan import NONE, count_planes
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
]


def batches(work: Workload) -> list[tuple[dict[int, torch.Tensor], torch.Tensor]]:
    """Facts, and how many objects each instance has."""
    made = []
    for batch in range(work.batch - 7 * work.ragged, work.batch + 1):
        facts = {r: (torch.rand(batch, *[work.n] * r, c) < 0.3).float() for r, c in work.inputs.items()}
        made.append((facts, torch.randint(work.n - 3 * work.ragged, work.n + 1, (batch,))))
    return made


def steps(work: Workload) -> dict[str, Step]:
    """For each contender, a function that takes one step on each of the workload's batches."""
    data, arities = batches(work), range(work.breadth + 1)
    ours, textbook = LogicMachine(*work.shape), Textbook(*work.shape)
    masks = [torch.arange(work.n) < counts[:, None] if work.ragged else None for _, counts in data]
    calls = {
        "ours": (ours, [(facts, mask) for (facts, _), mask in zip(data, masks, strict=True)]),
        "textbook": (textbook, [(facts,) for facts, _ in data]),
    }
    if work.breadth <= 3:
        units = {(unit.layer, unit.arity) for unit in ours.structure.units}
        *hidden, last = [[work.width * ((layer, r) in units) for r in arities] for layer in range(work.depth)]
        peer = NLM(hidden, last, residual="all" if work.residual else None, mask_value=0)
        calls["peer"] = (peer, [([facts.get(r) for r in arities], counts.tolist()) for facts, counts in data])
        peer(*calls["peer"][1][0])  # its layers are lazy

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


def milliseconds(contenders: dict[str, Step], seconds: float) -> dict[str, float]:
    """Each one's median time, over three rounds in which they take turns."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(3):
        for name, step in contenders.items():
            step()
            end = time.perf_counter() + seconds / 3
            while (start := time.perf_counter()) < end:
                step()
                times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(taken) for name, taken in times.items()}


def multiply_adds(work: Workload) -> int:
    """The 16-lane multiply-adds in one step's matrix products."""
    machine = LogicMachine(*work.shape)
    plan, total = machine.engine.plan, 0
    cells = Layout(machine.structure, plan, work.n, False).cells
    for block in plan.blocks[plan.blocks["product"] != NONE]:
        arity, first = block["arity"], block["expansions"]
        for product, r in [(block["product"], arity)] + [(first + k, arity - 1) for k in range(arity) if first != NONE]:
            terms = plan.terms[plan.products[product]["first_term"] : plan.products[product]["last_term"]]
            total += plan.plane_channels[terms].sum() * -(-cells[r] // (2 * count_planes(r))) * count_planes(r)
    return int(total * work.batch * (3 if work.train else 1))


def main(seconds: float = 1.5, only: str = "", peers: bool = True) -> None:
    """Print a Markdown table.

    Args:
        seconds: how long to time each contender on each workload.
        only: time only the workloads whose name holds this.
        peers: time the peers too.
    """
    print("| workload | n | batch | ours, ms | textbook | PyPI peer | ratio | two threads | GFLOP/s |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for work in (work for work in WORKLOADS if only in work.name):
        torch.manual_seed(0)
        contenders = {name: step for name, step in steps(work).items() if peers or name == "ours"}
        with torch.set_grad_enabled(work.train):
            torch.set_num_threads(1)
            times = milliseconds(contenders, seconds)
            torch.set_num_threads(2)
            gain = times["ours"] / milliseconds({"ours": contenders["ours"]}, seconds)["ours"]
        ours, textbook, peer = (
            times.get(name, np.inf) / (8 if work.ragged else 1) for name in ("ours", "textbook", "peer")
        )
        rate = "" if work.ragged else f"{32e-6 * multiply_adds(work) / ours:.0f}"
        print(
            f"| {work.name}, {'train step' if work.train else 'forward'} | {work.n} | {work.batch} | {ours:.3g} "
            f"| {textbook:.3g} | {peer:.3g} | {min(textbook, peer) / ours:.0f}× | {gain:.2f}× | {rate} |".replace(
                "inf", "none"
            ),
            flush=True,
        )


if __name__ == "__main__":
    tyro.cli(main)
