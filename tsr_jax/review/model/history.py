"""The undo history of one workbench, which any number of tabs share."""

import contextlib
import threading
from pathlib import Path

from tsr_jax.data.edits.edit_log import EditLog, LoggedEdit
from tsr_jax.errors import TsrError
from tsr_jax.outputs import locks


class History:
    """`revision` counts the changes, so that a tab can tell when it is behind.

    If the last one was an undo or a redo, `notice` describes it.
    """

    def __init__(self, folder: Path) -> None:
        busy = f"Another `tsr review` has {folder} open; use its address, or stop it."
        self._folder_lock = contextlib.ExitStack()
        self._folder_lock.enter_context(locks.locked(folder / ".review.lock", busy))
        self.log, self.lock, self.revision = EditLog(folder), threading.RLock(), 0
        self.notice = ""

    def next_entry(self, *, undo: bool, revision: int) -> LoggedEdit:
        """The edit to undo or redo. A tab that shows an earlier `revision` is refused."""
        if revision != self.revision:
            raise TsrError("Another tab has made a change, so nothing was done. Try again.")
        if not (entry := self.log.last_done() if undo else self.log.first_undone()):
            raise TsrError(f"There is nothing to {'undo' if undo else 'redo'}.")
        return entry

    def undo_or_redo(self, entry: LoggedEdit, what: str, *, undo: bool) -> None:
        self.log.set_state(entry, "undone" if undo else "done")
        self.advance(f"{'Undone' if undo else 'Redone'}: {what}.")

    def advance(self, notice: str = "") -> None:
        self.revision, self.notice = self.revision + 1, notice

    def state(self) -> dict[str, object]:
        can = {"can_undo": self.log.has("done"), "can_redo": self.log.has("undone")}
        return {"revision": self.revision, "notice": self.notice, **can}

    def close(self) -> None:
        self._folder_lock.close()
