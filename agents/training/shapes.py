"""The recipes for a task that nobody tuned one for: shapes to try in turn, the cheap ones first."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from agents.policy import NetworkPolicy
from agents.training.attempts import Attempt
from agents.training.recipes import FAST_SCARCE_SEQUENTIAL, Numbers, Recipe, recipe_for
from curricula import Schedule
from frgr_gym import InputError, OneStepTask, SequentialTask, Task

UNBOUNDED = 1024  # repeats, which then go by the number of objects
SPARSE: Numbers = {"model": "sparse", "depth": UNBOUNDED, "conjunctions": True, "overrun": True, "noise": 0.3}
PRUNED: Numbers = {"l1": 0.1, "learning_rate": 0.01}
BRIEF: Numbers = SPARSE | PRUNED | {"depth": 4, "ways": True}
DENSE: Numbers = {"model": "dense"}
LOOPED: Numbers = {"model": "looped", "depth": UNBOUNDED, "noise": 0.2}
LARGE: Numbers = {"model": "dense", "depth": 8, "width": 16}

ONE_STEP: Numbers = {"diagonal": True, "interval": 20, "patience": 0, "revision": 0.5, "final_exam": 1000}
ONE_STEP_SHAPES = (
    SPARSE | {"restart_after": 800},
    DENSE | {"restart_after": 1500},
    DENSE | {"breadth": 4},
    LOOPED,
    LARGE,
)
SEQUENTIAL: Numbers = {"diagonal": True, "final_exam": 500, "restart_after": 200, "max_epochs": 50, "patience": 10}
GRADIENT: Numbers = {"self_imitation": False}
# On a graph with cycles, the signal from a far goal is faint. Needless weights drown it, and so does much noise.
FAR: Numbers = SPARSE | PRUNED | {"noise": 0.1}
SEQUENTIAL_SHAPES = (BRIEF, SPARSE, FAR, DENSE | GRADIENT, SPARSE | GRADIENT, LOOPED, LARGE)

MOST_WORK = 3 * 10**10  # of a batch's forward passes, which is then about a second of training
STATES_A_ROLLOUT = 8  # that no other rollout meets, typically


def recipes_for(task: Task, given: Mapping[str, Any], scarce: bool) -> tuple[list[Recipe], Schedule]:
    """For the task at its last lesson. A `given` model narrows the shapes, and a given size settles on one."""
    shapes: tuple[Numbers, ...] = ONE_STEP_SHAPES
    common = ONE_STEP
    if isinstance(task, SequentialTask):
        # With chance, the shortest success is the luckiest.
        common = SEQUENTIAL | {"self_imitation": not task.stochastic} | (FAST_SCARCE_SEQUENTIAL if scarce else {})
        shapes = SEQUENTIAL_SHAPES
    model = given.get("model")
    if given.keys() & {"depth", "breadth", "width", "residual"}:
        model = model or "dense"
        shapes = tuple(shape for shape in shapes if shape["model"] == model and shape is not BRIEF)[:1]
    shapes = tuple(shape for shape in shapes if model in (None, shape["model"])) or ({},)
    found = [recipe_for(task, "fast", common | shape | dict(given), scarce) for shape in shapes]
    recipes = [recipe for recipe, _ in found]
    return [recipe for recipe in recipes if _is_practical(recipe, task)] or recipes[:1], found[0][1]


def next_recipe(recipes: Sequence[Recipe], attempts: Sequence[Attempt], last: int) -> Recipe:
    """They take turns, and one that passed at twice the `last` lesson's size has a second try.

    Once a fixed depth has fitted the lessons and failed beyond them, the machines that repeat go before the rest.
    """
    order, turn, again = list(recipes), 0, False
    for attempt in attempts:
        if attempt.failed_at and order[turn].model == "dense":
            order[turn + 1 :] = sorted(order[turn + 1 :], key=lambda recipe: recipe.model == "dense")
        again = not again and attempt.passed_twice(last)
        turn = (turn + (not again)) % len(order)
    return order[turn]


def _is_practical(recipe: Recipe, task: Task) -> bool:
    with contextlib.suppress(InputError):  # such as a breadth below the task's arities
        network = NetworkPolicy.for_task(task, recipe).network
        states = recipe.batch * (1 if isinstance(task, OneStepTask) else recipe.rollouts * STATES_A_ROLLOUT)
        return states * network.work(task.objects) <= MOST_WORK
    return False


def in_words(shape: Recipe) -> str:
    repeats = "" if shape.depth == UNBOUNDED else f" of up to {shape.depth} repeats"
    if shape.model == "sparse":
        extra = " with shortest ways" if shape.ways else " with an L1 penalty" * bool(shape.l1)
        return f"a sparse machine{repeats}{extra}"
    if shape.model == "looped":
        return f"a looped machine{repeats} (breadth {shape.breadth}, width {shape.width})"
    return f"a {shape.model} machine (depth {shape.depth}, breadth {shape.breadth}, width {shape.width})"
