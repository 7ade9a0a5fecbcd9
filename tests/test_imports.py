"""Imports run one way, agents → curricula → frgr_gym, and nothing heavy loads before it is needed."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

from agents.cli import COMMANDS

ROOT = Path(__file__).parents[1]
NEVER = {"tests", "benchmarks", "examples", "pickle"}
FORBIDDEN = {"frgr_gym": {"curricula", "agents", "torch"}, "curricula": {"agents", "torch"}, "agents": set()}
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for package in FORBIDDEN
    for file in (ROOT / package).rglob("*.py")
}


def imported(file):
    """The modules that a file imports anywhere: at the top, inside a function, or for type checking."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


IMPORTS = {module: set(imported(file)) for module, file in FILES.items()}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    found = {(module, name) for module in IMPORTS if module.startswith(package) for name in IMPORTS[module]}
    assert found and not {pair for pair in found if pair[1].partition(".")[0] in FORBIDDEN[package] | NEVER}


@pytest.mark.parametrize("depth", range(1, 2 + max(module.count(".") for module in FILES)))
def test_no_packages_or_modules_import_each_other(depth):
    """Each module counts as the package that holds it at this depth; at the greatest, as itself."""
    graph = graphlib.TopologicalSorter()
    for module, names in IMPORTS.items():
        ours, *theirs = (".".join(name.split(".")[:depth]) for name in (module, *(names & FILES.keys())))
        graph.add(ours, *set(theirs) - {ours})
    graph.prepare()  # raises a CycleError that lists the cycle
    assert graph.get_ready()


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
