"""Time the `fast` preset to graduation, beside what the paper's schedule costs on the textbook machine."""

import statistics
from pathlib import Path

import numpy as np
import torch
import tyro

from agents import sweep
from agents.learning import rollouts, scoring
from agents.learning.heads import machine_output
from agents.learning.recipes import recipe_for
from agents.policy import load_policy
from agents.sweeps.named import TWELVE
from agents.sweeps.results import Results
from benchmarks.machine import milliseconds
from benchmarks.published import TABLE_1
from frgr_gym import ARITY, Episodes, SequentialTask, make_task
from tests.agents.nlm.textbook import Textbook

FRESH = 2000
EXAM_BATCHES = (1, 16)  # the textbook sits its exams at whichever is cheaper


def paper_epoch(name: str) -> tuple[float, int]:
    """The seconds and the updates of one epoch of the `paper` preset at its largest size, with its share of an exam.

    Only the machine and Adam are charged: not the environments, the head or FRGR.
    """
    task = make_task(name)
    recipe, schedule = recipe_for(task, "paper")
    if sequential := isinstance(task, SequentialTask):
        task = make_task(name, n=schedule.last)
    state = task.generate(np.random.default_rng(0), 200)
    length = rollouts.play(Episodes.expert, task, state)[1].mean() if sequential else 1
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
    return recipe.epoch * (playing + ms["update"] + exam / schedule.interval) / 1000, recipe.epoch


def worst_at_training_size(name: str, out: Path, rows: list[dict[str, str]]) -> float:
    """The lowest success of a graduate on fresh instances, as it was trained on them."""
    scores = []
    for row in rows:
        policy = load_policy(out / "default" / f"{name}-{row['seed']}")
        task = make_task(name, n=int(row["lesson"]))
        batches = scoring.fresh(task, FRESH, int(row["seed"]))
        scores.append(np.concatenate([scoring.passes(policy, 0, task, state) for state in batches]).mean())
    return min(scores)


def main(out: Path = Path("sweeps/schedule"), seeds: str = "0-9") -> None:
    """Run the sweep `fast`, one run at a time, into a new folder (or resume it), and print a row for each task."""
    csv = Path(sweep.sweep(sweep.Config("fast", seeds=(seeds,), out=out, jobs=1, quiet=True))["csv"])
    torch.set_num_threads(1)
    print("| task | median s | paper's schedule, s | ratio | episodes | paper's | updates | paper's | worst graduate |")
    print("|---" * 9 + "|")
    for name in TWELVE:
        rows = [row for (env, _, _), row in Results(csv).rows.items() if env == name]
        seconds, episodes, updates = (
            statistics.median(float(row[column]) for row in rows) for column in ("seconds", "episodes", "updates")
        )
        (cost, batches), epochs = paper_epoch(name), TABLE_1[name, "frgr"].epochs
        batch = recipe_for(make_task(name), "paper")[0].batch
        worst = worst_at_training_size(name, out, [row for row in rows if row["graduated"] == "True"])
        print(
            f"| {name} | {seconds:.1f} | {cost * epochs:,.0f} | {cost * epochs / seconds:,.0f}× | {episodes:,.0f} "
            f"| {epochs * batches * batch:,.0f} | {updates:,.0f} | {epochs * batches:,.0f} | {worst:.2%} |",
            flush=True,
        )


if __name__ == "__main__":
    tyro.cli(main)
