"""Test a trained policy on fresh instances of any size."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import tyro

from agents.runs import command
from agents.runs.folder import WEIGHTS, load_weights
from agents.runs.options import (
    Application,
    Assignments,
    FactsOption,
    Options,
    check_pddl_options,
    check_range,
    task_arguments,
)
from frgr_gym import InputError


@dataclass(kw_only=True)
class Config(Options):
    """Test a trained policy on fresh instances of any size."""

    run: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="RUN")] = field(kw_only=False)
    """A run folder, a program.dl, or the name of a shipped policy such as Path."""
    n: int | None = None
    """The size; by default the task's small and large test sizes."""
    episodes: int = 100
    """How many instances."""
    seed: int = 0
    """For the instances, and for the moves of a task with chance."""
    reflect_seconds: float = 3.0
    """If instances fail, the CPU time for finding what they share and a small one to replay; 0 for none."""
    env: str | None = None
    """The task, if it is not the one that the policy was trained on, or is registered by a module of your own."""
    env_arg: Assignments = ()
    """An argument for the task's constructor, over those of the run. May be repeated."""
    instance: Annotated[Path | None, tyro.conf.arg(metavar="FILE.json")] = None
    """Solve your own instance and print the plan, or the conclusions. Its size is read from it, unless --n is given."""
    video: Annotated[Path | None, tyro.conf.arg(metavar="FILE.gif")] = None
    """Film your instance, or else a fresh one of the first size tested."""
    facts: FactsOption = None
    """New data, for a run that learnt from --facts."""
    domain: Path | None = None
    """A PDDL domain file, for a run that learnt from one."""
    problems: Path | None = None
    """With --domain, the folder of problems to solve."""
    timeout: float = 60.0
    """The seconds that each of those may take."""
    search: bool = False
    """If greedy play fails on one, let the policy guide a search."""
    out: Path | None = None
    """With --facts, the folder for what is inferred; runs/<target>-<data>-0 by default."""
    device: str = "cpu"
    """A torch device, such as cuda."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("reflect_seconds", self.reflect_seconds, 0, 10**6)
        check_range("episodes", self.episodes, 1, 10**7)
        check_range("timeout", self.timeout, 0, above=True)
        check_pddl_options(
            self, ("timeout", "search"), ("n", "episodes", "env", "env_arg", "instance", "video", "facts")
        )
        if self.facts is None and self.out is not None:
            raise InputError("--out is for what --facts infers. Give --facts PATH too, or leave it out.")
        if self.facts is not None and (self.env or self.env_arg):
            raise InputError("--env brings its own facts. Give either --env or --facts.")
        if self.facts is not None and (self.instance or self.video):
            raise InputError("--instance and --video are for a task's policy. Leave them out with --facts.")
        if self.video is not None:
            video = self.video
            if video.suffix.lower() != ".gif" or video.is_dir():
                raise InputError(f"--video must name a .gif file, such as out.gif; got {video}.")
            if not video.parent.is_dir():
                raise InputError(f"There is no folder {video.parent} for --video. Make it first.")


def evaluate(config: Config) -> dict[str, Any]:
    """Print and return the scores, by size, or the solution of the given instance."""
    if Path(config.run, WEIGHTS).is_file() and load_weights(config.run)[1].get("kind") == "neural_lp":
        from agents.tensorlog import applying

        return applying.apply(_application(config))
    if config.facts is not None:
        from agents.neighbourhoods.applying import apply

        return apply(_application(config))

    from agents.evaluation import scoring, tasks
    from agents.evaluation.instances import read_instance
    from agents.evaluation.solutions import Solution
    from agents.networks.threads import limit_threads
    from agents.policy import load_policy
    from agents.runs.display import Display
    from agents.training.recipes import sizes_to_test, task_to_test

    if config.domain is not None and config.problems is not None:
        from agents.planning.coverage import coverage

        with limit_threads(config.threads), Display(config.quiet) as display:
            how = config.timeout, config.search, config.device
            return coverage(config.run, config.domain, config.problems, *how, display)

    policy = load_policy(config.run, config.device)
    env, arguments, task = tasks.task_for(policy, config.run, config.env, task_arguments(config.env_arg), config.n)
    with limit_threads(config.threads), Display(config.quiet) as display:
        if config.instance is not None:
            solution = Solution.by(policy, *read_instance(config.instance, env, arguments, config.n), config.seed)
            display.note(solution.words())
            summary = solution.summary()
        else:
            sizes = sizes_to_test(task) if config.n is None else [config.n]
            tested = [task_to_test(env, arguments, n) for n in sizes]
            failures: scoring.Failures = {}
            test = {str(t.n): scoring.score(policy, t, config.episodes, config.seed, failures=failures) for t in tested}
            summary = {"test": test}
            scoring.show(display, test)
            if failures and config.reflect_seconds:
                from agents.failures.report import report

                summary["reflection"] = report(display, config, policy, env, arguments, failures)
            if config.video is not None:
                solution = Solution.by(policy, tested[0], next(scoring.fresh(tested[0], 1, config.seed)), config.seed)
        if config.video is not None:
            solution.save_gif(config.video)
            display.note(f"The video is in {config.video}")
    return {"env": env, **summary}


def _application(config: Config) -> Application:
    return Application(**{spec.name: getattr(config, spec.name) for spec in fields(Application)})


if __name__ == "__main__":
    command.main(Config, evaluate, fell_short=lambda summary: not summary.get("solved", True))
