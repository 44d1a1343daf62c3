"""Where we keep files, and how we write them so that a crash leaves none half done."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again: under `$TSR_CACHE`, or the user's cache."""
    root = os.environ.get("TSR_CACHE") or platformdirs.user_cache_dir("tsr_jax")
    return Path(root).expanduser() / name


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Writes all of the text or none of it. Bytes of a file name that are not text are escaped."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
