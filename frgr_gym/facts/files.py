"""A data file's name, format and text."""

import gzip
import unicodedata
import zlib
from itertools import islice
from pathlib import Path

from frgr_gym.support.errors import InputError

MAX_BYTES, CHUNK_BYTES = 256 * 2**20, 2**18
SOUFFLE_SUFFIXES = (".facts", ".expected", ".negative")


def unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def format_of(path: Path) -> str:
    """The suffix in lower case, less any `.gz`."""
    return unzipped(path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") if unzipped(path) == path else gzip.open(path) as file:
            chunks = iter(lambda: file.read(CHUNK_BYTES), b"")  # one read would allocate the whole limit
            content = b"".join(islice(chunks, MAX_BYTES // CHUNK_BYTES + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}. Compress or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB. Use a part of it.")
    return content


def read_text(path: Path) -> str:
    try:
        text = read_bytes(path).decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8').")
    return normalised(text).replace("\r\n", "\n").replace("\r", "\n")


def normalised(text: str) -> str:
    """Names that look the same are the same: one form for accents, one kind of space, and no byte-order marks."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", "")).replace("\xa0", " ")
