"""Neural LP's speed and results, as the Markdown tables of docs/neural-lp.md.

python -m benchmarks.neural_lp KG_FOLDER {links,rules,tasks,beyond,speed} [--seeds 3] [--csv results/neural_lp.csv]

KG_FOLDER holds a folder for each graph; `--graphs` names those for `links`. Times are CPU seconds on one thread.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Literal

import numpy as np
import pandas as pd
import torch
import tyro

from agents import evaluate
from agents.datalog import read_program
from agents.datalog.database import Database
from agents.neural_lp import Config, train
from agents.tensorlog.program import PREFIX, PROGRAM
from agents.tensorlog.splits import Splits
from benchmarks.markdown import header, row
from frgr_gym.facts import Facts, read_splits, write_facts
from tests.agents.tensorlog.graphs import families

GRAPHS = ("family", "umls", "kinship", "WN18RR", "FB15k-237", "WN18RR_v1", "fb237_v1")
TARGETS = ("uncle", "aunt", "nephew", "niece", "father", "mother")
TASKS = ("HasFather", "HasSister", "IsGrandparent", "IsMGUncle", "AdjacentToRed", "4-Connectivity", "6-Connectivity")
BEYOND = ("IsUncle", "1-OutDegree", "2-OutDegree")


def spread(values):
    return f"{mean(values):.3f} ({min(values):.3f}–{max(values):.3f})"


def whole_command(*options):
    """CPU seconds and peak megabytes of the command, from start to exit."""
    child = subprocess.Popen([sys.executable, "-m", "agents.neural_lp", *options, "--quiet"])
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        # A child's ru_maxrss starts from its parent's, so the peak is read from Linux instead.
        if "VmHWM" in (status := Path(f"/proc/{child.pid}/status").read_text()):
            peak = int(status.split("VmHWM:")[1].split()[0])
        time.sleep(0.2)
    assert ended[1] == 0
    return round(ended[2].ru_utime + ended[2].ru_stime, 1), peak // 1024


def speed(data, seeds, scratch):
    """Families in which two hubs, the sexes, each touch half of the people."""
    header("facts", "link prediction", "--target uncle", "1,000 queries")
    for count in (10, 100):
        facts, path, asked = families(count, children=8), scratch / f"{count}.csv", scratch / "queries.txt"
        men = {x for name in ("son", "husband") for x, _ in facts[name]}
        facts |= Facts({"sex": [(name, "male" if name in men else "female") for name in facts.entities]})
        write_facts(path, facts)
        triples = np.random.default_rng(0).choice(facts.triples(), 500)
        asked.write_text("".join(f"{relation}:{x}\n{relation}:?:{y}\n" for x, relation, y in triples))
        costs = (
            whole_command("--facts", path, "--out", scratch / f"links-{count}"),
            whole_command("--facts", path, "--out", scratch / f"uncle-{count}", "--target", "uncle"),
            whole_command("--queries", asked, "--out", scratch / f"links-{count}"),
        )
        row(f"{facts.size:,}", *(f"{seconds:.0f} s, {peak} MB" for seconds, peak in costs))


def program_mrr(run, graph):
    """The test's MRR if an entity scores the best precision among the rules of program.dl that derive it."""
    splits, rules = Splits(read_splits(graph), seed=0), read_program(run / PROGRAM).rules
    reported, database = json.loads((run / "summary.json").read_text())["rules"], Database(splits.training)
    index, heads, asked = (
        splits.facts.index,
        splits.test.operators,
        {*zip(*splits.test.edges[:2].tolist(), strict=True)},
    )
    places, scores = {head.relation: place for place, head in enumerate(heads) if not head.inverse}, defaultdict(dict)
    for rule, figures in sorted(zip(rules, reported, strict=True), key=lambda pair: pair[1]["precision"]):
        if (head := places.get(rule.head.relation.removeprefix(PREFIX))) is not None:
            for x, y in database.consequences([rule]):
                for query, answer in (((index[x], head), index[y]), ((index[y], head + 1), index[x])):
                    if query in asked:
                        scores[query][answer] = figures["precision"]
    ranks = []
    for source, head, answer in splits.test.edges.T.tolist():
        everyone = np.zeros(len(index))
        everyone[list(scores[source, head])] = list(scores[source, head].values())
        own, everyone[splits.known.targets(source, head)] = everyone[answer], -1
        ranks.append(1 + np.count_nonzero(everyone > own) + np.count_nonzero(everyone == own) / 2)
    return np.mean(1 / np.array(ranks))


def link_run(graph, seed, scratch):
    """A row of the results file. A graph that has a twin named `<graph>_ind` is scored on that."""
    run, twin = Path(tempfile.mkdtemp(dir=scratch)), graph.with_name(f"{graph.name}_ind")
    seconds, peak = whole_command("--facts", graph, "--seed", str(seed), "--out", run)
    scores = summary = json.loads((run / "summary.json").read_text())
    if twin.is_dir():
        graph, scores = twin, evaluate.evaluate(evaluate.Config(str(run), facts=twin, out=run / "twin", quiet=True))
    figures = {"table": "links", "data": graph.name, "target": "", "rank": summary["config"]["rank"], "seed": seed}
    figures |= {key: summary[key] for key in ("steps", "updates", "solved")} | {"rules": len(summary["rules"])}
    figures |= scores["test"] | {"valid_mrr": scores["valid"]["mrr"], "program_mrr": program_mrr(run, graph)}
    figures |= {f"{part}_mrr": scores[f"test_{part}_only"]["mrr"] for part in ("chains", "prior")}
    return figures | {"cpu_seconds": seconds, "peak_mb": peak}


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
        else:
            lowest = min((rule["held_out_precision"] or 0 for rule in run["rules"]), default=0)
            figures |= run["test"] | {"lowest_rule_precision": lowest}
        rows.append(figures)
    return pd.DataFrame(rows)


def by_seed(values):
    return ", ".join(map(str, values))


def links(data, seeds, scratch, graphs=GRAPHS):
    header("graph", "MRR", "hits@1", "hits@10", "chains alone", "prior alone", "program.dl alone", "CPU s", "MB")
    for name in graphs:
        yield (found := pd.DataFrame(link_run(data / name, seed, scratch) for seed in range(seeds)))
        means = (f"{found[key].mean():.3f}" for key in ("hits@1", "hits@10", "chains_mrr", "prior_mrr", "program_mrr"))
        row(found.data[0], spread(found.mrr), *means, f"{found.cpu_seconds.mean():.0f}", found.peak_mb.max())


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


def main(
    data: Path, table: Table, /, seeds: int = 3, csv: Path | None = None, graphs: tuple[str, ...] = GRAPHS
) -> None:
    """Print a table, and keep a row for each of its runs in --csv."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        measure = partial(links, graphs=graphs) if table == "links" else TABLES[table]
        for found in measure(data, seeds, Path(scratch)) or ():
            if csv:
                record(csv, found)


if __name__ == "__main__":
    tyro.cli(main)
