"""Turn a trained machine into a short Datalog program, and check the program."""

import json
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from agents.runs import command
from agents.runs.options import Assignments, Options, check_range, task_arguments
from frgr_gym import InputError

NEAREST, COUNTEREXAMPLE = "nearest.dl", "counterexample.json"


@dataclass(kw_only=True)
class Config(Options):
    """Turn a trained machine into a short Datalog program, and check the program."""

    run: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="RUN")] = field(kw_only=False)
    """A run folder, or the name of a shipped policy such as Path."""
    out: Path | None = None
    """The folder for program.dl; runs/<RUN>-program by default. If it is taken, the next free name is used."""
    env: str | None = None
    """The task, if it is not the one that the machine was trained on, or is registered by a module of your own."""
    env_arg: Assignments = ()
    """An argument for the task's constructor, over those of the run. May be repeated."""
    seconds: float = 90
    """The CPU time after which the search settles for the best that it has."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("seconds", self.seconds, 0, above=True)
        if Path(self.run).suffix.lower() == ".dl":
            raise InputError(f"{self.run} is a program already. Give a run folder, or test it with `frgr evaluate`.")


def extract(config: Config) -> dict[str, Any]:
    """Print the program and its checks, write both, and return the summary."""
    import numpy as np

    from agents.evaluation.tasks import task_for
    from agents.extraction import program_file, report, subjects
    from agents.extraction.translation import translate
    from agents.networks.threads import limit_threads
    from agents.policy import PROGRAM, load_machine
    from agents.programs.policy import ProgramPolicy
    from agents.runs.display import Display
    from agents.runs.folder import open_run

    started, rng = time.process_time(), np.random.default_rng([config.seed, 7])
    machine = load_machine(config.run)
    if "schema" in machine.origin:
        raise InputError(f"{config.run} learnt from facts, and has no task to play. For rules, use `frgr difflog`.")
    env, arguments, task = task_for(machine, config.run, config.env, task_arguments(config.env_arg))
    origin = {"env": env, "arguments": arguments}
    name = Path(config.run).resolve().name.removesuffix(".safetensors")
    config = replace(config, out=config.out or Path("runs", f"{name}-program"))
    with limit_threads(config.threads), Display(config.quiet) as display, open_run("extract", name, config) as run:
        search, check = subjects.task_subject(machine, env, arguments, task, rng)
        rules = search.run(started + config.seconds, display.status)
        definitions = translate(rules, search.vocabulary)
        text = program_file.format_file(definitions, search.vocabulary, origin)
        seconds = time.process_time() - started
        display.close()
        display.note(f"\n{program_file.format_rules(definitions, search.vocabulary)}\n")

        findings = check(ProgramPolicy(text), rules)
        found = findings.good and search.competent
        run.write(file := PROGRAM if found else NEAREST, text)
        if findings.counterexample is not None:
            run.write(COUNTEREXAMPLE, json.dumps(findings.counterexample) + "\n")
        report.show_checks(display, findings)
        display.note(report.verdict(findings, search.competent, run.path / file, run.path / COUNTEREXAMPLE))
        summary = origin | {"seed": config.seed, "config": config.as_json(), "found": found}
        summary |= {"program": str(run.path / file), "rules": sum(len(each.rules) for each in definitions)}
        return run.save_summary(summary | {"seconds": seconds} | findings.summary())


if __name__ == "__main__":
    command.main(Config, extract, fell_short=lambda summary: not summary["found"])
