"""Learning one relation of a database from the others."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from torch import Tensor

from agents.neighbourhoods import conditions, inference, routes
from agents.neighbourhoods.examples import Examples, hold_out, labels_of, set_aside
from agents.neighbourhoods.graph import Graph, isin_sorted
from agents.neighbourhoods.mining import SAMPLED, find_conditions
from agents.neighbourhoods.schema import MAX_ARITY, Schema
from agents.neighbourhoods.stopping import Attempt, Exam, Patience, Verdict, commonest_share, grade, pass_mark
from agents.neighbourhoods.subgraphs import Extent, Sampler, Subgraphs, atoms, channel_names, observe
from agents.networks.interface import Observations
from agents.networks.threads import limit_threads
from agents.policy import NetworkPolicy
from agents.runs.files import to_json
from agents.runs.inferred import write_inferred
from agents.training import recipes
from agents.training.curve import draw_curve
from agents.training.loop import Loop
from agents.training.options import FactsOptions
from frgr_gym import InputError, Signature
from frgr_gym.core.signature import OBJECT
from frgr_gym.facts import Fact, Facts, write_facts
from frgr_gym.facts.sources import read_target

CALIBRATION_SUBGRAPHS, CALIBRATION_TUPLES = 32, 2048  # the tuples are those of one subgraph
HELD_OUT = "held out"
NEAREST = {2: 24, 3: 12}  # by the machine's breadth
BOTH = {"epoch": 250, "max_epochs": 40, "margin": 2.0}
FEW_FACTS = {"weight_decay": 0.5, "interval": 200, "patience": 2}
PAPER = {name: value for name, value in recipes.PAPER_ONE_STEP.items() if hasattr(recipes.Recipe, name)}
PRESETS: dict[str, recipes.Numbers] = {
    "fast": {"batch": 16, "learning_rate": 0.02, "weight_decay": 0.05, "learning_rate_decay": 0.3},
    "paper": PAPER | {"interval": 250, "patience": 10, "decays": 0, "attempts": 1},
}


@dataclass
class Progress:
    """Checkpoints hold these fields by name."""

    attempt: Attempt = field(default_factory=Attempt)
    settled: bool = False
    faultless: bool = True  # in training, since the last exam
    f1: float | None = None  # in the last exam
    best: Exam | None = None
    best_weights: dict[str, np.ndarray] = field(default_factory=dict)


class FactsTraining(Loop):
    """Of the target's facts, only `finish` reads those of the held-out entities."""

    config: FactsOptions

    def __init__(self, config: FactsOptions, inputs: Facts, target: str, given: list[Fact]) -> None:
        self._given, self.held_out = given, hold_out(inputs, given, config.held_out, config.seed)
        rng = np.random.default_rng([config.seed, 0])
        known = [fact for fact in given if fact[0] in inputs.index and fact[0] not in self.held_out]
        self._fingerprint = hashlib.sha256(to_json([dict(inputs), known]).encode()).hexdigest()

        roots = np.array([number for name, number in inputs.index.items() if name not in self.held_out], int)
        subjects = np.array([inputs.index[fact[0]] for fact in known], int)
        learning, validating = set_aside(roots, subjects, rng)
        self._few = len(validating) == len(roots)
        if config.examples is not None:
            learning = np.sort(rng.permutation(learning)[: config.examples])
        self.graph = graph = Graph(Schema.of(inputs, target, known or given, roles=not self._few), inputs)
        labels = graph.keys(known)
        if not len(labels):
            raise InputError(
                f"No fact of {target!r} is left to learn from that names only entities of the other relations. "
                "Spell the names alike in all of them."
            )
        if not len(training_labels := labels_of(graph, labels, learning)):
            raise InputError(f"None of the {len(learning)} examples has a fact of {target!r}. Raise --examples.")
        self.routes = routes.find_routes(graph, training_labels, rng)
        self.conditions = find_conditions(graph, list(self.routes), learning, training_labels, rng)

        recipe, self.patience = recipes.split_numbers(self._numbers(config), Patience)
        # Few facts give too few negative examples to learn to reject the other entities of a neighbourhood.
        ends_only = self._few and math.isclose(sum(self.routes.values()), 1)
        nearest = config.n or NEAREST[min(max(recipe.breadth, 2), 3)]
        extent = Extent(nearest, list(self.routes), ends_only, self.conditions)
        if graph.schema.arity == 3:
            answers = graph.tuples(rng.permutation(training_labels)[:SAMPLED])
            extent = replace(extent, paired=Sampler(graph, extent).needs_pairs(answers))
        signature = Signature.of(channel_names(graph), {target: [OBJECT] * (graph.schema.arity - 1)})
        policy = NetworkPolicy(signature, recipe, one_step=True)
        policy.origin = {"schema": asdict(graph.schema), "extent": asdict(extent)}
        super().__init__("supervised", target, config, recipe, policy)

        self.sampler = Sampler(graph, extent)
        self.learning, self.validating = (Examples.of(self.sampler, x, labels) for x in (learning, validating))
        inference.require_room(self.policy, self.learning.subgraphs, recipe.batch)
        self._validating_facts = int(np.isin(subjects, validating).sum())
        self._pass_mark = pass_mark(self._validating_facts, len(validating) * graph.size ** (graph.schema.arity - 1))
        if graph.schema.arity == 2 and np.isin(ends := graph.tuples(labels)[:, 1], graph.constants).all():
            self._pass_mark = max(self._pass_mark, (1 + commonest_share(ends, len(set(subjects)))) / 2)
        self._interval = max(self.patience.interval, self.validating.subgraphs.count // recipe.batch)
        self.progress = Progress()

    def _numbers(self, config: FactsOptions) -> recipes.Numbers:
        """The root's own facts are inputs, so a route's first step is free. Each further one takes two layers."""
        arities = [self.graph.schema.arity, *(predicate.arity for predicate in self.graph.schema.predicates)]
        shape = {"depth": max(4, 2 * routes.longest(self.routes) - 2), "breadth": max(2, *arities)}
        few = FEW_FACTS if self._few and config.preset == "fast" else {}
        return shape | BOTH | PRESETS[config.preset] | few | config.overrides

    def draw(self) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """For a batch of subgraphs: the logits, the labels, and which atoms are queried."""
        subgraphs = self.learning.draw(self.rng, self.recipe.batch)
        keys, queried = atoms(self.graph, subgraphs)
        return inference.logits_of(self.policy, self.graph, subgraphs), isin_sorted(keys, self.learning.labels), queried

    @property
    def done(self) -> bool:
        return self.progress.settled

    @property
    def promotions(self) -> int:
        return self.progress.attempt.decays

    @property
    def learnt(self) -> bool:
        return self.progress.best is not None and self.progress.best.f1 >= self._pass_mark

    def _sample(self) -> Observations:
        slots = max(round(CALIBRATION_TUPLES ** (1 / self.recipe.breadth)), self.recipe.breadth)
        return observe(
            self.graph, Subgraphs(*(x[:, :slots] for x in self.learning.draw(self.rng, CALIBRATION_SUBGRAPHS)))
        )

    def _examine(self, solved: np.ndarray) -> None:
        progress = self.progress
        progress.faultless &= bool(solved.all())
        if self.tally.batches % self._interval:
            return
        result = self._validate()
        perfect, progress.faultless = progress.faultless and result.margin > self.recipe.margin, True
        verdict = Verdict.SETTLED if perfect else progress.attempt.record(result.loss, self.patience)
        if verdict == Verdict.SETTLED:
            progress.settled = perfect or self.learnt or self.tally.restarts + 1 >= self.patience.attempts
            if not progress.settled:
                self._announce(
                    "restarted", f"stuck at an F1 of {result.f1:.3f}, so training starts again with new weights"
                )
                self.new_learner()
                progress.attempt = Attempt()
                self.tally.restarts += 1

    def _validate(self) -> Exam:
        """Score the validation entities, and keep the weights if they are the best so far."""
        exam, progress = self.validating, self.progress
        keys, logits = map(
            np.concatenate, zip(*inference.predict(self.policy, self.graph, exam.subgraphs), strict=True)
        )
        keys, first = np.unique(keys, return_index=True)  # a ternary atom may be queried in two subgraphs
        result = grade(logits[first], isin_sorted(keys, exam.labels), self._validating_facts, len(exam.roots))
        self.tally.exam_episodes += exam.subgraphs.count
        progress.f1 = result.f1
        if progress.best is None or result.loss < progress.best.loss:
            progress.best, progress.best_weights = result, self.policy.arrays()
        return result

    def _status(self) -> tuple[dict[str, Any], dict[str, str]]:
        f1 = self.progress.f1
        return ({}, {}) if f1 is None else ({"validation_f1": f1}, {"validation_F1": f"{f1:.3f}"})

    def _state(self) -> dict[str, Any]:
        return {"fingerprint": self._fingerprint, "progress": asdict(self.progress)}

    def _restore(self, state: Mapping[str, Any]) -> None:
        if state["fingerprint"] != self._fingerprint:
            raise InputError("The facts have changed since this run began. Leave out --resume to start anew.")
        saved = state["progress"]
        parts = {"attempt": Attempt(**saved["attempt"]), "best": saved["best"] and Exam(*saved["best"])}
        self.progress = Progress(**saved | parts)

    def finish(self) -> dict[str, Any]:
        """Take the best weights, infer, report on the held-out entities, and write and return the summary."""
        graph, display, target = self.graph, self.display, self.graph.schema.target
        if self.tally.batches % self._interval:
            self._validate()
        best, weights = self.progress.best, self.progress.best_weights
        assert best is not None
        self.policy.load_arrays(weights)
        self.policy.network.shift_logits(-best.threshold)
        inferred, reached = inference.infer(self.policy, self.sampler, self._given, display)
        scores = {name: inference.score(group, self._given, inferred, reached) for name, group in self._groups()}
        test = scores.get(HELD_OUT, {})

        # With nothing to validate on, only the held-out facts can reveal overfitting.
        overfitted = self._few and bool(test.get("true")) and test["f1"] < self._pass_mark
        graduated = self.learnt and not overfitted
        self._end_training(f"{'Learnt' if graduated else 'Did not learn'} {target}", graduated)
        inference.show(display, target, scores)
        if self._few:
            display.note("There are too few facts for a validation split, so other rules may fit them just as well.")
        if not graduated:
            display.note(f"An F1 of {self._pass_mark:.2f} is needed. Try more facts, or a larger --depth or --breadth.")
        draw_curve(self.run.path, target, "validation_f1", "F1 in validation")
        write_facts(self.run.path, {"held_out": [(name,) for name in self.held_out]})
        counts = write_inferred(self.run.path, display, graph.schema.target, graph.schema.arity, self._given, inferred)
        summary = {
            "target": target,
            "graduated": graduated,
            "settled": self.done,
            "pass_mark": self._pass_mark,
            "threshold": best.threshold,
            "relations": list(graph.schema.relations),
            "constants": graph.schema.constants,
            "routes": {routes.describe(graph, route): share for route, share in self.routes.items()},
            "conditions": [conditions.describe(graph, condition) for condition in self.conditions],
            "recipe": asdict(self.recipe) | asdict(self.patience),
        }
        return self._summarise(summary | counts | {name: scores[name] for name in scores if name != HELD_OUT}, test)

    def _groups(self) -> Iterator[tuple[str, set[str]]]:
        yield "training", {self.graph.names[number] for number in self.learning.roots}
        if not self._few:
            yield "validation", {self.graph.names[number] for number in self.validating.roots}
        if self.held_out:
            yield HELD_OUT, self.held_out


def prepare_facts(config: FactsOptions) -> FactsTraining:
    inputs, target, given = read_target(config.facts, config.target, MAX_ARITY, config.without)
    with limit_threads(config.threads):
        return FactsTraining(config, inputs, target, given)
