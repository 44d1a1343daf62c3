"""The edits of one workbench, which any number of tabs share."""

import threading
from pathlib import Path
from typing import Any

import filelock

from tsr_jax.data.edits.edit_log import EditLog, LoggedEdit
from tsr_jax.errors import TsrError


class History:
    """`revision` counts the changes, so that a tab can tell when it is behind.

    If the last one was an undo or a redo, `news` says of what.
    """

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
        self.news = ""

    def next_step(self, *, back: bool, seen: int) -> LoggedEdit:
        """What would be undone or redone, unless the tab has yet to see that."""
        if seen != self.revision:
            raise TsrError("Another tab has made a change, so nothing was done. Try again.")
        if not (entry := self.log.last_done() if back else self.log.first_undone()):
            raise TsrError(f"There is nothing to {'undo' if back else 'redo'}.")
        return entry

    def step(self, entry: LoggedEdit, what: str, *, back: bool) -> None:
        self.log.mark(entry, "undone" if back else "done")
        self.advance(f"{'Undone' if back else 'Redone'}: {what}.")

    def advance(self, news: str = "") -> None:
        self.revision, self.news = self.revision + 1, news

    def state(self) -> dict[str, Any]:
        can = {"can_undo": self.log.has("done"), "can_redo": self.log.has("undone")}
        return {"revision": self.revision, "news": self.news, **can}

    def close(self) -> None:
        self._file_lock.release()
