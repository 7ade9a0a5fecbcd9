"""Neural LP (Yang, Yang and Cohen): learn chain rules by attending over TensorLog's operators."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.runs import command
from agents.runs.display import Display
from agents.runs.folder import WEIGHTS, open_run
from agents.runs.options import Assignments, FactsOption, Options, check_range, parse_assignments
from agents.runs.summary import Summary
from frgr_gym import InputError
from frgr_gym.facts import Facts, read_facts, read_splits
from frgr_gym.facts.sources import is_path, name_of

if TYPE_CHECKING:
    from agents.tensorlog.graph import Operator
    from agents.tensorlog.problem import Problem
    from agents.tensorlog.queries import Query

LIMITS = {"examples": 10**6, "top": 1000, "steps": 8, "rank": 256, "updates": 10**7, "batch": 4096}
LOG_EVERY = 20


@dataclass(kw_only=True)
class Config(Options):
    """Learn rules from a knowledge graph or a one-step task, or ask a saved run a query."""

    facts: FactsOption = None
    """A file of triples, a folder of facts/train/valid/test, or a folder with a file for each relation."""
    target: str | None = None
    """Learn this relation from the others. Without it, predict the links of every relation."""
    env: str | None = None
    """A one-step task to learn, in place of --facts."""
    env_arg: Assignments = ()
    """An argument for the task's constructor; may be repeated."""
    examples: int = 200
    """Instances of --env to learn from."""
    query: str | None = None
    """RELATION:NAME ranks each Y in RELATION(NAME, Y); RELATION:?:NAME, each X. The run in --out answers, if any."""
    queries: Path | None = None
    """A text file with such a query on each line."""
    answers: Path | None = None
    """A .csv file to write the answers to, in place of printing them."""
    top: int = 10
    """The most answers to each query."""
    steps: int | None = None
    """Operators in the longest rule: by default 3, and up to 6 in a sparse graph or while --env is not solved."""
    rank: int = 16
    """Rule chains for each relation; the paper has 1."""
    updates: int | None = None
    """Gradient steps: by default 600, and in link prediction from 400 up with the number of facts."""
    batch: int = 128
    """Queries in each update."""
    learning_rate: float = 0.01
    """Adam's step size at the start."""
    min_precision: float = 0.9
    """With --target, the least training precision of a rule in the program."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for option, high in LIMITS.items():
            check_range(option, getattr(self, option), 1, high)
        check_range("learning_rate", self.learning_rate, 0, 1, above=True)
        check_range("min_precision", self.min_precision, 0.01, 1)
        for option in ("target", "env", "query"):
            if getattr(self, option) == "":
                raise InputError(f"--{option} is empty. Give it a value, or leave it out.")
        if self.env and (self.facts is not None or self.target):
            raise InputError("--env brings its own facts and target. Give either --env, or --facts and --target.")
        if self.env_arg and not self.env:
            raise InputError("--env-arg is for the task that --env names. Give --env too, or leave it out.")
        if self.query and self.queries:
            raise InputError("Give either --query or --queries.")
        if not (self.learns or (self.asks and self.out)):
            raise InputError("Give --facts PATH or --env TASK to learn from, or --out RUN and --query to ask a run.")
        if self.answers:
            self._check_answers(self.answers)

    @property
    def learns(self) -> bool:
        return self.facts is not None or bool(self.env)

    @property
    def asks(self) -> bool:
        return bool(self.query or self.queries)

    def _check_answers(self, path: Path) -> None:
        if not self.asks:
            raise InputError("--answers is for the answers to --query or --queries. Give one, or leave it out.")
        if path.suffix.lower() != ".csv" or path.is_dir():
            raise InputError(f"--answers must name a .csv file, such as answers.csv; got {path}.")
        read = {Path(str(source)).resolve() for source in (self.facts, self.queries) if is_path(source)}
        if not read.isdisjoint((path.resolve(), path.resolve().parent)):
            raise InputError(f"--answers would write {path} over or among the data that is read. Name another place.")


def train(config: Config) -> dict[str, Any]:
    """Train and return the summary; with queries, their "answers" too."""
    if config.asks and config.out and (not config.learns or (config.out / WEIGHTS).exists()):
        return ask(config, config.out, None if config.facts is None else read_facts(config.facts))
    problem = load_problem(config)
    depths = [config.steps] if config.steps else problem.depths
    problem.check_size(max(depths), config.rank, config.batch)

    from agents.networks.threads import limit_threads
    from agents.tensorlog import program, report, saving

    if config.asks:  # a wrong query is refused before training
        load_queries(config, problem.labels.operators, problem.facts)
    with (
        limit_threads(config.threads),
        open_run(saving.KIND, f"{problem.name}-neural-lp", config) as run,
        Display(config.quiet) as display,
    ):
        if wide := [name for name in problem.facts if problem.facts.arity(name) > 2]:
            display.note(f"Left out, since an operator has at most two columns: {', '.join(wide)}.")
        started, update, updates = time.perf_counter(), 0, config.updates or problem.updates
        for steps in depths:
            model = problem.new_model(steps, config.rank, config.seed)
            for loss in problem.fit(model, updates, config.batch, config.learning_rate, config.seed):
                update += 1
                display.status(steps=steps, update=update, loss=loss)
                if update % LOG_EVERY == 0:
                    run.log(update, {"loss": loss})
            run.save_weights(*saving.pack(model, problem.facts))
            rules = problem.choose_rules(model)
            if not problem.needs_more_steps(rules):
                break
        seconds = time.perf_counter() - started
        summary = {"name": problem.name, "seed": config.seed, "config": config.as_json(), "seconds": seconds}
        summary |= {"updates": update, "steps": steps} | problem.examine(model, rules) | {"rules": report.listed(rules)}
        program.write_program(run, rules, problem.given)
        summary = run.save_summary(summary)
        report.show_results(display, summary)
        display.note(f"Saved in {run.path}.")
    return summary | ask(config, run.path) if config.asks else summary


def load_problem(config: Config) -> Problem:
    from agents.tensorlog.link_prediction import LinkPrediction
    from agents.tensorlog.target import HeldOutEntities, TaskInstances

    if config.env:
        return TaskInstances(config.env, parse_assignments(config.env_arg), config.examples, config.seed)
    if config.target:
        return HeldOutEntities(read_facts(config.facts), config.target, config.min_precision, config.seed)
    return LinkPrediction(name_of(config.facts), read_splits(config.facts), config.seed)


def load_queries(config: Config, heads: Sequence[Operator], facts: Facts) -> list[Query]:
    from agents.tensorlog.queries import parse_query, read_queries

    if config.queries:
        return read_queries(config.queries, heads, facts)
    return [parse_query(str(config.query), heads, facts)]


def ask(config: Config, run: Path, facts: Facts | None = None) -> dict[str, Any]:
    """Answer the queries with a saved run, from the facts that it was trained with unless others are given."""
    from agents.networks.threads import limit_threads
    from agents.tensorlog import answering, report, saving

    model, own_facts = saving.load(run)
    facts = facts or own_facts
    model.check_facts(facts)
    queries, display = load_queries(config, model.heads, facts), Display(config.quiet)
    with limit_threads(config.threads):
        by_query = answering.answer(model, own_facts, facts, queries, config.top)
    answers = [answer for found in by_query for answer in found]
    if config.answers:
        report.write_answers(config.answers, answers)
        display.note(f"Answered {sum(map(bool, by_query)):,} of {len(queries):,} queries in {config.answers}.")
    else:
        for query, found in zip(queries, by_query, strict=True):
            report.show_answers(display, query.text, found)
    return Summary({"answers": answers}, run)


if __name__ == "__main__":
    command.main(Config, train, fell_short=lambda summary: not summary.get("solved", True))
