"""A trained model's scores on a graph, one query at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from agents.tensorlog import kernels, softmax
from agents.tensorlog.graph import Graph
from agents.tensorlog.inference import arrays, in_blocks
from agents.tensorlog.log_linear import LogLinearController
from agents.tensorlog.model import Model
from agents.tensorlog.profiles import Profiles, change_when_hidden, profiles_of
from agents.tensorlog.proofs import Proof, best_proofs

BUDGET = 10_000  # edges that a step may cross


class Scorer:
    """One query relation's scores as the paper has them: the sum of the chains' outputs."""

    def __init__(self, model: Model, graph: Graph, space: kernels.Workspace, query: int) -> None:
        self.model, self.graph, self.space, self.query = model, graph, space, query
        with torch.no_grad():
            attention = model.controller(torch.tensor([query]))
        self.chains = kernels.Chains(*arrays([in_blocks(part) for part in attention]))
        self.priors = np.zeros(len(graph.entities), np.float32)  # the score of an entity that is not reached
        self.hidden = kernels.NOTHING_HIDDEN

    def scores(self, source: int, without: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The entities reached, the source first, and what the chains add to their priors.

        `without` is a known answer whose own fact is hidden.
        """
        self.hidden = kernels.NOTHING_HIDDEN
        if without is not None:
            self.hidden = self.graph.both_ways(*np.array([[source], [self.query], [without]]))[0]
        kernels.propagate(self.graph.adjacency, self.chains, 0, int(source), self.hidden, self.space)
        values = np.empty(self.space.rows[0], np.float32)
        self._read_out(values)
        return self.space.reached[: len(values)].astype(np.int64), values

    def proofs(self, entity: int) -> list[Proof]:
        """For the last query scored, the best proof of the entity in each of the chains that add most to its score."""
        if (row := self.space.row_of[entity]) < 0:
            return []
        outputs = np.einsum("bsl,bsl->bl", self.space.memory[:, :, row], self.chains.answer[0])
        return best_proofs(self.graph, self.chains, self.space, self.hidden, entity, self._evidence(outputs).ravel())

    def prior_without_own_fact(self, entity: int) -> float:
        return 0.0

    def confidences(self, scores: np.ndarray) -> np.ndarray:
        """In [0, 1]: a share of the best score in link prediction, and otherwise squashed as in training."""
        return scores / (scores.max() or 1) if self.model.predicts_links else -np.expm1(-scores)

    def _read_out(self, values: np.ndarray) -> None:
        kernels.add_outputs(self.chains, 0, self.space, values)
        # A sum of chains cannot say X != Y, and "a brother's brother" would put everyone first among their brothers.
        values[0] *= self.model.reflexive[self.query]

    def _evidence(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


class LogLinearScorer(Scorer):
    """One query relation's logits, as `agents.tensorlog.softmax` defines them."""

    def __init__(self, model: Model, graph: Graph, space: kernels.Workspace, query: int, profiles: Profiles) -> None:
        super().__init__(model, graph, space, query)
        assert isinstance(model.controller, LogLinearController)
        with torch.no_grad():
            readout = model.controller.with_readout(torch.tensor([query]))[1]
        self.weights, self.prior = arrays([in_blocks(readout.weights), readout.prior[0]])
        self.loop = readout.loops.item() if model.reflexive[query] else -np.inf
        self.priors = (profiles.features @ self.prior.ravel())[profiles.of]

    def prior_without_own_fact(self, entity: int) -> float:
        change = change_when_hidden(self.graph, np.array([self.query]), np.array([entity]))[0]
        return self.priors[entity] + change @ self.prior[self.query ^ 1]

    def confidences(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores - scores.max())

    def _read_out(self, values: np.ndarray) -> None:
        softmax.weigh_outputs(self.chains, self.weights, 0, self.space, values)
        values[0] += self.loop

    def _evidence(self, outputs: np.ndarray) -> np.ndarray:
        return self.weights[0] * np.log1p(outputs)


def scorers(model: Model, graph: Graph, queries: np.ndarray) -> Iterator[tuple[Scorer, np.ndarray]]:
    """A scorer for each distinct query relation, with the places that ask for it. They share one workspace."""
    kind: Callable[..., Scorer] = Scorer
    if isinstance(model.controller, LogLinearController):
        kind = partial(LogLinearScorer, profiles=profiles_of(graph))
    space = model.workspace(graph, BUDGET)
    for query, places in grouped(queries):
        yield kind(model, graph, space, query), places


def grouped(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key, with the places where it stands."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
