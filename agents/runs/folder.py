"""The run folder: which one a run gets, and what it keeps there. docs/runs.md gives the format."""

import glob
import itertools
import json
import re
import shlex
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from agents.runs import files
from agents.runs.metrics import Metrics
from agents.runs.options import Options, flag, meaning
from agents.runs.summary import Summary
from frgr_gym import InputError
from frgr_gym.support.atomic import PARTIAL, write_atomically

RECORD, SUMMARY, LOCK = "run.json", "summary.json", ".lock"
CHECKPOINT, WEIGHTS, PROGRAM = "checkpoint.safetensors", "weights.safetensors", "program.dl"
ALWAYS_FREE = ("out", "resume", "quiet")


class Run:
    """A folder that this process alone writes to. `open_run` gives one."""

    def __init__(self, path: Path, record: Mapping[str, Any], logged: Mapping[str, int]) -> None:
        self.path = path
        options = {option: value for option, value in record["config"].items() if option not in ALWAYS_FREE}
        self._owner = {"kind": record["kind"], "config": options}
        self._metrics = Metrics(path, logged)

    def save_checkpoint(self, state: Mapping[str, Any], data: Collection[str] = ()) -> None:
        """Keep a nested dict of JSON values and NumPy arrays. Integer keys stay integers; tuples become lists.

        NaN or infinity in an array means that training diverged, except under the keys that `data` names.
        """
        arrays: files.Arrays = {}
        outline = {"state": files.split_arrays(state, arrays), "metrics": self._metrics.sync(), "owner": self._owner}
        files.save_archive(self.path / CHECKPOINT, "checkpoint", arrays, outline, tuple(f"/{key}/" for key in data))

    def load_checkpoint(self) -> dict[str, Any] | None:
        """The state last saved, or None if there is none yet."""
        return _read_checkpoint(self.path)["state"]

    def save_weights(self, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> None:
        """Keep the result of training, with the JSON that says how to use it, for `load_weights`.

        The summary of the earlier weights goes first, so that no kill can leave it beside these.
        """
        (self.path / SUMMARY).unlink(missing_ok=True)
        save_weights(self.path / WEIGHTS, arrays, description)

    def load_summary(self) -> dict[str, Any]:
        """The summary of the weights in the folder; empty if there is none that can be read."""
        try:
            return dict(json.loads((self.path / SUMMARY).read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return {}

    def save_summary(self, summary: dict[str, Any]) -> dict[str, Any]:
        """Write summary.json, and return it as it reads back."""
        text = files.to_json(summary, indent=2)
        self.write(SUMMARY, text + "\n")
        return Summary(json.loads(text), self.path)

    def write(self, name: str, content: str | bytes) -> None:
        """Write any other file of the run, such as program.dl."""
        write_atomically(self.path / name, content)

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        """Add a row to metrics.jsonl, and its numbers to TensorBoard."""
        self._metrics.log(step, values)

    def close(self) -> None:
        self._metrics.close()


@contextmanager
def open_run(
    kind: str, name: str, config: Options, free: Collection[str] = (), restore: Callable[[Any], None] | None = None
) -> Iterator[Run]:
    """Claim a folder for a run of the command `kind` on the task `name`.

    If the config has a `resume` option and it is set, this is the folder of the run to go on with, whose options may
    differ only in those named in `free`. `restore` is given its checkpoint's state, and may refuse it, before anything
    is written.
    """
    record = {"format": files.FORMAT, "kind": kind, "started": time.time(), "config": config.as_json()}
    wanted = Path(config.out or Path("runs", folder_name(name, config.seed)))
    path = None
    if getattr(config, "resume", False):
        path = wanted if config.out else _latest(wanted, record, free)
    with ExitStack() as stack:
        if path:
            if not _is_unused(path) and path.is_dir() and not (path / LOCK).exists():
                read_record(path)  # refuse a user's own folder before the lock leaves a file in it
            stack.enter_context(lock(path))
            _check_resumable(path, record, free)
        else:
            path = _claim(wanted, stack)
            if path != wanted and not getattr(config, "quiet", False):
                print(f"{wanted} is taken, so this run goes to {path}.", file=sys.stderr)
        checkpoint = _read_checkpoint(path)
        _take_up(path, checkpoint, record, free, restore)
        try:
            with closing(Run(path, record, checkpoint["metrics"])) as run:  # on a full disk, closing fails too
                run.write(RECORD, files.to_json(record, indent=2) + "\n")
                yield run
        except (KeyboardInterrupt, OSError) as error:
            if hasattr(config, "resume"):
                error.add_note(f"To go on, run the same command with --resume --out {shlex.quote(str(path))}")
            raise


def folder_name(name: str, seed: int) -> str:
    return re.sub(r"[^\w.-]+", "_", f"{name}-{seed}")


def save_weights(path: Path, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> None:
    """Write a weights file that stands alone."""
    files.save_archive(path, "weights", arrays, description)


def load_weights(path: str | Path) -> tuple[files.Arrays, dict[str, Any]]:
    """The arrays and description in a run folder's weights, or in a lone weights file."""
    path = Path(path)
    return files.load_archive(path / WEIGHTS if path.is_dir() else path, "weights")


def read_record(folder: Path) -> dict[str, Any]:
    """A folder's run.json: its `format`, `kind`, `config` and when it was last `started`."""
    path = folder / RECORD
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RECORD}. Name a run's folder, or a new one.")
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    match record:
        case {"format": int(version)}:
            files.check_format(path, version)
    match record:
        case {"format": int(), "kind": str(), "started": float() | int(), "config": dict()}:
            return record
    raise InputError(f"{path} is damaged, or was not written by frgr-gym. Restore it, or use a new folder.")


class FolderInUse(InputError):
    """Another process holds the folder's lock."""


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Make the folder and hold it. The system releases the lock however the process ends."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise FolderInUse(f"Another process is using {folder}. Wait for it, or choose another --out.") from None
    with held:
        yield


def _is_unused(folder: Path) -> bool:
    """Absent, empty, or holding only what a kill leaves before run.json is written."""
    if not folder.is_dir():
        return not folder.exists()
    return all(file.name in (LOCK, f".{RECORD}{PARTIAL}") for file in folder.iterdir())


def _claim(wanted: Path, stack: ExitStack) -> Path:
    """Lock the first unused of `wanted`, `wanted.2`, `wanted.3`..."""
    stem = wanted.resolve() if wanted.name in ("", "..") else wanted
    names = itertools.chain([wanted], (Path(f"{stem}.{number}") for number in itertools.count(2)))
    while True:
        path = next(filter(_is_unused, names))
        try:
            with ExitStack() as attempt:
                attempt.enter_context(lock(path))
                if _is_unused(path):  # still, now that no other run can take it
                    stack.push(attempt.pop_all())
                    return path
        except FolderInUse:
            continue


def _latest(wanted: Path, record: dict[str, Any], free: Collection[str]) -> Path | None:
    """The last started of the runs with these options, else of any run of this kind, which will then be refused."""
    numbered = wanted.parent.glob(f"{glob.escape(wanted.name)}.[0-9]*")
    records = {path: read_record(path) for path in [wanted, *numbered] if (path / RECORD).exists()}
    return max(
        (path for path in records if records[path]["kind"] == record["kind"]),
        key=lambda path: (not _differences(records[path], record, free), records[path]["started"]),
        default=None,
    )


def _check_resumable(path: Path, record: dict[str, Any], free: Collection[str]) -> None:
    if _is_unused(path):
        return
    saved = read_record(path)
    if saved["kind"] != record["kind"]:
        raise InputError(f"{path} holds a run of {saved['kind']}, not of {record['kind']}. Choose another --out.")
    if differences := _differences(saved, record, free):
        raise InputError(
            f"Cannot resume {path} with other options: {'; '.join(differences)}. "
            "Give the options it started with, or leave out --resume to start a new run."
        )


def _read_checkpoint(folder: Path) -> dict[str, Any]:
    if not (folder / CHECKPOINT).exists():
        return {"state": None, "metrics": {}}
    arrays, outline = files.load_archive(folder / CHECKPOINT, "checkpoint")
    return outline | {"state": files.join_arrays(outline["state"], arrays)}


def _take_up(
    folder: Path,
    checkpoint: dict[str, Any],
    record: dict[str, Any],
    free: Collection[str],
    restore: Callable[[Any], None] | None,
) -> None:
    """Refuse to go on from a checkpoint that is not this run's, or to train afresh over weights that lost theirs."""
    remedy = "Restore this run's own from a copy, or leave out --resume to start a new run."
    if checkpoint["state"] is None:
        if (folder / WEIGHTS).exists():
            raise InputError(f"{folder} has trained weights, but no {CHECKPOINT} to go on from. {remedy}")
        return
    owner = checkpoint.get("owner", record)  # the earliest checkpoints name none
    if owner["kind"] != record["kind"] or _differences(owner, record, free):
        raise InputError(f"{folder / CHECKPOINT} was written by another run. {remedy}")
    try:
        if restore:
            restore(checkpoint["state"])
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{folder / CHECKPOINT} does not fit this run: it is another's, or the task has changed since. {remedy}"
        ) from error


def _differences(saved: dict[str, Any], record: dict[str, Any], free: Collection[str]) -> list[str]:
    # An option that only one side has was added or removed by another version, and must not strand the run.
    old, new = saved["config"], record["config"]
    fixed = [option for option in new if option in old and option not in (*free, *ALWAYS_FREE)]
    changed = [option for option in fixed if meaning(option, old[option]) != meaning(option, new[option])]
    return [f"{flag(option)} was {old[option]}, now {new[option]}" for option in changed]
