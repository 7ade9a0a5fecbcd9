"""The sparse machine's kernels beside its plain torch path, as Markdown: python -m benchmarks.sparse IPC_FOLDER

Training is a forward and a backward pass over 64 decisions of a greedy episode on a training problem (4 on a large
one). Play scores the decisions of such an episode one after another. Both use the shipped policy, one thread and
processor time.
"""

import functools
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro

from agents.networks.sparse import portable
from agents.networks.sparse.machine import Engine, SparseMachine
from agents.networks.threads import limit_threads
from agents.planning.choices import Chooser
from agents.planning.episodes import play
from agents.planning.experience import Example, as_batch
from agents.policy import load_machine
from benchmarks import ipc
from benchmarks.markdown import header, row
from frgr_gym import AtomBatch
from frgr_gym.pddl import read_domain, read_problem

STEPS, REPEATS, SECONDS = 8, 8, 0.2


def seconds(job: Callable[[], object]) -> float:
    job()
    started, count = time.process_time(), 0
    while (spent := time.process_time() - started) < SECONDS:
        job()
        count += 1
    return spent / count


def training_ratio(machine: SparseMachine, examples: list[Example]) -> float:
    batch, repeats = as_batch(examples), np.full(len(examples), REPEATS)
    plain = seconds(
        lambda: portable.run(machine.layout, machine.parts(machine.weights), batch, repeats).sum().backward()
    )
    return plain / seconds(lambda: machine(batch, repeats).sum().backward())


def play_ratio(machine: SparseMachine, examples: list[Example]) -> float:
    problem, repeats, weights = examples[0].problem, np.array([REPEATS]), machine.parts(machine.weights.detach())
    whole = [as_batch([each]) for each in examples]
    changing = [AtomBatch.of([len(problem.objects)], [each.choice.atoms], [each.choice.options]) for each in examples]
    engine = Engine(machine, machine.weights, problem.static_atoms)
    plain = seconds(lambda: [portable.run(machine.layout, weights, batch, repeats) for batch in whole])
    return plain / seconds(lambda: [engine.logits(batch, repeats) for batch in changing])


def main(data: tyro.conf.Positional[Path]) -> None:
    header("domain", "objects", "training, times as fast", "play", "objects", "training", "play")
    for name in ipc.domains(data):
        domain, cells = read_domain(data / name / "domain.pddl"), list[object]()
        network = load_machine(name, prefer_pddl=True).network
        small, large = sorted((data / name / "training").rglob("*.pddl"))[50], ipc.problem_file(data, name, "hard", 1)
        for problem, count in zip(map(functools.partial(read_problem, domain), (small, large)), (64, 4), strict=True):
            chooser = Chooser(network, problem, keep=True)
            decisions = chooser.decisions(play(chooser, STEPS, STEPS).plan)
            examples = [Example(problem, *decision, 1) for decision in decisions if len(decision[0].options) > 1]
            drawn = [examples[i] for i in np.random.default_rng(0).integers(len(examples), size=count)]
            machine = network.get_submodule("machine")
            assert isinstance(machine, SparseMachine)
            cells += [len(problem.objects), training_ratio(machine, drawn), play_ratio(machine, examples)]
        row(name, *cells)


if __name__ == "__main__":
    with limit_threads(1):
        tyro.cli(main)
