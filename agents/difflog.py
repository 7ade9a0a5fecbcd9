"""Learn a Datalog program from examples, with Difflog (Si, Raghothaman, Heo and Naik, IJCAI 2019)."""

import time
from dataclasses import dataclass
from pathlib import Path

import tyro

from agents.datalog import format_program, format_rule
from agents.datalog.parser import MAX_ARITY
from agents.relaxation.settings import Settings
from agents.runs.command import Summary, main
from agents.runs.options import Assignments, FactsOption, check_range, parse_assignments
from frgr_gym import InputError, resolve_id
from frgr_gym.facts.sources import read_target


@dataclass(kw_only=True)
class Config(Settings):
    """Learn a Datalog program from examples."""

    folder: tyro.conf.Positional[Path | None] = None
    """Holds <Relation>.facts and <Relation>.expected files and perhaps candidates in rules.dl, or a Popper task."""
    env: str | None = None
    """A one-step task to learn, in place of a folder."""
    env_arg: Assignments = ()
    """An argument for the task, such as n=30."""
    facts: FactsOption = None
    """Your own data, in place of a folder, in any format that the other learners read."""
    target: str | None = None
    """The relation of --facts to learn from the others."""
    examples: int = 100
    """With --env: the instances to learn from."""
    invent: int = 0
    """Without candidates: how many helper relations to allow, with the columns of the first expected one."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("examples", self.examples, 1)
        check_range("invent", self.invent, 0, 8)
        if sum(source is not None for source in (self.folder, self.env, self.facts)) != 1:
            raise InputError("Give either a task folder or --env, such as --env IsGrandparent, or else --facts PATH.")
        if self.target is not None and self.facts is None:
            raise InputError("--target names a relation of --facts. Give --facts PATH too, or leave it out.")
        if self.env_arg and self.env is None:
            raise InputError("--env-arg is for the task that --env names. Leave it out with a folder.")


def train(config: Config) -> Summary:
    from agents.relaxation.problem import Problem, from_examples
    from agents.relaxation.reading import read_problem
    from agents.relaxation.report import describe, wrong_tuples
    from agents.relaxation.synthesis import solve
    from agents.runs.display import Display
    from agents.runs.folder import PROGRAM, open_run
    from agents.training.rule_examples import one_step_task, score_at_both_sizes, training_examples

    started = time.perf_counter()
    arguments = parse_assignments(config.env_arg)
    if config.facts is not None:
        inputs, name, expected = read_target(config.facts, config.target, MAX_ARITY)
        problem = Problem(dict(inputs), {name: expected})
    elif config.env is None:
        folder = Path(config.folder or ".")
        name, problem = folder.resolve().name, read_problem(folder)
    else:
        task = one_step_task(config.env, arguments)
        name, problem = task.name, from_examples(training_examples(task, config.examples, config.seed))
    problem = problem.with_invented(config.invent)

    with open_run("difflog", name, config) as run, Display(config.quiet) as display:
        result = solve(problem, config, display.status)
        seconds = time.perf_counter() - started
        solved = result.status == "solved"
        warning = "" if solved else "// Not a solution: wrong.txt lists the tuples that it gets wrong.\n\n"
        run.write(PROGRAM, warning + format_program(problem.program(result.rules)))
        if result.errors:
            run.write("wrong.txt", wrong_tuples(result))
        display.close()
        display.note(describe(problem, config, result))

        test = {} if config.env is None else score_at_both_sizes(result.rules, config.env, arguments, config.seed)
        if test:
            rows = [(n, *scores.values()) for n, scores in test.items()]
            display.table(("n", "instances", "success rate", "accuracy"), rows, "On fresh instances:")
        general = all(scores["success_rate"] == 1 for scores in test.values())
        if solved and not general:
            display.note("The program fits its examples, but it is not the target. Try more --examples.")
        display.note(f"The program is in {run.path / PROGRAM}.")
        return run.save_summary(
            {
                "env": config.env and resolve_id(config.env),
                "seed": config.seed,
                "config": config.as_json(),
                "graduated": solved and general,
                "status": result.status,
                "seconds": seconds,
                "candidates": result.candidates,
                "updates": result.steps,
                "rules": [format_rule(rule) for rule in result.rules],
                "missing": len(result.missing),
                "spurious": len(result.spurious),
                "precision": result.precision,
                "recall": result.recall,
                "test": test,
            }
        )


if __name__ == "__main__":
    main(Config, train)
