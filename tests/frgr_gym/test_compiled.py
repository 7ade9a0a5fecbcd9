import importlib
import re
import sys
from pathlib import Path

import pytest

from frgr_gym.support import compiled

FILES = {
    "kernels.py": "from frgr_gym.support.compiled import kernel\nfrom toy import (\n    steps,\n)\n\n"
    "@kernel\ndef answer():\n    return steps.step()\n",
    "steps.py": "from frgr_gym.support.compiled import inlined\nfrom toy.constants import ANSWER\n\n"
    "@inlined\ndef step():\n    return ANSWER\n",
    "constants.py": "ANSWER = 1",
    "unrelated.py": "",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "toy"


def start():
    """The kernel as a new process would import it."""
    compiled._digest.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    return importlib.import_module("toy.kernels").answer


def test_a_kernel_is_compiled_anew_when_what_it_imports_changes_and_only_then(package):
    assert start()() == 1
    (package / "constants.py").write_text("ANSWER = 22")
    assert start()() == 22
    (package / "unrelated.py").write_text("ANSWER = 333")
    third = start()
    assert third() == 22
    assert not third.stats.cache_misses


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc", "*.nb?"], ids=["index", "data", "both"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: bytes(len(data))],
    ids=["emptied", "truncated", "zeroed"],
)
def test_a_damaged_cache_file_is_written_anew(package, files, damage):
    first = start()
    first()
    damaged = list(Path(first.stats.cache_path).glob(files))
    for file in damaged:
        file.write_bytes(damage(file.read_bytes()))
    assert damaged and start()() == 1
    third = start()
    assert third() == 1
    assert third.stats.cache_hits and not third.stats.cache_misses


def test_a_second_start_compiles_nothing_where_the_package_cannot_be_written(package, monkeypatch):
    (package / "__pycache__").touch()  # a file in the folder's place stops even root
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(package.parent / "home"))
    assert start()() == 1
    second = start()
    assert second() == 1
    assert second.stats.cache_hits and not second.stats.cache_misses


def test_a_kernel_runs_where_no_cache_can_be_written(package, monkeypatch):
    (package / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(package / "__pycache__"))
    assert start()() == 1


def test_no_kernel_is_cached_in_another_way():
    root = Path(compiled.__file__).parents[1]
    files = [file for package in ("agents", "frgr_gym") for file in (root / package).rglob("*.py")]
    assert [file.name for file in files if re.search(r"\bcache=True", file.read_text("utf-8"))] == []
