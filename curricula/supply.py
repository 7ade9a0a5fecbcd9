"""Where a curriculum's instances come from."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from frgr_gym import InputError, State, Task, make_task
from frgr_gym.core.state import batch_size, select
from frgr_gym.support import checks

PAGE = 64  # the instances of an exam that are played at a time, so that a hopeless one ends early
MAX_FIXED_BYTES = 2**31

Page = tuple[Task, State]
Arguments = Mapping[str, Any]


class Fresh:
    """New instances, as many as are asked for."""

    def __init__(
        self, env: str, arguments: Callable[[int], Arguments], final_arguments: Sequence[Arguments], last: int
    ) -> None:
        self.task = functools.cache(lambda n: make_task(env, **_checked(arguments(n)), n=n))
        self._last, self._finals = last, [self.task(last)]
        for extra in [_checked(extra) for extra in final_arguments]:
            with contextlib.suppress(InputError):  # such as a distance that so small a graph cannot have
                self._finals.append(make_task(env, **{**extra, **arguments(last)}, n=last))

    def draw(self, rng: np.random.Generator, n: int, count: int) -> State:
        return self.task(n).generate(rng, count)

    def exam(self, rng: np.random.Generator, n: int, count: int) -> Iterator[Page]:
        tasks = self._finals if n == self._last else [self.task(n)]
        for page, first in enumerate(range(0, count, PAGE)):
            task = tasks[page % len(tasks)]
            yield task, task.generate(rng, min(PAGE, count - first))


class Scarce:
    """A fixed set of training instances, shared out among the lessons, and a fixed exam for each lesson."""

    def __init__(self, fresh: Fresh, lessons: range, examples: int, last_share: float, seed: int) -> None:
        self.task, self._fresh, self._seed = fresh.task, fresh, seed
        rng = np.random.default_rng([seed, 1])
        size = examples * sum(array.nbytes for array in fresh.draw(rng, lessons[-1], 1).values())
        if size > MAX_FIXED_BYTES:
            raise InputError(f"{examples:,} examples need {size / 2**30:,.1f} GiB, and the limit is 2. Use fewer.")
        reserved = int(last_share * (examples - len(lessons)))
        counts = [(examples - reserved + i) // len(lessons) for i in range(len(lessons))]
        counts[-1] += reserved
        self.examples = {n: fresh.draw(rng, n, count) for n, count in zip(lessons, counts, strict=True)}

    def draw(self, rng: np.random.Generator, n: int, count: int) -> State:
        return select(self.examples[n], rng.integers(batch_size(self.examples[n]), size=count))

    def exam(self, rng: np.random.Generator, n: int, count: int) -> Iterator[Page]:
        return self._fresh.exam(np.random.default_rng([self._seed, 2, n]), n, count)

    def revision(self, rng: np.random.Generator, n: int) -> Iterator[Page]:
        """The lesson's training instances, in random order."""
        order = rng.permutation(batch_size(self.examples[n]))
        for first in range(0, len(order), PAGE):
            yield self.task(n), select(self.examples[n], order[first : first + PAGE])


def _checked(arguments: Any) -> Arguments:
    if not isinstance(arguments, Mapping) or "n" in arguments:
        raise InputError(
            f"A task's arguments must be a dict without n, which lessons set; got {checks.show(arguments)}."
        )
    return arguments
