"""Builds an array a block of rows at a time: in memory if short, or else as a temporary memmap."""

import tempfile
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import DTypeLike

from tsr_jax.errors import TsrError

# About 100 km of a scan. Each mapped array holds a file open, and a run may have many short scans.
_MAX_ROWS, _MAX_BYTES = 1 << 18, 1 << 25
_BLOCK_ROWS = 1 << 14


class MemmapBuilder:
    """The file has no name, so it is freed with the array, however the process ends."""

    def __init__(self) -> None:
        # Plain writes: on a full disk they raise an error, where a mapped file kills the process.
        self._file = tempfile.SpooledTemporaryFile()  # noqa: SIM115
        self._rows = 0

    def add(self, block: np.ndarray) -> None:
        self._dtype, self._shape = block.dtype, (-1, *block.shape[1:])
        self._rows += len(block)
        try:
            self._is_long = self._rows > _MAX_ROWS or self._file.tell() > _MAX_BYTES
            if self._is_long:
                self._file.rollover()
            self._file.write(block.tobytes())
            self._file.flush()
        except OSError as error:
            raise TsrError(
                f"{tempfile.gettempdir()}: {error.strerror}; make room there, or set TMPDIR."
            ) from error

    def array(self) -> np.ndarray:
        with self._file as file:
            file.seek(0)
            content = np.memmap(file, mode="r+") if self._is_long else bytearray(file.read())
        return np.frombuffer(content, self._dtype).reshape(self._shape)


def concatenate(blocks: Iterable[np.ndarray]) -> np.ndarray:
    builder = MemmapBuilder()
    for block in blocks:
        builder.add(block)
    return builder.array()


def in_blocks(count: int) -> list[slice]:
    return [slice(x, x + _BLOCK_ROWS) for x in range(0, max(count, 1), _BLOCK_ROWS)]


def by_rows(make: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
    return concatenate(map(make, in_blocks(count)))


def copy(array: np.ndarray) -> np.ndarray:
    return by_rows(array.__getitem__, len(array))


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    return copy(np.broadcast_to(np.zeros((), dtype), shape))
