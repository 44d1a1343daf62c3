"""The edits of one workbench, which any number of tabs share."""

import threading
from pathlib import Path
from typing import Any

import filelock

from tsr_jax.data.edit_log import EditLog, Entry
from tsr_jax.errors import TsrError


class History:
    """`revision` counts the changes, so that a tab can tell when it is behind."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file_lock = filelock.FileLock(folder / ".review.lock", thread_local=False)
        try:
            self._file_lock.acquire(timeout=0)
        except filelock.Timeout:
            raise TsrError(
                f"Another `tsr review` has {folder} open; use its address, or stop it."
            ) from None
        self.log, self.lock, self.revision = EditLog(folder), threading.RLock(), 0

    def step(self, *, back: bool, seen: int) -> Entry:
        """Undoes or redoes, unless the tab has yet to see what that would be."""
        if seen != self.revision:
            raise TsrError("Another tab has made a change, which is now shown. Try again.")
        return self.log.undo() if back else self.log.redo()

    def state(self) -> dict[str, Any]:
        can_undo, can_redo = self.log.has("done"), self.log.has("undone")
        return {"revision": self.revision, "can_undo": can_undo, "can_redo": can_redo}

    def close(self) -> None:
        self._file_lock.release()
