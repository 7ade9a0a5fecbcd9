"""A lesson is a set of instances. Sizes are one way to make lessons, and lists of given instances are another."""

import contextlib
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from frgr_gym import InputError, State, Task, make_task
from frgr_gym.core.state import batch_size, select
from frgr_gym.support import checks

EXAM_BATCH = 64  # the instances of an exam that are played at a time, so that a hopeless one ends early
LARGER_BATCH = 16  # the same, for instances that are larger than any lesson's
PROBE = 4  # the instances that show whether a task can draw at a size
MAX_FIXED_BYTES = 2**31

Batches = Iterator[tuple[Any, State]]  # each with its task
Arguments = Mapping[str, Any]


class Lessons(ABC):
    """Numbered sets of instances. A batch of them is a dict of arrays, so that it can be replayed and saved."""

    task: Callable[[int], Any]  # what a learner is handed beside a lesson's instances
    name: Callable[[int], str] = "n = {}".format

    @abstractmethod
    def draw(self, rng: np.random.Generator, n: int, count: int) -> State:
        """Training instances of lesson n."""

    @abstractmethod
    def exam(self, rng: np.random.Generator, n: int, count: int) -> tuple[int, Batches]:
        """The size of an exam of at most `count` instances, and its batches."""

    def offers(self, n: int) -> bool:
        """Whether there are instances of size n."""
        return True

    def unpack(self, n: int, state: State) -> Any:
        """A batch as the learner is to see it."""
        return state


class Given(Lessons):
    """Lesson k, counted from 1, is the kth list of instances. The curriculum never looks inside an instance."""

    def __init__(self, lessons: Sequence[Sequence[Any]]) -> None:
        self._lessons = [checks.items("Each lesson", lesson) for lesson in lessons]
        if not self._lessons or not all(self._lessons):
            raise InputError("Give at least one lesson, and at least one instance in each.")
        self.task, self.name = int, "lesson {}".format

    def draw(self, rng: np.random.Generator, n: int, count: int) -> State:
        return {"index": rng.integers(len(self._lessons[n - 1]), size=count)}

    def exam(self, rng: np.random.Generator, n: int, count: int) -> tuple[int, Batches]:
        chosen = rng.permutation(len(self._lessons[n - 1]))[:count]
        return len(chosen), _in_batches(n, {"index": chosen})

    def unpack(self, n: int, state: State) -> list[Any]:
        return [self._lessons[n - 1][index] for index in state["index"]]


class Sizes(Lessons):
    """Lesson n is all that the task can draw at size n."""

    def __init__(
        self, env: str, arguments: Callable[[int], Arguments], final_arguments: Sequence[Arguments], last: int
    ) -> None:
        self.task = functools.cache(lambda n: make_task(env, **_checked(arguments(n)), n=n))
        self._offered = {last: True}
        self._last, self._finals = last, [self.task(last)]
        for extra in [_checked(extra) for extra in final_arguments]:
            with contextlib.suppress(InputError):  # such as a distance that so small a graph cannot have
                self._finals.append(make_task(env, **{**extra, **arguments(last)}, n=last))

    def draw(self, rng: np.random.Generator, n: int, count: int) -> State:
        return self.task(n).generate(rng, count)

    def offers(self, n: int) -> bool:
        if n not in self._offered:
            self._offered[n] = can_draw(lambda: self.task(n))
        return self._offered[n]

    def exam(self, rng: np.random.Generator, n: int, count: int) -> tuple[int, Batches]:
        tasks = itertools.cycle(self._finals if n == self._last else [self.task(n)])
        most = EXAM_BATCH if n <= self._last else LARGER_BATCH
        sizes = (min(most, count - first) for first in range(0, count, most))
        batches = ((task, task.generate(rng, size)) for task, size in zip(tasks, sizes, strict=False))
        return count, batches if n <= self._last else _until_refused(batches)


class Scarce(Lessons):
    """A fixed set of training instances, shared out among the lessons, and a fixed exam for each lesson."""

    def __init__(self, sizes: Sizes, lessons: range, examples: int, last_share: float, seed: int) -> None:
        if checks.integer("examples", examples, 1, 2**64 - 1) < len(lessons):
            raise InputError(f"{examples} examples cannot cover {len(lessons)} lessons. Give at least one for each.")
        self.task, self._sizes, self._seed = sizes.task, sizes, seed
        rng = np.random.default_rng([seed, 1])
        size = examples * sum(array.nbytes for array in sizes.draw(rng, lessons[-1], 1).values())
        if size > MAX_FIXED_BYTES:
            raise InputError(f"{examples:,} examples need {size / 2**30:,.1f} GiB, and the limit is 2. Use fewer.")
        reserved = int(last_share * (examples - len(lessons)))
        counts = [(examples - reserved + i) // len(lessons) for i in range(len(lessons))]
        counts[-1] += reserved
        self.examples = {n: sizes.draw(rng, n, count) for n, count in zip(lessons, counts, strict=True)}

    def draw(self, rng: np.random.Generator, n: int, count: int) -> State:
        return select(self.examples[n], rng.integers(batch_size(self.examples[n]), size=count))

    def exam(self, rng: np.random.Generator, n: int, count: int) -> tuple[int, Batches]:
        return self._sizes.exam(np.random.default_rng([self._seed, 2, n]), n, count)

    def offers(self, n: int) -> bool:
        return n in self.examples or (n > max(self.examples) and self._sizes.offers(n))

    def training_set(self, rng: np.random.Generator, n: int) -> Batches:
        """The lesson's training instances, in random order."""
        return _in_batches(self.task(n), select(self.examples[n], rng.permutation(batch_size(self.examples[n]))))


def can_draw(make: Callable[[], Task]) -> bool:
    """For a size that the user did not ask for, and that their task may not be written for."""
    try:
        make().generate(np.random.default_rng(0), PROBE)
    except Exception:
        return False
    return True


def _until_refused(batches: Batches) -> Batches:
    """Past the last lesson, a task that searches for its instances may give up now and then. That ends no run."""
    with contextlib.suppress(InputError):
        yield from batches


def _in_batches(task: Any, state: State) -> Batches:
    return ((task, select(state, slice(i, i + EXAM_BATCH))) for i in range(0, batch_size(state), EXAM_BATCH))


def _checked(arguments: Any) -> Arguments:
    if not isinstance(arguments, Mapping) or "n" in arguments:
        raise InputError(
            f"A task's arguments must be a dict without n, which lessons set; got {checks.show(arguments)}."
        )
    return arguments
