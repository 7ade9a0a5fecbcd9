"""Checksummed archives of arrays and JSON, which checkpoints and weights are kept in."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from frgr_gym import InputError
from frgr_gym.support.atomic import write_atomically

FORMAT = 1
# safetensors orders its metadata at random, so one key holds it all: equal contents then give equal bytes.
HEADER = "frgr-gym"

Arrays = dict[str, np.ndarray]


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON text, where NumPy's values count as Python's and a path as its text."""
    return json.dumps(value, indent=indent, default=lambda v: os.fspath(v) if isinstance(v, Path) else v.tolist())


def check_format(path: Path, version: int) -> None:
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this frgr-gym reads {FORMAT}. Upgrade frgr-gym.")


def save_archive(
    path: Path, kind: str, arrays: Mapping[str, np.ndarray], description: Any, exempt: tuple[str, ...] = ()
) -> None:
    """Write named arrays and a JSON description of them as one safetensors file.

    They must be finite, unless their names start with one of `exempt`.
    """
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    for name, tensor in tensors.items():
        if tensor.dtype.kind == "f" and not name.startswith(exempt) and not np.isfinite(tensor).all():
            raise InputError(
                f"Training diverged: {name} holds NaN or infinity, so {path} was left as it was. "
                "Try a lower learning rate or another seed."
            )
    text = to_json(description)
    header = {"format": FORMAT, "kind": kind, "description": text, "sha256": _checksum(tensors, text)}
    write_atomically(path, safetensors.numpy.save(tensors, {HEADER: json.dumps(header)}))


def load_archive(path: Path, kind: str) -> tuple[Arrays, Any]:
    """What `save_archive` wrote, or an InputError that says what is wrong with the file."""
    if not path.is_file():
        raise InputError(f"There is no {kind} file at {path}.")
    damaged = f"{path} is damaged, or is not a frgr-gym {kind} file"
    remedy = "Restore it from a copy, or train again in a new folder."
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[HEADER])
            check_format(path, header["format"])
            arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
        if header["kind"] != kind:
            raise InputError(f"{damaged}: it says that it holds {header['kind']!r}. {remedy}")
        if header["sha256"] != _checksum(arrays, header["description"]):
            raise InputError(f"{damaged}: its checksum is wrong. {remedy}")
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{damaged}. {remedy}") from error
    return arrays, json.loads(header["description"])


def _checksum(arrays: Arrays, description: str) -> str:
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def split_arrays(state: Any, arrays: Arrays, name: str = "") -> Any:
    """Move a nested state's arrays into `arrays`, and return the JSON that `join_arrays` rebuilds it from."""
    if isinstance(state, np.ndarray):
        while name in arrays:
            name += "'"
        arrays[name] = state
        return {"array": name}
    if isinstance(state, Mapping):  # as pairs, since a JSON object would turn integer keys into text
        return {"dict": [[key, split_arrays(value, arrays, f"{name}/{key}")] for key, value in state.items()]}
    if isinstance(state, list | tuple):
        return [split_arrays(value, arrays, f"{name}/{index}") for index, value in enumerate(state)]
    return state


def join_arrays(outline: Any, arrays: Arrays) -> Any:
    match outline:
        case {"array": name}:
            return arrays[name]
        case {"dict": pairs}:
            return {key: join_arrays(value, arrays) for key, value in pairs}
        case list():
            return [join_arrays(value, arrays) for value in outline]
    return outline
