import sys
from types import SimpleNamespace

import psutil
import pytest
import torch

from agents.nlm import LogicMachine
from frgr_gym import InputError
from frgr_gym.support import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has cgroups")

MIB = 2**20
HOST = 64_000 * MIB


def v1(folder, cap, used):
    statistics = f"inactive_file 1\ntotal_inactive_file {30 * MIB}\ntotal_active_file {20 * MIB}\n"
    files = {"limit_in_bytes": cap * MIB, "usage_in_bytes": used * MIB, "stat": statistics}
    return {f"memory/{folder}/memory.{name}": text for name, text in files.items()}


def v2(folder, cap, used):
    statistics = f"file {90 * MIB}\nshmem {40 * MIB}\ninactive_file {30 * MIB}\nactive_file {20 * MIB}\n"
    files = {"max": cap * MIB if cap else "max", "current": used * MIB, "stat": statistics}
    return {f"{folder}/memory.{name}": text for name, text in files.items()}


@pytest.fixture
def contain(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=HOST))

    def write(membership, files):
        for name, text in (files | {"cgroup": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}".strip() + "\n")

    return write


@pytest.mark.parametrize(
    ("membership", "files", "free"),
    [
        pytest.param("0::/", v2(".", 1000, 300), 750, id="v2 container"),
        pytest.param("0::/job/step", v2("job", 1000, 400) | v2("job/step", None, 300), 650, id="v2 cap above ours"),
        pytest.param("0::/job/step", v2("job", 1000, 400) | v2("job/step", 500, 300), 250, id="v2 two caps"),
        pytest.param("0::/job", v2("job", None, 300), 64_000, id="v2 no cap"),
        pytest.param("0::/", v2(".", 1000, 1100), 0, id="v2 over its cap"),
        pytest.param("5:cpu:/\n4:memory:/docker/ab12\n0::/", v1(".", 1000, 300), 750, id="v1 container"),
        pytest.param("4:memory:/job", v1(".", 2**43 - 1, 9000) | v1("job", 1000, 300), 750, id="v1 job"),
        pytest.param("4:memory:/job", v1("job", 2**43 - 1, 300), 64_000, id="v1 no cap"),
        pytest.param("0::/job", {}, 64_000, id="not mounted"),
    ],
)
def test_free_memory_is_what_the_tightest_cap_leaves(contain, membership, files, free):
    contain(membership, files)
    assert memory.free_memory() == free * MIB


def run_machine(batch, n):
    return LogicMachine({2: 1}, [2], depth=4, breadth=3)({2: torch.zeros(batch, n, n, 1)})


def test_the_machine_refuses_what_fits_under_the_cap_only_piece_by_piece(contain):
    contain("0::/", v2(".", 370, 100))  # 320 MiB are free; the workspace takes 62, and the tape 285
    with pytest.raises(InputError, match=r"0\.3 GiB is free"):
        run_machine(2, 115)


@pytest.mark.parametrize(("name", "usage"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_the_machine_refuses_what_a_ulimit_would_not_allow(name, usage):
    process, resource = psutil.Process(), getattr(psutil, name)
    before = process.rlimit(resource)
    process.rlimit(resource, (getattr(process.memory_info(), usage) + 500 * MIB, before[1]))
    try:
        with pytest.raises(InputError, match=r"0\.[45] GiB is free"):
            run_machine(4, 200)
    finally:
        process.rlimit(resource, before)
