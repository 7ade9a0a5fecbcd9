"""Reading and stepping PDDL beside plado, as Markdown: python -m benchmarks.pddl FOLDER

FOLDER holds the IPC 2023 learning track: DOMAIN/domain.pddl, DOMAIN/testing/SIZE/p01.pddl and solutions/. A case is
the middle test problem of a domain and size. Reading goes from the two paths to the initial state. A step finds the
applicable actions, draws one and applies it. A walk starts afresh at a dead end, and has 100 steps, or as many as plado
makes in 0.3 seconds. Our sequence of actions is lazy, so a step is also timed with all of them put in a list,
as plado's are. The libraries take turns in one process, and a figure is the least processor time of a turn.
"""

import gc
import math
import multiprocessing
import random
import resource
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import gymnasium as gym
import tyro

from benchmarks.markdown import header, row
from frgr_gym import InputError
from frgr_gym.pddl import Problem, problem_files, read_domain, read_problem

SIZES = ("easy", "medium", "hard")
WALK = 100
SECONDS = 0.3  # for all the turns, but there is at least one
PLADO_STEP_SECONDS, PLADO_BYTES = 3, 2 << 30  # past either, plado's first step is given up


class Listed:
    def __init__(self, problem: Problem) -> None:
        self.initial, self.apply = problem.initial, problem.apply
        self.applicable = lambda state: list(problem.applicable(state))


class Plado:
    def __init__(self, domain: Path, file: Path) -> None:
        from plado.parser import parse_and_normalize
        from plado.semantics.task import Task

        self.task = Task(*parse_and_normalize(str(domain), str(file)))
        self.initial = self.task.initial_state

    def prepare(self) -> None:
        from plado.semantics.applicable_actions_generator import ApplicableActionsGenerator
        from plado.semantics.successor_generator import SuccessorGenerator

        actions, successors = ApplicableActionsGenerator(self.task), SuccessorGenerator(self.task)
        self.applicable = lambda state: list(actions(state))
        self.apply = lambda state, action: successors(state, action)[0][0]


def walk(library: Any) -> Iterator[None]:
    choose, applicable, apply = random.Random(0).choice, library.applicable, library.apply
    while True:
        state = library.initial
        while actions := applicable(state):
            state = apply(state, choose(actions))
            yield


def take_turns(*jobs: Callable[[], Any]) -> tuple[list[float], list[Any]]:
    """Each job's least seconds, and its result."""
    end, least = time.process_time() + SECONDS, [math.inf] * len(jobs)
    while True:
        results = []
        for place, job in enumerate(jobs):
            start = time.process_time()
            results.append(job())
            least[place] = min(least[place], time.process_time() - start)
        if time.process_time() > end:
            return least, results


def step_seconds(length: int, *libraries: Any) -> list[float]:
    """A walk is timed whole, since its first steps may have far more actions than the others."""
    seconds, _ = take_turns(*(lambda library=library: list(islice(walk(library), length)) for library in libraries))
    return [each / length for each in seconds]


def walk_length(plado: Plado) -> int:
    """How many steps plado has time for, or 0 if it is stopped in the first. It tries in a process of its own."""
    length = multiprocessing.RawValue("i")

    def attempt() -> None:
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + PLADO_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (PLADO_STEP_SECONDS,) * 2)
        walking, end = walk(plado), time.process_time() + SECONDS
        with suppress(MemoryError):
            while length.value < WALK and time.process_time() < end:
                next(walking)
                length.value += 1

    process = multiprocessing.get_context("fork").Process(target=attempt)
    process.start()
    process.join()
    return length.value


def warm_up(domain: Path) -> None:
    files = domain / "domain.pddl", domain / "testing/easy/p01.pddl"
    next(walk(read_problem(*files)))
    Plado(*files).prepare()
    gc.freeze()  # or plado's many allocations would pay for collections among the objects of our imports


def read_both(file: Path) -> tuple[list[float], list[Any]]:
    return take_turns(*(partial(read, file.parents[2] / "domain.pddl", file) for read in (read_problem, Plado)))


