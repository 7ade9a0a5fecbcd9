"""Runs the kernels for one machine: keeps their buffers, shares the work among threads and tells autograd."""

import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from agents.nlm import kernels
from agents.nlm.layout import Layout, Scratch, aligned
from agents.nlm.limits import require_memory
from agents.nlm.matrices import Matrices
from agents.nlm.plan import Plan
from agents.nlm.stealing import MAIN, new_counters
from agents.nlm.structure import MAX_BREADTH, Structure
from agents.nlm.threads import in_parallel
from frgr_gym import InputError

CACHE_BYTES = 256 * 2**20  # of the workspaces for other sizes than the latest, and again of the spare tape
MIN_CELLS_PER_THREAD = 40_000  # in the whole batch; fewer do not repay waking a thread
MIN_CELLS_TO_SHARE = 10_000  # in one block, for threads that are already awake

ABSENT = np.zeros(0, np.float32)
NO_PADDING = np.zeros((0, 0), bool)


class Workspace:
    """The tables and buffers for one number of objects."""

    def __init__(self, layout: Layout, matrices: Matrices, training: bool, threads: int, batch: int) -> None:
        self.layout = layout
        at_once = threads if 4 * layout.values * threads <= CACHE_BYTES else 1  # instances, in inference
        self.bytes = layout.bytes_needed(0 if training else at_once, threads)
        # The first batch counts too, since memory that is allocated but not yet written still looks free.
        require_memory(
            self.bytes + 4 * batch * (layout.outputs + training * layout.values), layout.n, max(layout.cells)
        )
        self.tables = layout.tables()
        self.extremes = layout.extremes(threads)
        self.scratch = [layout.scratch(extremes) for extremes in self.extremes]
        if training:
            self.gradients = [aligned(layout.gradients) for _ in range(threads)]
            self.sums = [aligned(matrices.size) for _ in range(threads)]
        else:
            self.values = [aligned(layout.values)[None] for _ in range(at_once)]
            self.thread_scratch = self.scratch[: max(1, layout.work // MIN_CELLS_PER_THREAD)]
            large = [arity for arity, cells in enumerate(layout.cells) if cells >= MIN_CELLS_TO_SHARE]
            self.progress = new_counters(layout.plan, min(large, default=MAX_BREADTH + 1), len(self.thread_scratch))

    def splits_instances(self, batch: int) -> bool:
        """Whether threads should share each instance, because instances are too few or too large to take one each."""
        threads = len(self.scratch)
        return len(self.values) < threads or (batch < threads and len(self.thread_scratch) > 1)

    def shares(self, batch: int) -> list[tuple[int, int]]:
        """The range of instances for each thread that is worth using."""
        threads = min(len(self.scratch), batch, batch * self.layout.work // MIN_CELLS_PER_THREAD)
        if threads < 2:
            return [(0, batch)]
        return [(batch * i // threads, batch * (i + 1) // threads) for i in range(threads)]


def fits_the_kernels(weights: torch.Tensor) -> bool:
    return weights.is_cpu and weights.dtype is torch.float32


def in_a_transform() -> bool:
    """Whether `torch.func` or forward-mode AD is at work. The kernels would see neither's part of a tensor."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


class Engine:
    def __init__(self, structure: Structure) -> None:
        self.structure, self.plan = structure, Plan(structure)
        self._matrices = Matrices(self.plan, structure.size)
        self._outputs = structure.output_channels
        self._unshared = new_counters(self.plan, MAX_BREADTH + 1, 1)
        self._workspaces: dict[tuple[int, bool, int], Workspace] = {}
        self._tape_buffer = ABSENT
        self._last_tape: Callable[[], np.ndarray | None] = lambda: None
        self._lock = threading.Lock()

    def bytes_needed(self, n: int) -> int:
        """For inference on one instance."""
        return Layout(self.structure, self.plan, n, False).bytes_needed(1, torch.get_num_threads())

    def run(
        self, weights: torch.Tensor, facts: list[torch.Tensor], present: torch.Tensor | None
    ) -> Iterable[torch.Tensor]:
        """The outputs, by rising arity, for inputs by rising arity whose shapes have been checked."""
        if torch.is_grad_enabled() and (weights.requires_grad or any(x.requires_grad for x in facts)):
            return _Differentiable.apply(self, as_mask(present), weights, *facts)
        return self.forward(weights, facts, as_mask(present), training=False)[0]

    def _new_tape(self, batch: int, layout: Layout) -> np.ndarray:
        """For the values that a backward pass needs. The last tape's memory serves again, once nothing refers to it."""
        buffer, size = self._tape_buffer, batch * layout.values
        if len(buffer) < size or self._last_tape() is not None:
            size += size // 4 if 5 * size <= CACHE_BYTES else 0  # so that it serves a larger batch too
            require_memory(4 * (size + batch * layout.outputs), layout.n)
            buffer = aligned(size)
        # As integers: it holds row numbers too, which a hook that compresses saved floats would spoil.
        tape = np.ndarray((batch, layout.values), np.int32, buffer)
        if buffer.nbytes <= CACHE_BYTES:
            self._tape_buffer, self._last_tape = buffer, weakref.ref(tape)
        return tape

    def _workspace(self, batch: int, n: int, training: bool) -> Workspace:
        threads = torch.get_num_threads()
        space = self._workspaces.get((n, training, threads))
        if space is None:
            while sum(kept.bytes for kept in self._workspaces.values()) > CACHE_BYTES or len(self._workspaces) > 128:
                del self._workspaces[next(iter(self._workspaces))]
            space = Workspace(Layout(self.structure, self.plan, n, training), self._matrices, training, threads, batch)
            self._workspaces[n, training, threads] = space
        return space

    def forward(
        self, weights: torch.Tensor, facts: Sequence[torch.Tensor], present: np.ndarray, training: bool
    ) -> tuple[list[torch.Tensor], np.ndarray | None]:
        """The outputs and, in training, the tape."""
        batch, n = facts[-1].shape[:2]
        with self._lock:
            space = self._workspace(batch, n, training)
            require_memory(4 * batch * space.layout.outputs, n)
            tape = self._new_tape(batch, space.layout) if training else None
            allocate = np.empty if present is NO_PADDING else np.zeros
            results = [allocate((batch, *[n] * r, channels), np.float32) for r, channels in self._outputs.items()]
            matrices = self._matrices.of(weights.numpy(force=True).ravel())
            inputs = _by_arity(self.structure.inputs, [x.numpy(force=True) for x in facts])
            tensors = (inputs, _by_arity(self._outputs, results), present)

            def work(thread: int, instances: tuple[int, int]) -> None:
                values = space.values[thread] if tape is None else tape.view(np.float32)
                unshared = self._unshared, MAIN, space.extremes
                kernels.forward(space.tables, space.scratch[thread], matrices, values, *tensors, instances, *unshared)

            if tape is None and space.splits_instances(batch):
                for number in range(batch):
                    _forward_on_several_threads(space, matrices, tensors, number)
            else:
                in_parallel(work, space.shares(batch))
            if not self._matrices.finite:  # a vector maximum may have dropped the NaNs of a run that has diverged
                for result in results:
                    result.fill(np.nan)
        return [torch.from_numpy(result) for result in results], tape

    def backward(
        self,
        tape: np.ndarray,
        weights: torch.Tensor,
        present: np.ndarray,
        n: int,
        shapes: Sequence[torch.Size | None],
        gradients: Sequence[torch.Tensor],
    ) -> list[Any]:
        """From the outputs' gradients, that of the weights and then that of each input whose shape is given."""
        inputs = [ABSENT if shape is None else np.zeros(shape, np.float32) for shape in shapes]
        outputs = [gradient.numpy(force=True) for gradient in gradients]
        tensors = (_by_arity(self.structure.inputs, inputs), _by_arity(self._outputs, outputs), present)
        with self._lock:
            space, values = self._workspace(0, n, True), tape.view(np.float32)
            matrices = self._matrices.with_transposes(weights.numpy(force=True).ravel())

            def work(thread: int, instances: tuple[int, int]) -> None:
                scratch, gradients, sums = space.scratch[thread], space.gradients[thread], space.sums[thread]
                kernels.backward(space.tables, scratch, matrices, values, *tensors, instances, gradients, sums)

            shares = space.shares(len(tape))
            in_parallel(work, shares)
            for sums in space.sums[1 : len(shares)]:
                space.sums[0] += sums
            of_weights = self._matrices.weight_gradient(space.sums[0])
        return [None if x is ABSENT else torch.from_numpy(x) for x in (of_weights, *inputs)]


class _Differentiable(torch.autograd.Function):
    """The tape is a saved tensor, so autograd frees it after the backward pass and checkpointing can drop it."""

    @staticmethod
    def forward(ctx: Any, engine: Engine, present: np.ndarray, weights: torch.Tensor, *facts: torch.Tensor) -> Any:
        outputs, tape = engine.forward(weights, facts, present, training=True)
        ctx.engine, ctx.present, ctx.shapes = engine, present, [x.shape for x in facts]
        # Detached, the weights keep their size, whatever is assigned to `weights.data`.
        ctx.save_for_backward(torch.from_numpy(tape), weights.detach())
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        if torch.compiler.is_compiling():  # a compiled function called `backward`, and must not trace into numba
            return torch.compiler.disable(_Differentiable.backward)(ctx, *gradients)
        if torch.is_grad_enabled() or in_a_transform() or torch._C._functorch.is_legacy_batchedtensor(gradients[0]):
            raise InputError(
                "The float32 kernels' backward pass cannot be differentiated (create_graph) or batched (vectorize, "
                "is_grads_batched). Call the machine inside torch.func's grad, jacrev or hessian, or use "
                "machine.double()."
            )
        tape, weights = ctx.saved_tensors
        shapes = [shape if needed else None for shape, needed in zip(ctx.shapes, ctx.needs_input_grad[3:], strict=True)]
        return (
            None,
            None,
            *ctx.engine.backward(tape.numpy(), weights, ctx.present, ctx.shapes[-1][1], shapes, gradients),
        )


def as_mask(present: torch.Tensor | None) -> np.ndarray:
    return NO_PADDING if present is None else present.numpy().copy()


def _by_arity(arities: Iterable[int], arrays: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Flat, contiguous arrays in a tuple of one fixed type, so that a kernel is compiled once for all machines."""
    flat = [ABSENT] * (MAX_BREADTH + 1)
    for arity, array in zip(arities, arrays, strict=False):
        flat[arity] = array.ravel()
    return tuple(flat)


def _forward_on_several_threads(space: Workspace, matrices: np.ndarray, tensors: tuple[Any, ...], number: int) -> None:
    """One instance on several threads."""
    progress, instances, extremes = space.progress.copy(), (number, number + 1), space.extremes

    def work(thread: int, scratch: Scratch) -> None:
        kernels.forward(
            space.tables, scratch, matrices, space.values[0], *tensors, instances, progress, thread, extremes
        )

    in_parallel(work, space.thread_scratch)
