import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from agents.runs.folder import load_weights, read_record
from tests.agents.runs.toy_learner import Config, train
from tests.agents.sweeps.toy_sweep import COMMAND, ENVIRON, rows


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def deaf_address():
    """A port of our own that refuses every connection."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}"


@pytest.fixture
def environ(deaf_address):
    """Settings that keep Ray on loopback, in a home of its own whose path is short enough for its sockets."""
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the cloud metadata addresses where it is, even with usage stats off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield ENVIRON | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://{deaf_address}",  # Ray reports that they are off
            "no_proxy": "*",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: take 127.0.0.1, and probe no public address
        }


@pytest.fixture
def address(environ):
    port = free_port()
    options = f"--head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=1 --num-gpus=0 --no-monitor"
    options += " --include-dashboard=false --disable-usage-stats --dashboard-agent-listen-port=0"
    options += ' --object-store-memory=80000000 --resources={"TPU":0}'  # a TPU's details come from cloud metadata too
    with subprocess.Popen(
        [sys.executable, "-m", "ray.scripts.scripts", "start", *options.split()],
        env=environ | {"PYTHONUNBUFFERED": "1"},
        cwd=environ["HOME"],
        stdout=subprocess.PIPE,
        text=True,
    ) as head:
        try:
            assert any("Ray runtime started" in line for line in head.stdout)
            yield f"127.0.0.1:{port}"
        finally:
            head.terminate()  # it ends its own processes; `ray stop` would end anybody's
            head.communicate(timeout=60)


def sweep_on(address, environ, folder, *variants):
    arguments = ["--envs", "Path", "--seeds", "0", "--out", "out", "--ray", address, "--variants", *variants]
    return subprocess.run([*COMMAND, *arguments], env=environ, cwd=folder, capture_output=True, text=True, timeout=240)


def test_a_sweep_on_a_real_cluster(address, environ, tmp_path):
    train(Config(out=tmp_path / "out/begun/Path-0", curriculum=True, updates=2))
    killed_once = f"killed: --fault SIGKILL --once {tmp_path / 'killed'}"
    done = sweep_on(address, environ, tmp_path, "begun:", "default", killed_once, "raised: --fault raise")
    assert done.returncode == 2, done.stderr
    results = [(row["status"], row["resumed_at"]) for row in rows(tmp_path / "out/results.csv")]
    assert results == [("done", "2"), ("done", "0"), ("done", "0"), ("crashed", "")]
    assert (tmp_path / "killed").exists()
    folders = [tmp_path / "out" / variant / "Path-0" for variant in ("begun", "default", "killed")]
    assert len({load_weights(folder)[0]["weights"].tobytes() for folder in folders}) == 1
    written_in = Path(read_record(folders[1])["config"]["out"])
    assert written_in.is_absolute()
    assert not written_in.exists()


def test_an_address_with_no_cluster_is_refused(deaf_address, environ, tmp_path):
    done = sweep_on(deaf_address, environ, tmp_path, "default")
    assert done.returncode == 2
    assert "ray start --head" in done.stderr