def read_largest(domains: list[Path]) -> None:
    file = max((file for domain in domains for file in problem_files(domain)), key=lambda file: file.stat().st_size)
    (ours, its), _ = read_both(file)
    print(f"{file}, {file.stat().st_size / 1e6:.0f} MB: {ours:.2f} s, plado {its:.1f} s, ratio {its / ours:.0f}")


def compare(domains: list[Path]) -> None:
    header("domain", "size", "read, ms", "plado", "ratio", "step, µs", "plado", "ratio", "listed", labels=2)
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for domain, size in product(domains, SIZES):
        (read, its_read), (problem, plado) = read_both(domain / "testing" / size / "p15.pddl")
        found = {"reading": its_read / read}
        problem.apply(problem.initial, problem.applicable(problem.initial)[0])  # plans the joins
        plado.prepare()
        if length := walk_length(plado):
            step, listed, its_step = step_seconds(length, problem, Listed(problem), plado)
            found |= {"stepping": its_step / step, "listed": its_step / listed}
            stepping = [step * 1e6, its_step * 1e6, found["stepping"], found["listed"]]
        else:
            stepping = [step_seconds(WALK, problem)[0] * 1e6, "stopped", "", ""]
        row(domain.name, size, read * 1e3, its_read * 1e3, found["reading"], *stepping)
        for what, group in product(found, (size, "all")):
            ratios[what, group].append(found[what])
    header("geometric mean of the ratios", *SIZES, "all", "least", "cases")
    for what in ("reading", "stepping", "listed"):
        means = [statistics.geometric_mean(ratios[what, size]) for size in (*SIZES, "all")]
        row(what, *means, min(ratios[what, "all"]), len(ratios[what, "all"]))


def env_step_seconds(env: gym.Env[Any, Any]) -> float:
    """The mean of some random steps, less the time to choose them."""
    choose, spent, ended = random.Random(0).choice, 0.0, True
    for _ in range(WALK):
        if ended:
            _, info = env.reset()
        action = choose(info["action_mask"].view(bool).nonzero()[0])
        start = time.process_time()
        _, _, terminated, truncated, info = env.step(action)
        spent, ended = spent + time.process_time() - start, terminated or truncated
    return spent / WALK


def is_valid(problem: Problem, plan: list[str]) -> bool:
    try:
        return problem.validate(plan) == len(plan)
    except InputError:
        return False


def check_all(folder: Path, domains: list[Path]) -> None:
    times = "slowest gym.make, s", "env.step, median µs", "slowest"
    header("domain", "problems", *times, "valid plans", "cut plans", "of those, refused")
    for path in domains:
        domain, loads, steps, valid, cuts = read_domain(path / "domain.pddl"), [], [], 0, []
        for file in problem_files(path / "testing"):
            start = time.process_time()
            env: Any = gym.make("frgr/PDDL-v0", domain=domain, problems=file)
            loads.append(time.process_time() - start)
            steps.append(env_step_seconds(env) * 1e6)
            for solution in (folder / "solutions" / file.relative_to(folder)).parent.glob(f"{file.stem}.*"):
                problem = env.unwrapped.problem
                plan = [line for line in solution.read_text().splitlines() if line.startswith("(")]
                valid += problem.validate(solution) == len(plan)
                cuts += [is_valid(problem, plan[:place] + plan[place + 1 :]) for place in range(len(plan))]
        slowest, median = f"{max(loads):.2f}", statistics.median(steps)
        row(path.name, len(loads), slowest, median, max(steps), valid, len(cuts), cuts.count(False))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


def main(folder: Path, /, check: bool = False, largest: bool = False) -> None:
    """With --check, plado is left out: every test problem is made an environment and stepped, and every plan is
    validated, whole and with each step cut in turn. With --largest, both libraries only read the largest file."""
    domains = sorted(file.parent for file in folder.glob("*/domain.pddl"))
    if not domains:
        raise SystemExit(f"{folder} has no DOMAIN/domain.pddl. Give the folder of the IPC 2023 learning track.")
    if check:
        check_all(folder, domains)
    else:
        warm_up(domains[0])
        (read_largest if largest else compare)(domains)


if __name__ == "__main__":
    tyro.cli(main)
