"""Who may write in a folder, be it an `--out` or a `--workdir`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from tsr_jax.errors import TsrError

# A hidden folder with this ending holds a command's lock and record.
STATE_SUFFIX = ".tsr"
# A shell or a scheduler may have opened the command's log in the folder before we start.
_LOG_SUFFIXES = (".log", ".out", ".err")


@contextlib.contextmanager
def locked(lock: Path, busy: str) -> Iterator[None]:
    """Holds a file lock, which ends with the process. Raises `busy` if another holds it."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock, thread_local=False).acquire(timeout=0)
    except filelock.Timeout:
        raise TsrError(busy) from None
    with held:
        yield


def is_free(folder: Path, *ours: str) -> bool:
    """Whether it holds nothing but `ours`, logs, and hidden files that are no command's."""
    if not folder.is_dir():
        return not folder.exists()
    return all(
        not name.endswith(STATE_SUFFIX) and (name.startswith(".") or name.endswith(_LOG_SUFFIXES))
        for name in {x.name for x in folder.iterdir()} - set(ours)
    )


def is_output(folder: Path) -> bool:
    """Whether a command made it, so that a reader of the folder above should pass it over."""
    return (folder / STATE_SUFFIX).is_dir()
