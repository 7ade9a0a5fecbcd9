"""A run's metrics, as JSON lines and as TensorBoard events."""

import math
import numbers
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from agents.runs.files import to_json

ROWS, EVENTS = "metrics.jsonl", "events.out.tfevents.frgr"


class Metrics:
    """Two files that only grow, so a checkpoint can mark its place in them by their lengths."""

    def __init__(self, folder: Path, lengths: Mapping[str, int]) -> None:
        """Go on from `lengths`, dropping whatever was logged after them."""
        self._folder = folder
        self._files: dict[str, BinaryIO] = {}
        for name in (ROWS, EVENTS):
            if (folder / name).exists():
                file = self._file(name)
                file.seek(file.truncate(min(file.tell(), lengths.get(name, 0))))

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        scalars = {name: float(value) for name, value in values.items() if isinstance(value, numbers.Real)}
        not_json = {name: None for name, value in scalars.items() if not math.isfinite(value)}
        self._file(ROWS).write(to_json({"step": step, **values, **not_json}).encode() + b"\n")

        events = RecordWriter(self._file(EVENTS))
        if self._file(EVENTS).tell() == 0:
            events.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        summary = {"value": [{"tag": name, "simple_value": value} for name, value in scalars.items()]}
        events.write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
        for file in self._files.values():
            file.flush()

    def sync(self) -> dict[str, int]:
        """Put the files on disk, and return their lengths."""
        for file in self._files.values():
            os.fsync(file.fileno())
        return {name: file.tell() for name, file in self._files.items()}

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _file(self, name: str) -> BinaryIO:
        if name not in self._files:
            self._files[name] = (self._folder / name).open("ab")
        return self._files[name]
