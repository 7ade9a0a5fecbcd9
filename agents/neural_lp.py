"""Neural LP (Yang, Yang and Cohen): learn chain rules by attending over TensorLog's operators."""

import time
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
from frgr_gym.facts.sources import name_of

if TYPE_CHECKING:
    from agents.tensorlog.problem import Problem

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
    top: int = 10
    """The most answers to show."""
    steps: int | None = None
    """Operators in the longest rule: 3 by default, and with --env up to 6 while the rules are not exact."""
    rank: int = 16
    """Rule chains summed for each relation; 1 is the paper's model."""
    updates: int = 600
    """Gradient steps."""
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
        if not (self.facts is not None or self.env or (self.query and self.out)):
            raise InputError("Give --facts PATH or --env TASK to learn from, or --out RUN and --query to ask a run.")


def train(config: Config) -> dict[str, Any]:
    """Train and return the summary; with a query, its "answers" too."""
    if (
        config.query
        and config.out
        and ((config.facts is None and not config.env) or (Path(config.out) / WEIGHTS).exists())
    ):
        return ask(config, Path(config.out), None if config.facts is None else read_facts(config.facts))
    problem = load_problem(config)
    depths = [config.steps] if config.steps else problem.depths
    problem.check_size(max(depths), config.rank, config.batch)

    from agents.networks.threads import limit_threads
    from agents.tensorlog import answering, report, saving

    if config.query:
        answering.parse_query(config.query, problem.labels.operators, problem.facts)
    with (
        limit_threads(config.threads),
        open_run(saving.KIND, f"{problem.name}-neural-lp", config) as run,
        Display(config.quiet) as display,
    ):
        if wide := [name for name in problem.facts if problem.facts.arity(name) > 2]:
            display.note(f"Left out, since an operator has at most two columns: {', '.join(wide)}.")
        started, update = time.perf_counter(), 0
        for steps in depths:
            model = problem.new_model(steps, config.rank, config.seed)
            for loss in problem.fit(model, config.updates, config.batch, config.learning_rate, config.seed):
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
        run.write("program.dl", report.program_text(rules, given=[operator.relation for operator in model.operators]))
        summary = run.save_summary(summary)
        report.show_results(display, summary)
        display.note(f"Saved in {run.path}.")
    return summary | ask(config, run.path) if config.query else summary


def load_problem(config: Config) -> "Problem":
    from agents.tensorlog.link_prediction import LinkPrediction
    from agents.tensorlog.target import HeldOutEntities, TaskInstances

    if config.env:
        return TaskInstances(config.env, parse_assignments(config.env_arg), config.examples, config.seed)
    if config.target:
        return HeldOutEntities(read_facts(config.facts), config.target, config.min_precision, config.seed)
    return LinkPrediction(name_of(config.facts), read_splits(config.facts), config.seed)


def ask(config: Config, run: Path, facts: Facts | None = None) -> dict[str, Any]:
    """Answer the query with a saved run, from the facts that it was trained with unless others are given."""
    from agents.networks.threads import limit_threads
    from agents.tensorlog import answering, report, saving

    assert config.query
    model, own_facts = saving.load(run)
    with limit_threads(config.threads):
        answers = answering.answer(model, own_facts, facts or own_facts, config.query, config.top)
    report.show_answers(Display(config.quiet), config.query, answers)
    return Summary({"answers": answers}, run)


if __name__ == "__main__":
    command.main(Config, train, fell_short=lambda summary: not summary.get("solved", True))
