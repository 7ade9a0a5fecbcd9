"""The presets: numbers for one training loop, and the one table of what differs by task."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from agents.networks.shape import Shape
from curricula import Curriculum, Schedule
from frgr_gym import InputError, OneStepTask, Task, make_task
from frgr_gym.support import checks

CALIBRATION_INSTANCES = 8

Numbers = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Recipe(Shape):
    """The defaults are the `fast` preset's for a sequential task. docs/training.md explains each."""

    calibrate: bool = True

    learning_rate: float = 0.01
    learning_rate_decay: float = 1.0  # at each promotion
    weight_decay: float = 0.0
    l1: float = 0.0  # how far an update moves every weight towards 0, as a multiple of the learning rate
    square_memory: float = 0.99  # Adam's β₂
    rotate: bool = True

    batch: int = 8
    epoch: int = 100  # batches
    max_epochs: int = 200
    restart_after: int = 600  # batches without a promotion, doubled at each restart; 0 for never
    average_loss: bool = False  # over a batch's steps or atoms, in place of their sum

    rollouts: int = 8
    baseline: bool = True
    discount: float = 0.95
    minibatches: int = 4
    entropy: float = 0.01
    entropy_decay: float = 1.0  # at each promotion
    self_imitation: bool = False  # imitate the shortest successes, in place of following the policy gradient
    mask: bool = True
    by_probability: bool = False  # follow the gradient of π(action), in place of log π(action)
    sampled_exams: bool = False  # exams draw their moves as training does, but for the one that graduates
    exam_attempts: int = 2  # on a task with chance, the episodes in which an exam instance may be solved
    legality: float = 0.0  # the weight of a second head that predicts whether a move is legal

    margin: float = 0.0  # how far from 0 every logit must be, on the right side, for an instance to pass an exam

    frgr_gamma: float = 0.1
    frgr_tau: int = 50  # half the paper's, since a whole run may hold little over 100 failures
    frgr_support: float = 0.9
    frgr_form: str = "paper"
    frgr_always: bool = False

    def __post_init__(self) -> None:
        checks.in_ranges(self, whole=(0, 10**6), real=(0, 10**6), **RANGES)


RANGES: dict[str, checks.Range | None] = {
    # The network and FRGR check the limits of their own numbers when they are built.
    **dict.fromkeys(("depth", "breadth", "width", "frgr_gamma", "frgr_tau", "frgr_support")),
    **dict.fromkeys(("learning_rate_decay", "entropy_decay", "discount"), (0, 1)),
    **dict.fromkeys(("batch", "rollouts", "minibatches", "exam_attempts"), (1, 4096)),
    **dict.fromkeys(("epoch", "max_epochs"), (1, 10**6)),
    "learning_rate": (1e-9, 10),
    "square_memory": (0, 0.99999),
}

MODELS: dict[str, Numbers] = {  # what a network other than the dense one changes, whatever the task
    "looped": {"depth": 64, "learning_rate": 0.01, "frgr_gamma": 1e-4},
    "sparse": {"depth": 64, "width": 32, "learning_rate": 0.003, "weight_decay": 0.05, "frgr_gamma": 1e-4},
}
FAST_ONE_STEP: Numbers = {
    "batch": 4, "epoch": 250, "max_epochs": 100, "restart_after": 3000, "learning_rate": 0.03, "weight_decay": 0.05,
    "margin": 2.0, "interval": 50, "rest": 0.1, "enough_failures": 16, "replay_failed": 0.5,
}  # fmt: skip
FAST_SCARCE_SEQUENTIAL: Numbers = {"last_share": 0.7, "slack": 0.2, "final_exam": 300, "max_epochs": 20}
PAPER: Numbers = {
    "calibrate": False, "learning_rate": 0.005, "square_memory": 0.999, "rotate": False, "max_epochs": 500,
    "restart_after": 0, "average_loss": True, "frgr_tau": 100, "frgr_always": True,
    "ready": 0.0, "rest": 0.0, "patience": 0,
}  # fmt: skip
PAPER_SEQUENTIAL: Numbers = PAPER | {
    "batch": 1, "rollouts": 1, "baseline": False, "minibatches": 1, "discount": 0.99, "mask": False, "entropy": 0.1,
    "learning_rate_decay": 0.9, "entropy_decay": 0.8, "first": 3, "window": 3, "interval": 600,
    "exam": 3000, "final_exam": 3000, "slack": 0.0, "slack_per_lesson": 0.005,
    "by_probability": True, "sampled_exams": True, "candidate_exam": 2, "at_once": True,
    "pool": 300, "enough_failures": 300, "replay_failed": 0.5, "replay_solved": 0.5,
}  # fmt: skip
PAPER_ONE_STEP: Numbers = PAPER | {
    "batch": 4, "epoch": 250, "interval": 250, "final_exam": 300, "enough_failures": 1, "replay_failed": 0.0,
}  # fmt: skip


