"""Recognises how a labelled data set is laid out."""

import os

from tsr_jax.data.files import locate
from tsr_jax.data.listing import Dataset
from tsr_jax.data.readers import benchmarks, plain


def open_dataset(data: str | os.PathLike[str]) -> Dataset:
    """Opens a folder, a table, a name under `$TSR_DATA`, or `tfds:NAME`."""
    name = os.fspath(data)
    if name.startswith("tfds:"):
        from tsr_jax.data.tfds import reader  # TFDS takes a second to import.

        return Dataset(name, reader.splits(name.removeprefix("tfds:")))
    path = locate(name)
    return Dataset(name, benchmarks.splits(path) or plain.splits(path))
