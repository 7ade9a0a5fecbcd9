"""Turn a trained machine into a short Datalog program, and check the program."""

import json
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from agents.runs import command
from agents.runs.options import Assignments, Options, check_pddl_options, check_range, task_arguments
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
    domain: Path | None = None
    """A PDDL domain file, for a machine that learnt from one."""
    problems: Path | None = None
    """With --domain, the folder of small problems to play, such as those of training."""
    seconds: float = 90
    """The CPU time after which the search settles for the best that it has."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("seconds", self.seconds, 0, above=True)
        check_pddl_options(self, (), ("env", "env_arg"))
        if Path(self.run).suffix.lower() == ".dl":
            raise InputError(f"{self.run} is a program already. Give a run folder, or test it with `frgr evaluate`.")


def extract(config: Config) -> dict[str, Any]:
    """Print the program and its checks, write both, and return the summary."""
    import numpy as np

    from agents.extraction import program_file, report
    from agents.extraction.translation import translate
    from agents.networks.threads import limit_threads
    from agents.programs.policy import ProgramPolicy
    from agents.runs.display import Display
    from agents.runs.folder import PROGRAM, open_run

    started, rng = time.process_time(), np.random.default_rng([config.seed, 7])
    name = Path(config.run).resolve().name.removesuffix(".safetensors")
    config = replace(config, out=config.out or Path("runs", f"{name}-program"))
    with limit_threads(config.threads):
        origin, (search, check) = _subject(config, rng)
    with limit_threads(config.threads), Display(config.quiet) as display, open_run("extract", name, config) as run:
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
        report.show_checks(display, findings, search.vocabulary.planning)
        paths = run.path / file, run.path / COUNTEREXAMPLE, config.domain
        display.note(report.verdict(findings, search.competent, *paths))
        summary = origin | {"seed": config.seed, "config": config.as_json(), "found": found}
        summary |= {"program": str(run.path / file), "rules": sum(len(each.rules) for each in definitions)}
        return run.save_summary(summary | {"seconds": seconds} | findings.summary())


def _subject(config: Config, rng: Any) -> tuple[dict[str, Any], Any]:
    """What the program's file is to say of its task, and the `Subject`."""
    from agents.evaluation.tasks import task_for
    from agents.extraction import subjects
    from agents.planning.solving import policy_for
    from agents.policy import NetworkPolicy, load_machine
    from frgr_gym.pddl import problem_files, read_domain

    if config.domain is not None and config.problems is not None:
        machine = policy_for(config.run, domain := read_domain(config.domain))
        if not isinstance(machine, NetworkPolicy):
            raise InputError(f"{config.run} is a program already. Give the run folder of its machine.")
        return {"domain": domain.name}, subjects.pddl_subject(machine, domain, problem_files(config.problems), rng)
    machine = load_machine(config.run)
    if "schema" in machine.origin:
        raise InputError(f"{config.run} learnt from facts, and has no task to play. For rules, use `frgr difflog`.")
    env, arguments, task = task_for(machine, config.run, config.env, task_arguments(config.env_arg))
    return {"env": env, "arguments": arguments}, subjects.task_subject(machine, env, arguments, task, rng)


if __name__ == "__main__":
    command.main(Config, extract, fell_short=lambda summary: not summary["found"])
