import numpy as np
import pytest
import safetensors.numpy

from agents.runs import files
from agents.runs.folder import load_weights, save_weights
from frgr_gym import InputError

ARRAYS, DESCRIPTION = {"layer0.weight": np.arange(6, dtype=np.float32).reshape(2, 3)}, {"depth": 4}


@pytest.fixture
def path(tmp_path):
    save_weights(tmp_path / "Path.safetensors", ARRAYS, DESCRIPTION)
    return tmp_path / "Path.safetensors"


def test_a_lone_weights_file_is_plain_safetensors(path):
    np.testing.assert_equal(load_weights(path), (ARRAYS, DESCRIPTION))
    np.testing.assert_equal(safetensors.numpy.load_file(path), ARRAYS)


def test_every_truncation_is_found(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            load_weights(path)


def test_every_flipped_bit_is_found(path):
    whole = path.read_bytes()
    for bit in range(8 * len(whole)):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        with pytest.raises(InputError):
            load_weights(path)


def test_foreign_newer_and_missing_files_are_explained(path, monkeypatch):
    with pytest.raises(InputError, match="holds 'weights'"):
        files.load_archive(path, "checkpoint")
    with pytest.raises(InputError, match="no weights file"):
        load_weights(path.parent)
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT", 2)
        save_weights(path, ARRAYS, DESCRIPTION)
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        load_weights(path)
    safetensors.numpy.save_file(ARRAYS, path)
    with pytest.raises(InputError, match="not a frgr-gym weights file"):
        load_weights(path)
