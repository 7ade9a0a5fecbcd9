"""Time the `fast` preset to graduation, beside what the paper's schedule costs on the textbook machine."""

import statistics
from pathlib import Path

import numpy as np
import torch
import tyro

from agents import sweep
from agents.evaluation import scoring
from agents.evaluation.playing import play
from agents.networks.heads import machine_output
from agents.policy import load_machine
from agents.sweeps.named import TWELVE
from agents.sweeps.results import Results
from agents.training.recipes import Recipe, recipe_for
from benchmarks.machine import milliseconds
from benchmarks.markdown import header, row
from benchmarks.published import TABLE_1
from frgr_gym import ARITY, Episodes, SequentialTask, make_task
from tests.agents.nlm.textbook import Textbook

FRESH = 2000
EXAM_BATCHES = (1, 16)  # the textbook sits its exams at whichever is cheaper


def paper_epoch(name: str) -> tuple[float, Recipe]:
    """The seconds of one `paper`-preset epoch at its largest size, with its share of an exam; and that recipe.

    Only the machine and Adam are charged: not the environments, the head or FRGR.
    """
    task = make_task(name)
    recipe, schedule = recipe_for(task, "paper")
    if sequential := isinstance(task, SequentialTask):
        task = make_task(name, n=schedule.last)
    state = task.generate(np.random.default_rng(0), 200)
    length = play(Episodes.expert, task, state)[1].mean() if sequential else 1
    facts = {ARITY[key]: torch.tensor(x).float() for key, x in task.observe(state).items()}
    output = machine_output(task.action_arity, task.worlds)
    inputs = {r: x.shape[-1] for r, x in facts.items()}
    machine = Textbook(inputs, [output], recipe.depth, recipe.breadth, recipe.width, recipe.residual)
    adam = torch.optim.Adam(machine.parameters(), lr=0)

    def forward(batch: int) -> torch.Tensor:
        return machine({r: x[:batch] for r, x in facts.items()})[output]

    def update() -> None:
        adam.zero_grad()
        forward(round(recipe.batch * length)).sum().backward()
        adam.step()

    steps = {str(batch): torch.no_grad()(lambda batch=batch: forward(batch)) for batch in EXAM_BATCHES}
    ms = milliseconds(steps | {"update": update}, 0.6)
    playing = length * ms["1"] if sequential else 0
    exam = schedule.final_exam * length * min(ms[str(batch)] / batch for batch in EXAM_BATCHES)
    return recipe.epoch * (playing + ms["update"] + exam / schedule.interval) / 1000, recipe


def worst_at_training_size(name: str, out: Path, runs: list[dict[str, str]]) -> float:
    """The lowest success of a graduate on fresh instances, as it was trained on them."""
    scores = []
    for run in runs:
        policy = load_machine(out / "default" / f"{name}-{run['seed']}")
        task = make_task(name, n=int(run["lesson"]))
        scores.append(scoring.score(policy, task, FRESH, int(run["seed"]))["success_rate"])
    return min(scores)


def main(out: Path = Path("sweeps/schedule"), seeds: str = "0-9") -> None:
    """Run the sweep `fast`, one run at a time, into a new folder (or resume it), and print a row for each task."""
    csv = Path(sweep.sweep(sweep.Config("fast", seeds=(seeds,), out=out, jobs=1, quiet=True))["csv"])
    torch.set_num_threads(1)
    runs = Results(csv).rows
    header(
        "task",
        "median s",
        "paper's schedule, s",
        "ratio",
        "episodes",
        "paper's",
        "updates",
        "paper's",
        "worst graduate",
    )
    for name in TWELVE:
        ours = [run for (env, _, _), run in runs.items() if env == name]
        seconds, episodes, updates = (
            statistics.median(float(run[column]) for run in ours) for column in ("seconds", "episodes", "updates")
        )
        (cost, paper), epochs = paper_epoch(name), TABLE_1[name, "frgr"].epochs
        worst = worst_at_training_size(name, out, [run for run in ours if run["graduated"] == "True"])
        counts = episodes, epochs * paper.epoch * paper.batch, updates, epochs * paper.epoch
        times = f"{seconds:.1f}", f"{cost * epochs:,.0f}", f"{cost * epochs / seconds:,.0f}×"
        row(name, *times, *(f"{count:,.0f}" for count in counts), f"{worst:.2%}")


if __name__ == "__main__":
    tyro.cli(main)
