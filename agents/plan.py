"""Solve a PDDL problem with a trained policy."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import tyro

from agents.runs import command
from agents.runs.conforming import conform
from agents.runs.options import check_range
from frgr_gym import InputError
from frgr_gym.support.atomic import write_atomically
from frgr_gym.support.wording import counted


@dataclass(kw_only=True)
class Config:
    """Solve a PDDL problem with a trained policy, and print or write the plan once it has been validated."""

    run: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="RUN")] = field(kw_only=False)
    """A run folder, a program.dl, or the name of a shipped policy such as ferry."""
    domain: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="DOMAIN")] = field(kw_only=False)
    """The domain file."""
    problem: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="PROBLEM")] = field(kw_only=False)
    """The problem file."""
    plan_file: Path | None = None
    """Write the plan here, in place of printing it."""
    timeout: float = 60.0
    """Give up this many seconds after starting to read the files."""
    search: bool = False
    """If greedy play fails, let the policy guide a search."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        conform(self)
        check_range("timeout", self.timeout, 0, above=True)
        if (file := self.plan_file) is not None:
            if file.is_dir() or not file.parent.is_dir():
                raise InputError(f"--plan-file must name a file in a folder that exists; got {file}.")
            if file.suffix.lower() == ".pddl" or file.resolve() in (self.domain.resolve(), self.problem.resolve()):
                raise InputError(f"--plan-file would write a plan over {file}. Give a name such as p01.plan.")


def plan(config: Config) -> dict[str, Any]:
    """Return whether the problem was `solved`, with the `plan` as a list of lines, its `cost` and the `seconds`."""
    from agents.networks.threads import limit_threads
    from agents.planning.solving import policy_for, solve
    from agents.runs.display import Display
    from frgr_gym.pddl import read_domain, read_problem

    started, domain = time.monotonic(), read_domain(config.domain)
    policy, problem = policy_for(config.run, domain), read_problem(domain, config.problem)
    with limit_threads(1), Display(config.quiet) as display:
        outcome = solve(policy, problem, started + config.timeout, config.search)
        seconds = time.monotonic() - started
        if outcome.plan is None:
            advice = "Raise --timeout" if seconds >= config.timeout else "Train on more problems"
            display.note(
                f"No plan was found in {seconds:.1f} s. {advice}{'' if config.search else ', or add --search'}."
            )
        elif config.plan_file is None:
            display.note(problem.plan_text(outcome.plan).rstrip())
        else:
            write_atomically(config.plan_file, problem.plan_text(outcome.plan))
            how = "by search" if outcome.searched else "without search"
            steps = counted(len(outcome.plan), "step")
            display.note(f"A plan of {steps} was found {how} in {seconds:.1f} s, and is in {config.plan_file}")
    return outcome.summary() | {"plan": [str(action) for action in outcome.plan or ()], "seconds": seconds}


if __name__ == "__main__":
    command.main(Config, plan, fell_short=lambda summary: not summary["solved"])
