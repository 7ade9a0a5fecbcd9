"""What a network learns from a problem's episodes: decisions with weights, which are replayed for a while.

The only signal is whether an episode reached the goal, and in how many steps. The shortest plan is imitated. The step
at which a failed episode was lost is made less likely.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.networks.interface import Network
from agents.planning.choices import Choice, Chooser
from frgr_gym import AtomBatch
from frgr_gym.pddl import Action, Problem


class Example(NamedTuple):
    problem: Problem
    choice: Choice
    place: int
    weight: float  # a negative one makes the option less likely


class Replay:
    """The latest examples. It is saved as the plans that they came from, which are far smaller."""

    def __init__(self, problems: Sequence[Problem], capacity: int) -> None:
        self._problems, self._capacity = problems, capacity
        self._examples: list[Example] = []
        self._sources: deque[tuple[int, Sequence[Action], np.ndarray, int]] = deque()

    def __len__(self) -> int:
        return len(self._examples)

    def add(self, number: int, plan: Sequence[Action], chooser: Chooser, weights: np.ndarray) -> int:
        """Keep the decisions that have a weight and an alternative, and return how many they are."""
        examples = [
            Example(self._problems[number], choice, place, weight)
            for (choice, place), weight in zip(chooser.decisions(plan), weights.tolist(), strict=True)
            if weight and place >= 0 and len(choice.options) > 1
        ]
        if examples:
            self._examples += examples
            self._sources.append((number, plan, weights, len(examples)))
        while self._sources and len(self._examples) - self._sources[0][3] >= self._capacity:
            del self._examples[: self._sources.popleft()[3]]
        return len(examples)

    def draw(self, rng: np.random.Generator, count: int) -> list[Example]:
        """In the order kept, in which one state differs little from the next."""
        places = rng.integers(len(self._examples), size=min(count, len(self._examples)))
        return [self._examples[i] for i in np.sort(places).tolist()]

    def state_dict(self) -> dict[str, Any]:
        return {
            "plans": pack([(number, plan) for number, plan, *_ in self._sources]),
            "weights": np.concatenate([np.zeros(0), *(source[2] for source in self._sources)]),
        }

    def load_state_dict(self, state: Mapping[str, Any], chooser: Callable[[Problem], Chooser]) -> None:
        weights = state["weights"]
        for number, plan in unpack(state["plans"], self._problems):
            own = chooser(self._problems[number])
            count = len(own.decisions(plan))
            self.add(number, plan, own, weights[:count])
            weights = weights[count:]


def pack(plans: Sequence[tuple[int, Sequence[Action]]]) -> np.ndarray:
    """Plans, each with its problem's number, as one array."""
    words: list[int] = []
    for number, plan in plans:
        words += [number, len(plan), *(word for action in plan for word in (action.schema, *action.objects))]
    return np.array(words, np.int32)


def unpack(packed: np.ndarray, problems: Sequence[Problem]) -> Iterator[tuple[int, list[Action]]]:
    words = iter(packed.tolist())
    for number in words:
        problem, plan = problems[number], []
        for _ in range(next(words)):
            schema = next(words)
            plan.append(problem.action(schema, [next(words) for _ in problem.signature.schemas[schema].types]))
        yield number, plan


def as_batch(examples: Sequence[Example]) -> AtomBatch:
    objects = [len(each.problem.objects) for each in examples]
    atoms = [np.concatenate([each.problem.static_atoms, each.choice.atoms]) for each in examples]
    return AtomBatch.of(objects, atoms, [each.choice.options for each in examples])


def loss(network: Network, examples: Sequence[Example]) -> Tensor:
    """The mean of −weight · log π(option), or for a negative weight of weight · log(1 − π(option))."""
    batch, weights = as_batch(examples), np.array([each.weight for each in examples], np.float32)
    counts = np.diff(batch.action_starts)
    real = np.arange(counts.max()) < counts[:, None]
    taken = np.arange(counts.max()) == np.array([each.place for each in examples])[:, None]
    logits = network.score(batch)
    is_real, wanted, scale = (
        torch.from_numpy(x).to(logits.device) for x in (real, real & (taken == (weights > 0)[:, None]), abs(weights))
    )
    table = logits.new_full(real.shape, -1e9).masked_scatter(is_real, logits)
    return (scale * (table.logsumexp(1) - table.where(wanted, -1e9).logsumexp(1))).mean()
