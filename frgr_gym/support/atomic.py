"""Files that are either whole or as they were."""

import os
from pathlib import Path

PARTIAL = ".partial"


def write_atomically(path: Path, content: str | bytes) -> None:
    """After a kill, a power cut or a full disk, `path` holds its old content or the new."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":  # the rename lasts only once the folder is on disk too
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
