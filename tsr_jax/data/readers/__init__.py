"""Recognises how a labelled data set is laid out."""

import os
from pathlib import Path

from tsr_jax.data.listing import Dataset
from tsr_jax.data.readers import benchmarks, plain
from tsr_jax.errors import TsrError


def open_dataset(data: str | os.PathLike[str]) -> Dataset:
    """Opens a folder, a table, a name under `$TSR_DATA`, or `tfds:NAME`."""
    name = os.fspath(data)
    if name.startswith("tfds:"):
        from tsr_jax.data.tfds import reader  # TFDS takes a second to import.

        return Dataset(name, reader.splits(name.removeprefix("tfds:")))
    path = locate(name)
    return Dataset(name, benchmarks.splits(path) or plain.splits(path))


def locate(name: str) -> Path:
    for base in (Path(), Path(os.environ.get("TSR_DATA", "")).expanduser()):
        path = base / Path(name).expanduser()
        if name and path.exists():
            return path
    raise TsrError(
        f"{name}: no such folder or file; give its path, or set TSR_DATA to the folder above it."
    )
