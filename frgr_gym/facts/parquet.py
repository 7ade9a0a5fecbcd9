"""Parquet files, through pandas and PyArrow."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from frgr_gym.facts import files
from frgr_gym.support.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

PARQUET = ".parquet"
MAX_CELLS = files.MAX_BYTES // 4  # about what a text file of the largest size holds


def read_parquet(path: Path) -> DataFrame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"Reading {path} needs PyArrow. In the frgr-gym checkout: pip install '.[parquet]'") from None
    content = files.read_bytes(path)
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        if file.metadata.num_rows * file.metadata.num_columns <= MAX_CELLS:
            return file.read().to_pandas(integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Parquet. Save it again. {error}") from None
    raise InputError(f"{path} has more cells than the limit of {MAX_CELLS:,}. Use a part of it.")
