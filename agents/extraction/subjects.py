"""What a program is extracted from: a machine and its task, at the sizes that the search and the checks use."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from agents.extraction import checks, one_step, sequential
from agents.extraction.arenas import Arena, TaskArena
from agents.extraction.features import Rules
from agents.extraction.playing import by_machine, play
from agents.extraction.problems import Entry, ProblemArena
from agents.extraction.teaching import Teacher
from agents.policy import NetworkPolicy
from agents.programs.policy import ProgramPolicy
from agents.programs.vocabulary import Vocabulary
from frgr_gym import InputError, OneStepTask, Task, make_task
from frgr_gym.pddl import Domain, read_problem

LABELLED_SIZES = (3, 5, 7, 9, 11)  # of a sequential task; all are raised alike if the task has no such sizes
LARGE_SIZE, LARGE_STARTS = 25, 32
CHECKED_SIZES = (10, 50)
ONE_STEP_TRIED, ONE_STEP_CHECKED = (1, 2), (1, 5)  # times the task's default size
# Of PDDL problems: the most objects in one that is used, and in one that is labelled; the size of the first group.
MOST_OBJECTS, LABELLED_OBJECTS, FEWEST_PROBLEMS = 256, 40, 12


class Search(Protocol):
    vocabulary: Vocabulary
    competent: bool  # whether the machine plays well enough to have a rule

    def run(self, deadline: float, report: Callable[..., None]) -> Rules: ...


class Subject(NamedTuple):
    search: Search
    check: Callable[[ProgramPolicy, Rules], checks.Findings]


def task_subject(
    machine: NetworkPolicy, env: str, arguments: Mapping[str, Any], task: Task, rng: np.random.Generator
) -> Subject:
    vocabulary = Vocabulary(task.signature, machine.one_step)

    def at(sizes: Iterable[int]) -> list[Any]:
        """The task at those of these sizes that its arguments allow, or else as it is."""
        tasks = []
        for n in sorted({min(max(n, task.min_n), task.max_n) for n in sizes}):
            with contextlib.suppress(InputError):
                (sized := make_task(env, **arguments, n=n)).generate(rng, 1)
                tasks.append(sized)
        return tasks or [task]

    def arenas(sizes: Iterable[int]) -> list[Arena]:
        return [TaskArena(each, machine, vocabulary) for each in at(sizes)]

    if isinstance(task, OneStepTask):
        tried, checked = (at(task.default_n * k for k in times) for times in (ONE_STEP_TRIED, ONE_STEP_CHECKED))
        machine.require_room(tried[-1].objects)
        search = one_step.Search(tried, machine, vocabulary, rng)
        return Subject(search, lambda policy, _: checks.check_answers(policy, machine, checked, rng))
    shift = max(task.min_n - LABELLED_SIZES[0], 0)
    labelled, (large,) = arenas(n + shift for n in LABELLED_SIZES), arenas([LARGE_SIZE + shift])
    return playing_subject(labelled, large, arenas(CHECKED_SIZES), rng)


def pddl_subject(machine: NetworkPolicy, domain: Domain, files: Sequence[Path], rng: np.random.Generator) -> Subject:
    """The search learns from the small problems that the machine solves, and the checks use them all."""
    vocabulary = Vocabulary(domain.signature, one_step=False, planning=True)
    problems = sorted((read_problem(domain, file) for file in files), key=lambda problem: len(problem.objects))
    problems = [each for each in problems if len(each.objects) <= MOST_OBJECTS and not each.is_goal(each.initial)]
    if not problems:
        raise InputError(f"Give problems that need a move and have up to {MOST_OBJECTS} objects, as for training.")
    entries = [Entry(problem, machine.network, vocabulary) for problem in problems]
    every = ProblemArena(entries, vocabulary)
    played = play(every, by_machine, every.draw(rng, len(entries)), rng)
    for entry, length in itertools.compress(zip(entries, played.lengths.tolist(), strict=True), played.solved):
        entry.horizon = 3 * length + 10
    if played.solved.mean() >= 0.5:  # or else the search will see that the machine is not competent
        entries = list(itertools.compress(entries, played.solved))
    small = sum(len(entry.problem.objects) <= LABELLED_OBJECTS for entry in entries)
    count = max(min(small, 2 * len(entries) // 3), FEWEST_PROBLEMS)
    groups = entries[:FEWEST_PROBLEMS], entries[:count], entries[count:] or entries
    smallest, labelled, large = (ProblemArena(group, vocabulary) for group in groups)
    return playing_subject([smallest, labelled], large, [every], rng)


def playing_subject(labelled: list[Arena], large: Arena, fresh: list[Arena], rng: np.random.Generator) -> Subject:
    teachers, small = [Teacher(arena, rng) for arena in labelled], (labelled[:-1] or labelled)[: sequential.SMALL_SIZES]
    search = sequential.Search(teachers, Teacher(large, rng, LARGE_STARTS))
    return Subject(search, lambda policy, rules: checks.check_play(policy, rules, teachers[-1], fresh, small))
