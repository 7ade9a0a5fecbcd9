"""Runs the kernels for one machine: keeps their buffers, shares the work among threads and tells autograd."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from agents.nlm import kernels
from agents.nlm.layout import Layout, Scratch, aligned
from agents.nlm.limits import require_memory
from agents.nlm.matrices import Matrices
from agents.nlm.plan import Plan
from agents.nlm.structure import MAX_BREADTH, Structure
from agents.nlm.teams import LEADER, new_board
from agents.nlm.threads import in_parallel
from frgr_gym import InputError

KEPT_BYTES = 256 * 2**20  # of the workspaces for other sizes than the latest, and again of the spare tape
WORTH_A_THREAD = 40_000  # cells in all, to repay waking one
WORTH_SHARING = 10_000  # cells of one block, among threads that are awake

ABSENT = np.zeros(0, np.float32)
NO_PADDING = np.zeros((0, 0), bool)


class Workspace:
    """The tables and buffers for one number of objects."""

    def __init__(self, layout: Layout, matrices: Matrices, training: bool, threads: int) -> None:
        self.layout = layout
        at_once = threads if 4 * layout.values * threads <= KEPT_BYTES else 1  # instances, in inference
        self.bytes = layout.bytes_needed(0 if training else at_once, threads)
        require_memory(self.bytes, layout.n, max(layout.cells))
        self.tables = layout.tables()
        self.extremes = layout.extremes(threads)
        self.scratch = [layout.scratch(extremes) for extremes in self.extremes]
        if training:
            self.gradients = [aligned(layout.gradients) for _ in range(threads)]
            self.sums = [aligned(matrices.size) for _ in range(threads)]
        else:
            self.values = [aligned(layout.values)[None] for _ in range(at_once)]
            self.team = self.scratch[: max(1, layout.work // WORTH_A_THREAD)]
            large = [arity for arity, cells in enumerate(layout.cells) if cells >= WORTH_SHARING]
            self.board = new_board(layout.plan, min(large, default=MAX_BREADTH + 1), len(self.team))

    def needs_a_team(self, batch: int) -> bool:
        """Whether threads should share each instance, because instances are too few or too large to take one each."""
        threads = len(self.scratch)
        return len(self.values) < threads or (batch < threads and len(self.team) > 1)

    def shares(self, batch: int) -> list[tuple[int, int]]:
        """The range of instances for each thread that is worth using."""
        threads = min(len(self.scratch), batch, batch * self.layout.work // WORTH_A_THREAD)
        if threads < 2:
            return [(0, batch)]
        return [(batch * i // threads, batch * (i + 1) // threads) for i in range(threads)]


class Tape:
    """The values that a backward pass needs. Their memory is used again once the autograd graph lets go of them."""

    def __init__(self, spare: list[np.ndarray], batch: int, layout: Layout) -> None:
        self._spare, self._buffer, size = spare, ABSENT, batch * layout.values
        buffer = spare.pop() if spare else ABSENT
        if len(buffer) < size:
            require_memory(4 * size, layout.n)
            buffer = aligned(size + size // 4)
        self._buffer, self.values = buffer, buffer[:size].reshape(batch, layout.values)

    def __del__(self) -> None:
        if self._buffer.nbytes <= KEPT_BYTES:
            self._spare[:] = [self._buffer]


class Engine:
    def __init__(self, structure: Structure) -> None:
        self._structure, self.plan = structure, Plan(structure)
        self._matrices = Matrices(self.plan, structure.size)
        self._outputs = structure.output_channels
        self._alone = new_board(self.plan, MAX_BREADTH + 1, 1)
        self._workspaces: dict[tuple[int, bool, int], Workspace] = {}
        self._spare_tape: list[np.ndarray] = []
        self._lock = threading.Lock()

    def bytes_needed(self, n: int) -> int:
        """For inference on one instance."""
        return Layout(self._structure, self.plan, n, False).bytes_needed(1, torch.get_num_threads())

    def run(
        self, weights: torch.Tensor, facts: list[torch.Tensor], present: torch.Tensor | None
    ) -> Iterable[torch.Tensor]:
        """The outputs, by rising arity, for inputs by rising arity whose shapes have been checked."""
        mask = NO_PADDING if present is None else present.numpy().copy()
        if torch.is_grad_enabled() and (weights.requires_grad or any(x.requires_grad for x in facts)):
            return _Differentiable.apply(self, mask, weights, *facts)
        return self.forward(weights, facts, mask, training=False)[0]

    def _workspace(self, n: int, training: bool, threads: int) -> Workspace:
        space = self._workspaces.get((n, training, threads))
        if space is None:
            while sum(kept.bytes for kept in self._workspaces.values()) > KEPT_BYTES or len(self._workspaces) > 128:
                del self._workspaces[next(iter(self._workspaces))]
            space = Workspace(Layout(self._structure, self.plan, n, training), self._matrices, training, threads)
            self._workspaces[n, training, threads] = space
        return space

    def forward(
        self, weights: torch.Tensor, facts: Sequence[torch.Tensor], present: np.ndarray, training: bool
    ) -> tuple[list[torch.Tensor], Workspace, Tape | None]:
        batch, n = facts[-1].shape[:2]
        with self._lock:
            space = self._workspace(n, training, torch.get_num_threads())
            require_memory(4 * batch * space.layout.outputs, n)
            tape = Tape(self._spare_tape, batch, space.layout) if training else None
            allocate = np.empty if present is NO_PADDING else np.zeros
            results = [allocate((batch, *[n] * r, channels), np.float32) for r, channels in self._outputs.items()]
            matrices = self._matrices.of(weights.numpy(force=True).ravel())
            inputs = _by_arity(self._structure.inputs, [x.numpy(force=True) for x in facts])
            tensors = (inputs, _by_arity(self._outputs, results), present)

            def work(thread: int, instances: tuple[int, int]) -> None:
                values = space.values[thread] if tape is None else tape.values
                alone = self._alone, LEADER, space.extremes
                kernels.forward(space.tables, space.scratch[thread], matrices, values, *tensors, instances, *alone)

            if tape is None and space.needs_a_team(batch):
                for number in range(batch):
                    _forward_as_a_team(space, matrices, tensors, number)
            else:
                in_parallel(work, space.shares(batch))
        return [torch.from_numpy(result) for result in results], space, tape

    def backward(
        self,
        space: Workspace,
        tape: Tape,
        weights: torch.Tensor,
        present: np.ndarray,
        inputs: list[np.ndarray],
        outputs: list[np.ndarray],
    ) -> torch.Tensor:
        """The weights' gradient from those of the outputs. The inputs' gradients are added to `inputs`."""
        tensors = (_by_arity(self._structure.inputs, inputs), _by_arity(self._outputs, outputs), present)
        with self._lock:
            matrices = self._matrices.with_transposes(weights.numpy(force=True).ravel())

            def work(thread: int, instances: tuple[int, int]) -> None:
                scratch, gradients, sums = space.scratch[thread], space.gradients[thread], space.sums[thread]
                kernels.backward(space.tables, scratch, matrices, tape.values, *tensors, instances, gradients, sums)

            shares = space.shares(len(tape.values))
            in_parallel(work, shares)
            for sums in space.sums[1 : len(shares)]:
                space.sums[0] += sums
            return torch.from_numpy(self._matrices.weight_gradient(space.sums[0]))


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, engine: Engine, present: np.ndarray, weights: torch.Tensor, *facts: torch.Tensor) -> Any:
        outputs, ctx.space, ctx.tape = engine.forward(weights, facts, present, training=True)
        ctx.engine, ctx.present, ctx.shapes = engine, present, [x.shape for x in facts]
        ctx.save_for_backward(weights.detach())  # which keeps its size, whatever is assigned to `weights.data`
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        if torch.is_grad_enabled():
            raise InputError("The float32 kernels have no second derivative. For create_graph, use machine.double().")
        wanted = zip(ctx.shapes, ctx.needs_input_grad[3:], strict=True)
        inputs = [np.zeros(shape, np.float32) if needed else ABSENT for shape, needed in wanted]
        outputs = [gradient.numpy(force=True) for gradient in gradients]
        weights = ctx.engine.backward(ctx.space, ctx.tape, ctx.saved_tensors[0], ctx.present, inputs, outputs)
        return None, None, weights, *(None if x is ABSENT else torch.from_numpy(x) for x in inputs)


def _by_arity(arities: Iterable[int], arrays: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Flat, contiguous arrays in a tuple of one fixed type, so that a kernel is compiled once for all machines."""
    flat = [ABSENT] * (MAX_BREADTH + 1)
    for arity, array in zip(arities, arrays, strict=False):
        flat[arity] = array.ravel()
    return tuple(flat)


def _forward_as_a_team(space: Workspace, matrices: np.ndarray, tensors: tuple[Any, ...], number: int) -> None:
    """One instance on several threads."""
    board, instances, extremes = space.board.copy(), (number, number + 1), space.extremes

    def work(member: int, scratch: Scratch) -> None:
        kernels.forward(space.tables, scratch, matrices, space.values[0], *tensors, instances, board, member, extremes)

    in_parallel(work, space.team)
