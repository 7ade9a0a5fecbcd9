import frgr_gym

from .graphs import closure


class Reachable(frgr_gym.OneStepTask):
    """The transitive closure of a sparse directed graph. It takes recursion on a binary predicate.

    reachable(X, Y) :- edge(X, Y).
    reachable(X, Y) :- reachable(X, Z), edge(Z, Y).
    """

    action_arity = 2
    predicates = {"binary": ("edge",)}

    def draw(self, rng, count):
        return {"binary": frgr_gym.channels(rng.random((count, self.n, self.n)) < 1.3 / self.n)}

    def target(self, state):
        return closure(state["binary"][..., 0]).reshape(-1, self.action_count)
