"""How much more memory this process may take."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# By the controller's name, which is empty in cgroup v2: the files of the cap and the usage, and the statistics' prefix.
FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_memory() -> int:
    """In bytes: the least that the host, a container's cap and the process's own limits leave."""
    free = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        free += [*_left_by_cgroups(), *_left_by_rlimits()]
    return max(0, min(free))


def _left_by_cgroups() -> Iterator[int]:
    """Every cgroup above ours may have a cap. A container sees only some of their folders."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in FILES:
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents):
                with contextlib.suppress(OSError, ValueError):  # no such folder, or the cap is "max"
                    yield _left_in(CGROUPS / controller / group, *FILES[controller])


def _left_in(folder: Path, cap: str, usage: str, prefix: str) -> int:
    """Cached files count as used, but the system gives them up on demand."""
    left = int((folder / cap).read_text()) - int((folder / usage).read_text())
    with contextlib.suppress(OSError):
        statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        left += sum(int(statistics.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
    return left


def _left_by_rlimits() -> Iterator[int]:
    process = psutil.Process()
    used = process.memory_info()
    for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
        if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
            yield limit - taken
