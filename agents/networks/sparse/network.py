"""The sparse machine behind the interface of all networks."""

import itertools

import numpy as np
import torch
from torch import Tensor

from agents.networks.interface import Network, Observations, Scorer
from agents.networks.shape import Shape
from agents.networks.sparse.conjunctions import Conjunctions
from agents.networks.sparse.layout import WIDTH
from agents.networks.sparse.machine import Engine, SparseMachine
from agents.networks.sparse.ways import Ways
from frgr_gym import AtomBatch, InputError, Signature
from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.core.dense import flat_actions, to_atoms
from frgr_gym.support import checks

FEWEST_REPEATS, MOST_REPEATS = 10, 4096
OVERRUN_PER_OBJECT = 1.25  # since a learnt message may travel a little less than one step in a repeat
NOISE_ROWS = 512
PRODUCTS = 5  # of an object's features with a matrix, in a typical layer
UNDERRUN, OVERRUN = (0.4, 1), (0.8, 1.6)  # the range of repeats when a gradient is taken, as multiples of the usual


class SparseNetwork(Network):
    """`shape.depth` is the most repeats of its layer. Its width is fixed, and it has no use for the rest of a shape."""

    def __init__(self, signature: Signature, shape: Shape) -> None:
        super().__init__(signature, shape)
        checks.integer("depth", shape.depth, 1, MOST_REPEATS)
        if shape.width not in (Shape.width, WIDTH):
            raise InputError(f"The sparse machine's width is always {WIDTH}. Leave out --width.")
        self._conjunctions = Conjunctions(signature, shape.conjunctions)
        self._ways = Ways(signature, self._conjunctions.signature, shape.ways)
        self.machine = SparseMachine(self._ways.signature)
        self.offset = torch.nn.Parameter(torch.zeros(()))  # of every logit

    def repeats(self, objects: np.ndarray) -> np.ndarray:
        """One for each object, which lets a message cross any state, up to the depth."""
        wanted = np.ceil(OVERRUN_PER_OBJECT * objects).astype(np.int64) if self.shape.overrun else objects
        return np.minimum(np.maximum(wanted, FEWEST_REPEATS), self.shape.depth)

    def _extended(self, batch: AtomBatch) -> AtomBatch:
        return self._ways.added_to(self._conjunctions.added_to(batch))

    def score(self, batch: AtomBatch) -> Tensor:
        repeats, noise = self.repeats(batch.objects), None
        if self.training and torch.is_grad_enabled():  # vary them, so that no answer comes to depend on their number
            # Seeded by the weights, so that a resumed run draws the same.
            rng = np.random.default_rng(self.machine.weights.detach()[:4].float().view(torch.uint8).tolist())
            low, high = OVERRUN if self.shape.overrun else UNDERRUN
            repeats = rng.integers(np.ceil(low * repeats), np.floor(high * repeats) + 1)
            if self.shape.noise:
                noise = self.shape.noise * torch.from_numpy(rng.standard_normal((NOISE_ROWS, WIDTH), np.float32))
        return self.machine(self._extended(batch), repeats, noise) + self.offset

    def scorer(self, static: np.ndarray | None = None, effort: float = 1) -> Scorer:
        usual = self.repeats(np.arange(self.shape.depth + 1))  # by the number of objects; more than that add none
        repeats = np.maximum(np.rint(effort * usual), 1).astype(np.int64)
        offset = self.offset.item()

        def plainly(batch: AtomBatch) -> np.ndarray:
            whole = self._extended(batch if static is None else batch.with_atoms(static))
            with torch.inference_mode():
                return self.machine(whole, repeats.take(batch.objects, mode="clip")).numpy(force=True) + offset

        if not self.machine.on_kernels or self._conjunctions or self._ways:
            return plainly
        engine = Engine(self.machine, self.machine.weights, static)
        return lambda batch: engine.logits(batch, repeats.take(batch.objects, mode="clip")) + offset

    def forward(self, observations: Observations, allowed: np.ndarray | None = None) -> Tensor:
        batch = to_atoms(self.signature, {key: x for key, x in observations.items() if key != "present"}, allowed)
        states, things = len(batch.objects), int(batch.objects[0]) // self.signature.worlds
        count = self.signature.action_count(things)
        places = count * np.arange(states).repeat(np.diff(batch.action_starts))
        places += flat_actions(self.signature, batch.actions, things)
        if "present" in observations:
            present = observations["present"] != 0
            atoms, actions = _among(present, *batch[1:3]), _among(present, *batch[3:])
            batch, places = AtomBatch(present.sum(1), *atoms[:2], *actions[:2]), places[actions[2]]
        logits = self.score(batch)
        table = logits.new_zeros(states * count).index_copy(0, torch.from_numpy(places).to(logits.device), logits)
        return table.view(states, count)

    def initialise(self, generator: torch.Generator, sample: Observations | AtomBatch | None) -> None:
        self.machine.reset_parameters(generator)
        self.offset.detach().zero_()

    def unit_weights(self) -> dict[str, Tensor]:
        matrices = self.machine.parts(self.machine.weights.detach())[0]
        return {f"machine.matrices.{number}": matrix for number, matrix in enumerate(matrices)}

    def column_names(self) -> dict[str, list[str]]:
        names = ["an object's own features", "an object's messages", "the maximum over objects"]
        for predicate in self._ways.signature.predicates:
            positions = itertools.permutations(range(1, predicate.arity + 1), 2)
            names += [f"{predicate.name}, from argument {sender} to {receiver}" for sender, receiver in positions]
        names += [f"action {each.name}, argument {k + 1}" for each in self.signature.schemas for k in range(each.arity)]
        return {name: [f"feature {k}" for k in range(WIDTH)] for name in names}

    def bytes_needed(self, objects: int, states: int = 1) -> int:
        """Of the buffers. The atoms take no more than the states that they come from."""
        layout, repeats = self.machine.layout, int(self.repeats(np.array(objects)))
        return 4 * WIDTH * objects * (repeats * (layout.message_matrices + 2) + 2 * layout.matrices)

    def work(self, objects: int) -> int:
        passes = objects if self.machine.layout.schema_arities.max() > 1 else 1  # one for each object that is marked
        return passes * objects * int(self.repeats(np.array(objects))) * PRODUCTS * WIDTH**2

    def shift_logits(self, amount: float) -> None:
        self.offset.detach().add_(amount)


def _among(present: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that name present objects only, renumbered among those; where each state's start; and which are kept."""
    states, objects = np.arange(len(present)).repeat(np.diff(starts))[:, None], rows[:, 1:]
    kept = (present[states, objects] | (objects == NO_OBJECT)).all(axis=1)
    numbers = np.where(objects == NO_OBJECT, NO_OBJECT, present.cumsum(1)[states, objects] - 1)
    renumbered = np.column_stack([rows[:, 0], numbers]).astype(np.int32)
    return renumbered[kept], np.concatenate([[0], kept.cumsum()])[starts], kept
