"""LAMA's first plan for a tenth of the test problems. It goes on from the rows in results/ipc-lama.csv.

python -m benchmarks.lama IPC_FOLDER FAST_DOWNWARD_PY
"""

import itertools
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import ipc


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(data: Path, planner: Path) -> None:
    done = ipc.rows_of(ipc.LAMA)
    limits = ["--overall-time-limit", f"{ipc.SECONDS}s", "--overall-memory-limit", f"{ipc.MEGABYTES}M"]
    for level, number, domain in itertools.product(ipc.LEVELS, ipc.TENTH, ipc.domains(data)):
        if (domain, level, number) in done:
            continue
        files = data / domain / "domain.pddl", ipc.problem_file(data, domain, level, number)
        with tempfile.TemporaryDirectory() as folder:
            before = children_seconds()
            command = [sys.executable, planner, *limits, "--alias", "lama-first", *files]
            subprocess.run(command, cwd=folder, capture_output=True)
            seconds, plan = round(children_seconds() - before, 2), Path(folder, "sas_plan")
            length = plan.read_text().count("\n(") + 1 if plan.exists() else ""
        ipc.add_row(ipc.LAMA, domain=domain, level=level, problem=number, length=length, seconds=seconds)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
