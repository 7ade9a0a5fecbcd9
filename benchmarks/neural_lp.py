"""Neural LP's speed and results, as the Markdown tables of docs/neural-lp.md.

python -m benchmarks.neural_lp KG_FOLDER {speed,links,rules,tasks,beyond} [--seeds 3] [--csv results/neural_lp.csv]

KG_FOLDER holds family, umls and kinship in Neural LP's splits. Times are CPU seconds on one thread.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Literal
from unittest import mock

import numpy as np
import pandas as pd
import torch
import tyro

from agents.neural_lp import Config, train
from agents.tensorlog.inference import Scores
from agents.tensorlog.link_prediction import LinkPrediction
from benchmarks.markdown import header, row
from frgr_gym.facts import read_splits, write_facts
from tests.agents.tensorlog import matrices
from tests.agents.tensorlog.graphs import families

TARGETS = ("uncle", "aunt", "nephew", "niece", "father", "mother")
TASKS = ("HasFather", "HasSister", "IsGrandparent", "IsMGUncle", "AdjacentToRed", "4-Connectivity", "6-Connectivity")
BEYOND = ("IsUncle", "1-OutDegree", "2-OutDegree")


def spread(values):
    return f"{mean(values):.3f} ({min(values):.3f}–{max(values):.3f})"


def epoch(problem, rank, batch=128, updates=None):
    """Seconds for one pass over the training queries, scaled up from `updates` if given. The first is not timed."""
    batches = -(-problem.examples // batch)
    losses = problem.fit(problem.new_model(3, rank, seed=0), 1 + (updates or batches), batch, 0.01, seed=0)
    next(losses)
    started = time.process_time()
    timed = len(list(losses))
    return (time.process_time() - started) * batches / timed


def epoch_on_matrices(problem, rank, sparse):
    """The same controller, loss and optimiser. A batch is 128 columns of entities, whatever the rank."""
    operators = matrices.operator_matrices(problem.graph, sparse)

    def infer(graph, attention, *batch):
        scores = matrices.scores(graph, operators, attention, *batch)
        rows, entities = np.nonzero(scores.detach().numpy())
        return Scores(rows, entities, scores[rows, entities])

    with mock.patch("agents.tensorlog.model.infer", infer):
        return epoch(problem, rank, batch=128 // rank, updates=5 if sparse else 1)


def whole_command(path, scratch):
    """CPU seconds and peak memory of the command with its defaults, from start to exit."""
    out = tempfile.mkdtemp(dir=scratch)
    child = subprocess.Popen([sys.executable, "-m", "agents.neural_lp", "--facts", path, "--out", out, "--quiet"])
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        # A child's ru_maxrss starts from its parent's, so the peak is read from Linux instead.
        if "VmHWM" in (status := Path(f"/proc/{child.pid}/status").read_text()):
            peak = int(status.split("VmHWM:")[1].split()[0])
        time.sleep(0.05)
    assert ended[1] == 0
    return f"{ended[2].ru_utime + ended[2].ru_stime:.1f}", peak // 1024


def speed(data, seeds, scratch):
    graphs = {name: data / name for name in ("family", "umls", "kinship")}
    for name, count in (("generated, 1×", 110), ("generated, 10×", 1100)):
        graphs[name] = scratch / f"{count}.csv"
        write_facts(graphs[name], families(count, children=8))
    header("graph", "entities", "facts", "rank", "epoch, s", "on torch.sparse", "on dense matrices", "command, s", "MB")
    for name, path in graphs.items():
        problem = LinkPrediction(name, read_splits(path), seed=0)
        for rank in (16, 1) if name == "family" else (16,):
            ours, peers = epoch(problem, rank), ["", ""]
            if name == "family":
                times = (epoch_on_matrices(problem, rank, sparse) for sparse in (True, False))
                peers = [f"{seconds:,.0f} ({seconds / ours:,.0f}×)" for seconds in times]
            whole = whole_command(path, scratch) if rank == 16 else ("", "")
            row(
                name, f"{len(problem.facts.entities):,}", f"{problem.facts.size:,}", rank, f"{ours:.1f}", *peers, *whole
            )


def runs(table, data, seeds, scratch, **options):
    """A run for each seed, and its row of the results file."""
    rows = []
    for seed in range(seeds):
        config = Config(seed=seed, out=Path(tempfile.mkdtemp(dir=scratch)), quiet=True, **options)
        started = time.process_time()
        run = train(config)
        figures = {"table": table, "data": data, "target": config.target, "rank": config.rank, "seed": seed}
        figures |= {key: run[key] for key in ("steps", "updates", "solved")}
        figures |= {"cpu_seconds": round(time.process_time() - started, 1), "rules": len(run["rules"])}
        if config.env:
            large = max(run["test"], key=int)
            figures |= {"large_n": int(large), "large_success_rate": run["test"][large]["success_rate"]}
        elif config.target:
            lowest = min((rule["held_out_precision"] or 0 for rule in run["rules"]), default=0)
            figures |= run["test"] | {"lowest_rule_precision": lowest}
        else:
            figures |= run["test"] | {"valid_mrr": run["valid"]["mrr"]}
        rows.append(figures)
    return pd.DataFrame(rows)


def by_seed(values):
    return ", ".join(map(str, values))


def links(data, seeds, scratch):
    header("graph", "rank", "MRR", "hits@1", "hits@10", "CPU s")
    for name in ("family", "umls", "kinship"):
        for rank in (16, 1):
            yield (found := runs("links", name, seeds, scratch, facts=data / name, rank=rank))
            hits = (f"{found[key].mean():.3f}" for key in ("hits@1", "hits@10"))
            row(name, rank, spread(found.mrr), *hits, f"{found.cpu_seconds.mean():.0f}")


def rules(data, seeds, scratch):
    header("target", "rules, by seed", "lowest precision of a rule", "recall", "CPU s")
    for target in TARGETS:
        yield (found := runs("rules", "family", seeds, scratch, facts=data / "family", target=target))
        lowest = f"{found.lowest_rule_precision.min():.3f}"
        row(target, by_seed(found.rules), lowest, spread(found.recall), f"{found.cpu_seconds.mean():.0f}")


def tasks(data, seeds, scratch, names=TASKS):
    header("task", "seeds with exact rules", "steps, by seed", "large n", "success there", "CPU s")
    for env in names:
        yield (found := runs("tasks", env, seeds, scratch, env=env))
        solved, success = f"{found.solved.sum()} of {seeds}", spread(found.large_success_rate)
        row(env, solved, by_seed(found.steps), found.large_n[0], success, f"{found.cpu_seconds.mean():.0f}")


def beyond(data, seeds, scratch):
    return tasks(data, seeds, scratch, BEYOND)


def record(path, found):
    """Put the runs in the file, in place of its earlier runs of the same settings."""
    rows = pd.concat([pd.read_csv(path), found]) if path.exists() else found
    key = ["table", "data", "target", "rank", "seed"]
    rows = rows.fillna({"target": ""}).drop_duplicates(key, keep="last").sort_values(key)
    rows.to_csv(path, index=False, float_format="%.4g")


TABLES = {table.__name__: table for table in (speed, links, rules, tasks, beyond)}
Table = Literal["speed", "links", "rules", "tasks", "beyond"]


def main(data: Path, table: Table, /, seeds: int = 3, csv: Path | None = None) -> None:
    """Print a table, and keep a row for each of its runs in --csv."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for found in TABLES[table](data, seeds, Path(scratch)) or ():
            if csv:
                record(csv, found)


if __name__ == "__main__":
    tyro.cli(main)
