"""What the sparse machine computes, in plain torch: the kernels' reference, and the path for other devices."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from agents.networks.sparse.layout import MARK, OWN, POOLED, RECEIVED, Layout, message_matrix, noise_row
from frgr_gym.core.atoms import NO_OBJECT, AtomBatch


def squash(x: Tensor) -> Tensor:
    return x * (1 + x * x).rsqrt()


def run(
    layout: Layout, weights: Sequence[Tensor], batch: AtomBatch, repeats: np.ndarray, noise: Tensor | None = None
) -> Tensor:
    """A logit for each action. Each state is copied once for each mark, and the copies form one graph."""
    matrices, biases, embeddings, schema_biases, schema_outputs = weights
    states, marks, copy_of_action = _copies(layout, batch)
    sizes, atom_counts = batch.objects[states], np.diff(batch.atom_starts)[states]
    offsets, copies = np.cumsum(sizes) - sizes, np.arange(len(states))
    copy_of_atom = copies.repeat(atom_counts)
    shifts = batch.atom_starts[states] - (np.cumsum(atom_counts) - atom_counts)
    atoms = batch.atoms[np.arange(len(copy_of_atom)) + shifts[copy_of_atom]]

    def tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=matrices.device)

    inputs, context = biases[OWN].repeat(int(sizes.sum()), 1), biases[POOLED].repeat(len(states), 1)
    relations = []
    for predicate in np.unique(atoms[:, 0]).tolist():
        rows, arity = atoms[:, 0] == predicate, int(layout.predicate_arities[predicate])
        objects = atoms[rows, 1 : 1 + arity] + offsets[copy_of_atom[rows], None]
        if arity == 0:
            context = _add_rows(context, tensor(copy_of_atom[rows]), embeddings[predicate + 1])
        else:
            subjects = objects[(objects == objects[:, :1]).all(axis=1), 0]
            inputs = _add_rows(inputs, tensor(subjects), embeddings[predicate + 1])
        if arity > 1:
            relations.append((int(layout.predicate_matrices[predicate]), arity, tensor(objects.T)))
    inputs = _add_rows(inputs, tensor((offsets + marks)[marks != NO_OBJECT]), embeddings[MARK])

    features, layers = squash(inputs), tensor(repeats[states].repeat(sizes))[:, None]
    numbers = np.arange(len(inputs)) - offsets.repeat(sizes)  # of each object within its copy
    noise = None if noise is None else noise.to(inputs)
    for layer in range(repeats.max(initial=0)):
        received = torch.zeros_like(features)
        for first, arity, columns in relations:
            messages = [features.new_zeros(())] * arity
            for sender, receiver in itertools.permutations(range(arity), 2):
                matrix = message_matrix(first, arity, sender, receiver)
                sent = torch.addmm(biases[matrix], features[columns[sender]], matrices[matrix].T)
                messages[receiver] = messages[receiver] + sent
            received = _take_maximum(received, columns.flatten(), torch.cat(messages))
        z = inputs + features @ matrices[OWN].T + received @ matrices[RECEIVED].T
        if noise is not None:
            z = z + noise[noise_row(layer, numbers, len(noise))]
        features = torch.where(layer < layers, squash(z), features)
    pooled = _take_maximum(-torch.ones_like(context), tensor(copies.repeat(sizes)), features)
    context = context + pooled @ matrices[POOLED].T

    logits = features.new_zeros(len(batch.actions))
    for schema in np.unique(batch.actions[:, 0]).tolist():
        rows = np.flatnonzero(batch.actions[:, 0] == schema)
        z = context[tensor(copy_of_action[rows])] + schema_biases[schema]
        for position in range(layout.schema_arities[schema]):
            named = tensor(batch.actions[rows, 1 + position] + offsets[copy_of_action[rows]])
            z = z + features[named] @ matrices[layout.schema_matrices[schema] + position].T
        logits = logits.index_copy(0, tensor(rows), squash(z) @ schema_outputs[schema])
    return logits


def marks_of(layout: Layout, actions: np.ndarray) -> np.ndarray:
    """The object that each action is scored with marked: its first, if it names several."""
    first = actions[:, 1] if actions.shape[1] > 1 else NO_OBJECT
    return np.where(layout.schema_arities[actions[:, 0]] > 1, first, NO_OBJECT)


def _copies(layout: Layout, batch: AtomBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The state and the mark of each copy, and each action's copy."""
    states, base = np.arange(len(batch.objects)).repeat(np.diff(batch.action_starts)), batch.objects.max(initial=0) + 1
    keys, copy_of_action = np.unique(states * base + marks_of(layout, batch.actions) + 1, return_inverse=True)
    return keys // base, keys % base - 1, copy_of_action


def _add_rows(table: Tensor, rows: Tensor, vector: Tensor) -> Tensor:
    return table.index_add(0, rows, vector.expand(len(rows), -1))


def _take_maximum(table: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    return table.scatter_reduce(0, rows[:, None].expand_as(values), values, "amax")
