"""The reward of a one-step task."""

from typing import Any

import numpy as np

from frgr_gym.support import checks
from frgr_gym.support.compiled import kernel
from frgr_gym.support.errors import InputError

NOT_BITS = -1.0


def score(conclusion: Any, target: np.ndarray, scored: np.ndarray) -> Any:
    """Balanced accuracy over the classes present, of one conclusion or of a batch. It is 1 when every atom is right."""
    bits = checks.array(conclusion)
    if bits.shape != target.shape:
        raise InputError(f"The action must be a flat array of shape {target.shape}, but its shape is {bits.shape}.")
    if bits.dtype.kind in "biuf":  # Stable-Baselines3 sends floats
        bits = bits.view(np.int8) if bits.itemsize == 1 else bits.astype(np.float64, copy=False)
        if bits.ndim == 1:
            if (reward := _balanced_accuracy(bits, target, scored)) != NOT_BITS:
                return reward
        elif NOT_BITS not in (rewards := _balanced_accuracies(bits, target, scored)):
            return rewards
    raise InputError(f"The action must hold only 0 and 1, but it is {checks.show(conclusion)}. Threshold it.")


@kernel
def _balanced_accuracy(bits: np.ndarray, target: np.ndarray, scored: np.ndarray) -> float:
    valid = atoms = true = true_right = right = 0
    for atom in range(len(bits)):
        said, denied, holds = bits[atom] == 1, bits[atom] == 0, target[atom] != 0
        valid += said | denied
        atoms += scored[atom]
        true += scored[atom] & holds
        true_right += scored[atom] & holds & said
        right += scored[atom] & (holds == said)
    if valid < len(bits):
        return NOT_BITS
    if true == 0 or true == atoms:
        return right / atoms if atoms else 1.0
    return (true_right / true + (right - true_right) / (atoms - true)) / 2


@kernel
def _balanced_accuracies(bits: np.ndarray, target: np.ndarray, scored: np.ndarray) -> np.ndarray:
    rewards = np.empty(len(bits))
    for row in range(len(bits)):
        rewards[row] = _balanced_accuracy(bits[row], target[row], scored)
    return rewards
