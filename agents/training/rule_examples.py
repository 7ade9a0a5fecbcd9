"""A one-step task as facts to learn from, and as a test of the rules learned."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.datalog.database import evaluate
from agents.datalog.rules import Row, Rule
from agents.training.recipes import sizes_to_test
from frgr_gym import ARITY, InputError, OneStepTask, make_task

MAX_ATOMS = 20_000_000  # in the observations and targets of all the examples together
TRAINING, TESTING = 0, 1  # one seed gives the two unrelated streams


class Examples(NamedTuple):
    """Instances side by side in one database. Object 3 of instance 0 is called "0:3"."""

    facts: dict[str, list[Row]]
    target: str  # the name of the relation to learn
    positive: list[Row]
    unscored: list[Row]  # every other tuple of the target is negative
    arities: dict[str, int]  # of the target too, and of predicates that never hold


def one_step_task(env: str, arguments: Mapping[str, Any]) -> OneStepTask:
    task = make_task(env, **arguments)
    if not isinstance(task, OneStepTask):
        raise InputError(f"{task.name} has no labels to learn rules from. Use `frgr reinforce`, or a one-step task.")
    return task


def target_name(task: OneStepTask) -> str:
    taken = any(task.name in names for names in task.predicates.values())
    return f"{task.name}_target" if taken else task.name


def training_examples(task: OneStepTask, count: int, seed: int) -> Examples:
    atoms = count * (task.action_count + task.fact_count)
    if atoms > MAX_ATOMS:
        raise InputError(f"{count:,} examples hold {atoms:,} atoms, and the limit is {MAX_ATOMS:,}. Use fewer.")
    return as_examples(task, task.generate(np.random.default_rng([seed, TRAINING]), count))


def as_examples(task: OneStepTask, state: dict[str, np.ndarray]) -> Examples:
    target = task.target(state) != 0
    count = len(target)
    names = np.array([[f"{instance}:{thing}" for thing in range(task.objects)] for instance in range(count)], object)

    def rows(truth: np.ndarray) -> list[Row]:
        if truth.ndim == 1:  # said of each object, a nullary predicate stays with its instance
            truth = np.broadcast_to(truth[:, None], names.shape)
        instances, *columns = np.nonzero(truth)
        return list(zip(*(names[instances, column].tolist() for column in columns), strict=True))

    facts, arities = {}, {target_name(task): max(task.action_arity, 1)}
    for key, array in task.observe(state).items():
        for channel, name in enumerate(task.predicates[key]):
            facts[name], arities[name] = rows(array[..., channel]), max(ARITY[key], 1)
    shape = (count, *[task.things] * task.action_arity)
    unscored = np.broadcast_to(~task.scored, target.shape)
    positive = (target & task.scored).reshape(shape)
    return Examples(facts, target_name(task), rows(positive), rows(unscored.reshape(shape)), arities)


def score(rules: Sequence[Rule], task: OneStepTask, episodes: int, rng: np.random.Generator) -> dict[str, float]:
    """Run the rules on fresh instances, one at a time. An instance is a success when every scored atom is right."""
    mistakes = np.zeros(episodes)
    for episode in range(episodes):
        instance = as_examples(task, task.generate(rng, 1))
        derived = evaluate(rules, instance.facts).get(instance.target, set())
        things = {f"0:{thing}" for thing in range(task.things)}
        wrong = derived.symmetric_difference(instance.positive).difference(instance.unscored)
        mistakes[episode] = sum(map(things.issuperset, wrong))
    return {
        "episodes": episodes,
        "success_rate": float(np.mean(mistakes == 0)),
        "accuracy": float(1 - mistakes.mean() / task.scored.sum()),
    }


def score_at_both_sizes(
    rules: Sequence[Rule], env: str, arguments: Mapping[str, Any], seed: int, episodes: int = 100
) -> dict[str, dict[str, float]]:
    """A summary's "test": the scores at the training size and at one as much larger as the papers', by n."""
    task = one_step_task(env, arguments)
    usual = sizes_to_test(task)
    large = min(task.n * usual[-1] // usual[0], task.max_n)
    rng = np.random.default_rng([seed, TESTING])
    return {str(n): score(rules, one_step_task(env, {**arguments, "n": n}), episodes, rng) for n in (task.n, large)}
