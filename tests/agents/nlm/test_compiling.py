import importlib.util
import shutil
import sys
from pathlib import Path

from agents.nlm import compiling

KERNEL = """
from compiling import kernel
from constants import ANSWER

@kernel
def answer():
    return ANSWER
"""


def start(folder, monkeypatch):
    """The kernel as a new process would import it."""
    for name in ("compiling", "constants", "kernels"):
        spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
    return module.answer


def make_package(folder):
    shutil.copy(Path(compiling.__file__), folder)
    (folder / "kernels.py").write_text(KERNEL)
    (folder / "constants.py").write_text("ANSWER = 1")


def test_a_change_to_any_file_of_the_package_compiles_the_kernels_anew(tmp_path, monkeypatch):
    make_package(tmp_path)
    assert start(tmp_path, monkeypatch)() == 1
    (tmp_path / "constants.py").write_text("ANSWER = 22")
    assert start(tmp_path, monkeypatch)() == 22


def test_a_second_start_compiles_nothing_where_the_package_cannot_be_written(tmp_path, monkeypatch):
    make_package(tmp_path)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert start(tmp_path, monkeypatch)() == 1
    second = start(tmp_path, monkeypatch)
    assert second() == 1
    assert second.stats.cache_hits and not second.stats.cache_misses
