"""Imports run one way, agents → curricula → frgr_gym, and nothing heavy loads before it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from agents.cli import COMMANDS

ROOT = Path(__file__).parents[1]
NEVER = {"tests", "benchmarks", "examples", "pickle"}
FORBIDDEN = {"frgr_gym": {"curricula", "agents", "torch"}, "curricula": {"agents", "torch"}, "agents": set()}


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    found = {(file.name, name) for file in (ROOT / package).rglob("*.py") for name in imported(file)}
    assert found and not {(file, name) for file, name in found if name in FORBIDDEN[package] | NEVER}


def test_the_environments_and_the_commands_options_load_nothing_heavy():
    script = f"import sys, frgr_gym, {', '.join(f'agents.{name}' for name in COMMANDS)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "frgr_gym" in loaded.stdout
    assert not {"torch", "numba", "matplotlib", "PIL", "pandas"} & set(loaded.stdout.split())


def test_agents_shares_no_file_with_the_package_openai_agents():
    theirs = (
        "__init__ agent run tool models memory util result items logger version exceptions extensions tracing usage"
    )
    assert not {path.stem for path in (ROOT / "agents").iterdir()} & set(theirs.split())
