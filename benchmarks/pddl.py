"""Reading and stepping PDDL beside plado, as Markdown: python -m benchmarks.pddl FOLDER

FOLDER holds the IPC 2023 learning track: DOMAIN/domain.pddl, DOMAIN/testing/SIZE/p01.pddl and solutions/. A case is
the middle test problem of a domain and size. Reading goes from the two paths to the initial state. A step finds the
applicable actions, draws one and applies it; a walk starts afresh at a dead end, or after 100 steps, or after as many
as plado had time for. Our sequence of actions is lazy, so a step is also timed with all of them put in a list, as
plado's are. Each library runs a case in its own process, in turn, and is timed in processor time.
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
SECONDS = 0.25  # for each figure, unless one call takes longer
PLADO_STEP_SECONDS, PLADO_BYTES = 10, 2 << 30  # past either, plado's first step is given up


class Ours:
    def __init__(self, domain: Path, file: Path) -> None:
        problem = read_problem(domain, file)
        self.initial, self.applicable, self.apply = problem.initial, problem.applicable, problem.apply

    def prepare(self) -> None:
        """Nothing: the first step plans the joins."""


class Listed(Ours):
    def prepare(self) -> None:
        lazy = self.applicable
        self.applicable = lambda state: list(lazy(state))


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


def walk(library: Any, length: int = WALK) -> Iterator[None]:
    choose, applicable, apply = random.Random(0).choice, library.applicable, library.apply
    while True:
        state = library.initial
        for _ in range(length):
            if not (actions := applicable(state)):
                break
            state = apply(state, choose(actions))
            yield


def seconds_a_call(job: Callable[[], object]) -> float:
    """The first call warms up, and counts only if it takes seconds."""
    start = time.process_time()
    job()
    if (first := time.process_time() - start) > 2:
        return first
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < SECONDS:
        batch = 1 + calls // 4
        for _ in range(batch):
            job()
        calls += batch
    return spent / calls


def seconds_a_step(library: Any, length: int) -> tuple[float, int]:
    """With the length of the walks. Only whole ones count, since their first steps may have far more actions."""
    walking, start = walk(library, length), time.process_time()
    if isinstance(library, Plado):
        for steps, _ in enumerate(islice(walking, length), 1):
            if (spent := time.process_time() - start) > SECONDS:
                return spent / steps, steps
    return seconds_a_call(lambda: list(islice(walking, length))) / length, length


def measure(kind: type, domain: Path, file: Path, length: int, results: Any) -> None:
    """Sends the seconds of a read, then those of a step with the length of the walks."""
    made: list[Any] = [None]
    results.send(seconds_a_call(lambda: made.__setitem__(0, kind(domain, file))))
    made[0].prepare()
    if kind is Plado:
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + PLADO_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(time.process_time()) + PLADO_STEP_SECONDS,) * 2)
    start = time.process_time()
    try:
        results.send(seconds_a_step(made[0], length))
    except MemoryError:
        results.send((time.process_time() - start, 0))


def timed(kind: type, domain: Path, file: Path, length: int) -> tuple[float, float, int]:
    """The seconds of a read and of a step, and the length of the walks, which is 0 if the first step was given up."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=measure, args=(kind, domain, file, length, sender))
    process.start()
    sender.close()
    read = receiver.recv()
    try:
        step, steps = receiver.recv()
    except EOFError:
        step, steps = PLADO_STEP_SECONDS, 0
    process.join()
    return read, step, steps


def compare(domains: list[Path]) -> None:
    first = domains[0] / "domain.pddl", domains[0] / "testing/easy/p01.pddl"
    next(walk(Ours(*first)))  # so that every process starts with both libraries loaded
    Plado(*first).prepare()
    gc.freeze()  # or plado's many allocations would pay for collections among the objects of our imports
    cases = [(domain, f"{size}/p15") for domain in domains for size in SIZES]
    largest = max((file for domain in domains for file in problem_files(domain)), key=lambda file: file.stat().st_size)
    cases.append((largest.parents[2], f"{largest.parent.name}/{largest.stem}"))
    header("domain", "problem", "read, ms", "plado", "ratio", "step, µs", "plado", "ratio", "listed", labels=2)
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for domain, name in cases:
        files = domain / "domain.pddl", domain / "testing" / f"{name}.pddl"
        its_read, its_step, finished = timed(Plado, *files, WALK)
        length = finished or WALK
        read, step, _ = timed(Ours, *files, length)
        found = {"reading": its_read / read}
        if finished:
            found |= {"stepping": its_step / step, "listed": its_step / timed(Listed, *files, length)[1]}
        plado = its_step * 1e6 if finished else f"none in {its_step:.0f} s"
        reading = read * 1e3, its_read * 1e3, found["reading"]
        row(domain.name, name, *reading, step * 1e6, plado, found.get("stepping", ""), found.get("listed", ""))
        if name.endswith("p15"):
            for what, size in product(found, (name.split("/")[0], "all")):
                ratios[what, size].append(found[what])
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


def main(folder: Path, /, check: bool = False) -> None:
    """With --check, plado is left out: every test problem is made an environment and stepped, and every plan is
    validated, whole and with each step cut in turn."""
    domains = sorted(file.parent for file in folder.glob("*/domain.pddl"))
    if not domains:
        raise SystemExit(f"{folder} has no DOMAIN/domain.pddl. Give the folder of the IPC 2023 learning track.")
    if check:
        check_all(folder, domains)
    else:
        compare(domains)


if __name__ == "__main__":
    tyro.cli(main)
