import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import frgr_gym
from frgr_gym import InputError, make_task, resolve_id
from frgr_gym.env import TaskEnv


def python(code, **options):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize("name", ["Path", "PATH", " path ", "path-v0", "frgr/Path", "FRGR/path-v0", "frgr/Path-v0"])
def test_names_resolve(name):
    assert resolve_id(name) == "frgr/Path-v0"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("BlockWorld", "Did you mean BlocksWorld"),
        ("frgr/Path-v9", "Did you mean frgr/Path-v0"),
        ("", "Choose among Sorting, Path"),
        ("CartPole-v1", "not a frgr_gym task"),
        ("no_such_module:my/Task-v0", "Cannot import 'no_such_module'"),
        (":Path", "Cannot import"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        make_task(name)


def test_a_foreign_environment_is_explained_when_it_refuses_our_arguments():
    with pytest.raises(InputError, match="register_task"):
        make_task("CartPole-v1", n=5)


class Subclass(TaskEnv):
    pass


@pytest.mark.parametrize("entry_point", [gym.spec("frgr/BlocksWorld-v0").entry_point, Subclass])
def test_a_task_under_another_id_is_the_same_kind(entry_point, request):
    spec = gym.spec("frgr/BlocksWorld-v0")
    gym.register("other/Stacks-v0", entry_point, vector_entry_point=spec.vector_entry_point, kwargs=spec.kwargs)
    request.addfinalizer(lambda: gym.registry.pop("other/Stacks-v0"))
    task = make_task("stacks", n=4, encoding="relational")
    assert (task.name, task.n, task.worlds) == ("BlocksWorld", 4, 1)
    assert gym.make_vec("other/Stacks-v0", 2).unwrapped.task.name == "BlocksWorld"


def test_the_name_follows_k():
    assert make_task("OutDegree", k=2).name == make_task("frgr_gym:frgr/2-OutDegree-v0").name == "2-OutDegree"


def test_importing_is_light_and_an_id_can_do_the_import():
    code = """if True:
        import sys, gymnasium
        gymnasium.envs.registration._find_spec("frgr_gym:frgr/Path-v0")
        print(sorted({"frgr_gym", "torch", "numba", "matplotlib", "PIL", "pandas"} & set(sys.modules)))
    """
    assert python(code) == "['frgr_gym']"


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_run_where_the_package_cannot_hold_their_cache(tmp_path, home_is_writable):
    package = shutil.copytree(Path(frgr_gym.__file__).parent, tmp_path / "frgr_gym", ignore=lambda *_: ["__pycache__"])
    # A file in the folder's place stops root too, whom permissions would not.
    (package / "tasks" / "__pycache__").touch()
    if not home_is_writable:
        (tmp_path / "home").touch()
    variables = {**os.environ, "HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home" / "cache")}
    variables.pop("NUMBA_CACHE_DIR", None)
    code = "from frgr_gym.tasks.lanes import rounded_up as f; print(f(5, 4), len(f.stats.cache_hits))"
    assert python(code, cwd=tmp_path, env=variables) == "8 0"
    if home_is_writable:
        assert python(code, cwd=tmp_path, env=variables) == "8 1"
