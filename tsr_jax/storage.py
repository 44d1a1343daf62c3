"""The cache's location, atomic writes, and checks on a file's size and format version."""

import contextlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from tsr_jax.errors import TsrError

Location = str | os.PathLike[str]


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again: under `$TSR_CACHE`, or the user's cache."""
    root = os.environ.get("TSR_CACHE") or platformdirs.user_cache_dir("tsr_jax")
    folder = Path(root).expanduser() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise TsrError(
            f"The cache cannot be kept in {folder} ({error.strerror}); set TSR_CACHE to a folder "
            "that you can write to."
        ) from error
    return folder


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which atomically replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_size(path: Path, max_mib: int, what: str) -> None:
    if path.stat().st_size > max_mib << 20:
        limit = f"{max_mib} MiB" if max_mib % 1024 else f"{max_mib // 1024} GiB"
        raise TsrError(f"{path}: over the limit of {limit} for {what}; split it.")


def as_text(name: object) -> str:
    """Escapes the bytes of a file name that are not text."""
    return str(name).encode(errors="backslashreplace").decode()


def write_text(path: Path, text: str) -> None:
    """Writes atomically. Bytes of a file name that are not valid text are escaped."""
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def check_version(origin: Path, version: int, newest: int) -> None:
    if version > newest:
        raise TsrError(
            f"{origin} has format {version}, and this tsr_jax reads up to {newest}; "
            "upgrade tsr_jax."
        )


@contextlib.contextmanager
def versioned(text: str | bytes, origin: Path, newest: int) -> Iterator[dict[str, Any]]:
    """Yields the fields of one of our JSON files. Parsing errors in the block name the file."""
    try:
        fields = dict(json.loads(text))
        check_version(origin, fields.pop("format_version"), newest)
        yield fields
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise TsrError(
            f"{origin} is damaged or not ours ({error}); restore it from a copy."
        ) from error
