"""The on-disk cache. Past a size limit, the least recently used entries are evicted."""

import contextlib
import os
import re
import shutil
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path

import filelock

from tsr_jax import storage
from tsr_jax.errors import TsrError

_DEFAULT_GIB = 8
_EVICTION_LOCK = ".eviction.lock"
# $TSR_CACHE may hold other things too, and only these are ever deleted. XLA names its own files.
_OURS = re.compile(r"(images|scenes|surveys)/([0-9a-f]{32}|[0-9a-f]{24}\.kept)|xla/.*-cache")


class CacheEntry:
    """A folder that no process evicts while this object lives.

    Args:
        kind: `images`, `scenes` or `surveys`.
        key: A hash of all that the contents depend on, in 32 hexadecimal digits or more.
    """

    def __init__(self, kind: str, key: str) -> None:
        home = storage.cache_folder(kind)
        self.path = home / key[:32]
        with filelock.FileLock(home.parent / _EVICTION_LOCK):
            self.path.mkdir(exist_ok=True)
            name = self.path / f"{uuid.uuid4().hex}.lease"  # Making it marks the folder as used.
            lease = filelock.FileLock(name, thread_local=False)
            lease.acquire()
        weakref.finalize(self, _release, lease, os.getpid())

    def keep_alive_for(self, user: object) -> None:
        """Keeps this entry alive as long as `user`, such as a memmap of one of its files."""
        weakref.finalize(user, id, self)

    @contextlib.contextmanager
    def filling(self) -> Iterator[None]:
        """Locks the entry while a process checks for its contents and builds what is missing."""
        with filelock.FileLock(self.path / "lock"):
            yield
        self.make_room()

    def make_room(self, more_bytes: float = 0) -> None:
        """Evicts until the cache, with `more_bytes`, is within its limit or all in use."""
        root = self.path.parent.parent
        with filelock.FileLock(root / _EVICTION_LOCK):
            found = (x for x in root.glob("*/*") if _OURS.fullmatch(f"{x.parent.name}/{x.name}"))
            entries = sorted((*_age_and_size(x), x) for x in found)
            excess = more_bytes + sum(size for _, size, _ in entries) - _limit_bytes()
            for _, size, path in entries:
                if excess > 0 and _evict(path):
                    excess -= size


def _limit_bytes() -> float:
    typed = os.environ.get("TSR_CACHE_GIB") or _DEFAULT_GIB
    try:
        return float(typed) * 2**30
    except ValueError:
        raise TsrError(f"TSR_CACHE_GIB must be a number such as 2.5, not {typed!r}.") from None


def _release(lease: filelock.BaseFileLock, owner: int) -> None:
    if os.getpid() == owner:  # Not a forked child's exit.
        with contextlib.suppress(OSError):
            lease.release()
            os.unlink(lease.lock_file)


def _age_and_size(path: Path) -> tuple[float, int]:
    """An entry's mtime and bytes. Files that another process renames meanwhile are skipped."""
    sizes = []
    for each in (path, *path.rglob("*")):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(each.stat())
    return sizes[0].st_mtime if sizes else 0, sum(x.st_size for x in sizes)


def _evict(path: Path) -> bool:
    """Deletes an entry unless a live process holds a lease on it. Returns whether it did."""
    try:
        for lease in path.glob("*.lease"):
            with filelock.FileLock(lease, timeout=0):
                pass
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    except OSError:  # A lock's timeout is one.
        return False
    return True