@dataclass(frozen=True)
class Entry:
    """What one task changes."""

    both: Numbers = field(default_factory=dict)
    fast: Numbers = field(default_factory=dict)
    paper: Numbers = field(default_factory=dict)
    fast_scarce: Numbers = field(default_factory=dict)
    test_sizes: tuple[int, ...] = ()
    test_arguments: Numbers = field(default_factory=dict)
    final_arguments: tuple[Numbers, ...] = ()
    fast_arguments: Callable[[int], Numbers] = lambda n: {}  # for the lesson of size n


SHALLOW = {"depth": 4, "residual": False}
FAMILY = Entry(SHALLOW, test_sizes=(20, 100))
GRAPH = Entry(SHALLOW)
TASKS = {
    **dict.fromkeys(("HasFather", "HasSister", "IsGrandparent", "IsUncle"), FAMILY),
    "IsMGUncle": Entry(SHALLOW, fast={"final_exam": 10_000, "rest": 0.03, "margin": 3.0}, test_sizes=(20, 100)),
    **dict.fromkeys(("1-OutDegree", "4-Connectivity", "AdjacentToRed"), GRAPH),
    "2-OutDegree": Entry({"breadth": 4}),
    "6-Connectivity": Entry({"depth": 8}, fast_scarce={"weight_decay": 0.2, "restart_after": 1000}),
    "Sorting": Entry(
        {"breadth": 2},
        paper={"depth": 3, "last": 10, "entropy": 0.01, "interval": 200, "exam": 200, "final_exam": 200, "pool": 20},
        fast_arguments=lambda n: {"horizon": n - 1},  # enough for any array, so that wasted swaps fail exams
    ),
    "Path": Entry(test_arguments={"distance": 4}, final_arguments=({"distance": 4}, {"distance": 5})),
    "BlocksWorld": Entry(
        {"depth": 7, "breadth": 2, "first": 2},
        fast={"final_exam": 6000, "rest": 0.015},
        paper={"entropy": 0.2, "interval": 1000, "replay_failed": 0.4, "replay_solved": 0.6, "legality": 0.1},
    ),
}  # fmt: skip


def in_table(task: Task) -> bool:
    """A user's class that only shares its name with one of ours is another task."""
    return task.name in TASKS and any(base.__module__.startswith("frgr_gym.tasks.") for base in type(task).__mro__)


def entry_for(task: Task) -> Entry:
    return TASKS[task.name] if in_table(task) else Entry()


def lesson_arguments(task: Task, preset: str, given: Mapping[str, Any], n: int) -> Numbers:
    return {**(entry_for(task).fast_arguments(n) if preset == "fast" else {}), **given}


def curriculum_for(
    env: str, task: Task, schedule: Schedule, given: Numbers, seed: int, preset: str, examples: int | None = None
) -> Curriculum:
    arguments = functools.partial(lesson_arguments, task, preset, given)
    return Curriculum(env, schedule, arguments, entry_for(task).final_arguments, examples, seed)


def task_to_test(env: str, arguments: Mapping[str, Any], n: int) -> Task:
    """The task at size n, with the papers' test arguments if that size allows them."""
    task = make_task(env, **arguments, n=n)
    with contextlib.suppress(InputError):
        return make_task(env, **{**entry_for(task).test_arguments, **arguments}, n=n)
    return task


def sizes_to_test(task: Task) -> list[int]:
    """A small n and a large one: the papers', or their like for another task."""
    usual = (task.default_n, 2 * task.default_n) if isinstance(task, OneStepTask) else (10, 50)
    return sorted({min(max(n, task.min_n), task.max_n) for n in entry_for(task).test_sizes or usual})


def recipe_for(
    task: Task, preset: str = "fast", overrides: Mapping[str, Any] | None = None, scarce: bool = False
) -> tuple[Recipe, Schedule]:
    one_step, entry = isinstance(task, OneStepTask), entry_for(task)
    presets = {"fast": FAST_ONE_STEP, "paper": PAPER_ONE_STEP} if one_step else {"fast": {}, "paper": PAPER_SEQUENTIAL}
    arities = [symbol.arity for symbol in (*task.signature.schemas, *task.signature.predicates)]
    numbers = {"breadth": max(3, *arities)} | presets[preset] | entry.both | getattr(entry, preset)
    if scarce and preset == "fast":
        numbers |= ({} if one_step else FAST_SCARCE_SEQUENTIAL) | entry.fast_scarce
    numbers |= MODELS.get(str((overrides or {}).get("model")), {}) | dict(overrides or {})
    numbers.setdefault("last", min(max(Schedule.last, task.min_n), task.max_n))
    if "first" not in (overrides or {}) and isinstance(numbers["last"], int):
        numbers["first"] = min(max(numbers.get("first", Schedule.first), task.min_n), numbers["last"])
    return split_numbers(numbers, Schedule)


def split_numbers[Exams](numbers: Numbers, kind: type[Exams]) -> tuple[Recipe, Exams]:
    """The recipe, and the dataclass `kind` that holds the rest of the numbers."""
    recipe, rest = ({spec.name for spec in fields(each)} for each in (Recipe, kind))  # type: ignore[arg-type]
    for name in numbers:
        checks.choice("number to tune", name, sorted(recipe | rest))
    return (
        Recipe(**{name: value for name, value in numbers.items() if name in recipe}),
        kind(**{name: value for name, value in numbers.items() if name in rest}),
    )
