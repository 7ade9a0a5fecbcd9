"""A dense machine that reads its own conclusions again until they stop changing, which gives it recursion."""

import torch
from torch import Tensor

from agents.networks.dense import DenseNetwork
from agents.nlm import LogicMachine
from frgr_gym.support import checks

LAYERS = 2  # of one repeat: enough to join predicates at the highest arity, and then to quantify
MOST_REPEATS = 4096
SPARE_REPEATS = 4
TOLERANCE = 1e-3  # of a fixed point


class LoopedNetwork(DenseNetwork):
    """It repeats once for each object and a few times more, and `shape.depth` times at most. It has no residuals."""

    def _new_machine(self, outputs: set[int]) -> LogicMachine:
        shape = self.shape
        checks.integer("depth", shape.depth, 1, MOST_REPEATS)
        kept = range(max(*outputs, shape.breadth - 1) + 1)
        previous = {arity: [f"previous[{k}]" for k in range(shape.width)] for arity in kept}
        self._inputs = {r: self._inputs.get(r, []) + previous.get(r, []) for r in {*self._inputs, *kept}}
        return LogicMachine(
            {r: len(names) for r, names in self._inputs.items()}, kept, LAYERS, shape.breadth, shape.width
        )

    def _repeats(self, objects: int, spare: int = SPARE_REPEATS) -> int:
        return min(objects + spare, self.shape.depth)

    def features(self, facts: dict[int, Tensor], present: Tensor | None) -> dict[int, Tensor]:
        facts, features = self._diagonals.added_to(facts), self._blank(facts)
        highest = facts[max(facts)]
        batch, objects = highest.shape[:2]
        if torch.is_grad_enabled():  # vary the repeats, so that no answer comes to depend on their number
            seed = hash(self.machine.weights.detach().sum().item() * 2**30)  # so that a resumed run draws the same
            generator, noise = torch.Generator(highest.device).manual_seed(seed), self.shape.noise * self.training
            for _ in range(self._repeats(objects, seed % (SPARE_REPEATS + 1))):
                if noise:
                    features = {
                        r: x + torch.empty_like(x).normal_(0, noise, generator=generator) for r, x in features.items()
                    }
                features = self.machine(_joined(facts, features), present)
            return features
        rows = torch.arange(batch, device=highest.device)  # the states that are not yet at a fixed point
        for _ in range(self._repeats(objects)):
            old = {arity: x[rows] for arity, x in features.items()}
            inputs = _joined({arity: x[rows] for arity, x in facts.items()}, old)
            new = self.machine(inputs, None if present is None else present[rows])
            for arity, x in new.items():
                features[arity][rows] = x
            changes = torch.cat([(new[arity] - old[arity]).flatten(1) for arity in new], 1)
            if not len(rows := rows[changes.abs().amax(1) > TOLERANCE]):
                break
        return features

    def calibrate(
        self, facts: dict[int, Tensor], present: Tensor | None, generator: torch.Generator | None = None
    ) -> None:
        noise = {r: torch.rand(x.shape, generator=generator).to(x.device) for r, x in self._blank(facts).items()}
        self.machine.calibrate(_joined(self._diagonals.added_to(facts), noise), present)

    def _blank(self, facts: dict[int, Tensor]) -> dict[int, Tensor]:
        highest = facts[max(facts)]
        batch, n = highest.shape[:2]
        return {r: highest.new_zeros(batch, *[n] * r, width) for r, width in self.machine.output_channels.items()}

    def work(self, objects: int) -> int:
        return self._repeats(objects) * super().work(objects)


def _joined(facts: dict[int, Tensor], features: dict[int, Tensor]) -> dict[int, Tensor]:
    return facts | {arity: torch.cat([facts[arity], x], -1) if arity in facts else x for arity, x in features.items()}
