"""A best-first search that the policy guides, for the problems that greedy play does not solve.

A path's regret is how far its actions fall short of the policy's favourites. Two queues take turns: one by regret,
which corrects an early mistake, and one by unmet goals, which corrects a late one.
"""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from agents.planning.choices import Ranked, Ranker
from frgr_gym.pddl import Action, State

DEVIATION = 1.0  # the regret of any action but the first, even one that ties with it
MOST_BYTES, NODE_BYTES = 2 << 30, 3000  # the search gives up at the first; a node takes the second beside its arrays


@dataclass(slots=True)
class Node:
    state: State
    parent: Self | None = None
    action: Action | None = None
    regret: float = 0.0
    untried: Ranked | None = None

    def plan(self) -> list[Action]:
        node, steps = self, []
        while node.parent is not None and node.action is not None:
            steps.append(node.action)
            node = node.parent
        return steps[::-1]


def best_first(chooser: Ranker, going_on: Callable[[], bool]) -> list[Action] | None:
    problem, newest_first = chooser.problem, itertools.count(0, -1)
    queues: tuple[list, list] = [], []
    seen = {problem.initial.hash}

    def push(node: Node, regret: float, into: tuple[list, ...] = queues) -> None:
        for queue in into:
            unmet = problem.unmet_goals(node.state) if queue is queues[1] else 0
            heapq.heappush(queue, (unmet, regret, next(newest_first), node))

    push(Node(problem.initial), 0.0)
    for queue in itertools.cycle(queues):
        if not queue or NODE_BYTES * len(seen) + chooser.bytes_scored > MOST_BYTES or not going_on():
            break
        _, least, _, node = heapq.heappop(queue)
        node.untried = node.untried or chooser.ranked(node.state)
        for regret, action in node.untried:
            if (state := problem.apply(node.state, action)).hash in seen:
                continue
            seen.add(state.hash)
            child = Node(state, node, action, max(least, node.regret + regret))
            if problem.is_goal(state):
                return child.plan()
            push(node, child.regret + DEVIATION, (queue,))
            push(child, child.regret)
            break
    return None
