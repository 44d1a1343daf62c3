"""A scan under review: its edits, and the types and alarms that follow from them."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from tsr_jax import storage
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings.corrections import files
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.corrections.edits import Action, Edit
from tsr_jax.markings.corrections.overview import Overview
from tsr_jax.markings.corrections.stretches import runs
from tsr_jax.markings.survey.places import Place
from tsr_jax.review.model.history import History
from tsr_jax.review.model.tools import Tools

_WORDS = {
    Action.DISMISS: "dismissing the alarm",
    Action.RESTORE: "restoring the alarm",
    Action.CHECK: "marking the road as checked",
    Action.UNCHECK: "taking the check mark off",
}


class ScanBench:
    def __init__(self, surveyor: Surveyor, place: Place, *, keep_corrections: bool = False) -> None:
        self.place, name = place, storage.as_text(place.path.name)
        self.folder = files.review_folder(place.path, surveyor.corrections)
        self._stamps = surveyor.stamps(place)
        kept = surveyor.kept(self._stamps)
        self.scan, digest = kept.scan(name) or surveyor.read(name, place, kept)
        surveyor.check_country(self.scan, place.path)
        files.check_not_renamed(self.folder, place.path, digest)
        self.history = History(self.folder)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.history.close)
            log = self.history.log
            if not keep_corrections:
                files.check_unchanged(log, place.path, digest)
            if log.recall(files.DIGEST) != digest:
                log.drop_undone()
                log.remember(files.DIGEST, digest)
            self._edits = {x.id: Edit.of(x, self.scan) for x in log.done()}
            self.work_with(surveyor)
            on_failure.pop_all()

    def work_with(self, surveyor: Surveyor) -> None:
        """Takes on other models. Edits can go on while they run over the scan."""
        kept, edits = surveyor.kept(self._stamps), dict(self._edits)
        if (predicted := kept.coverage()) is None:
            predicted = surveyor.segmenter.segment(self.scan)
            kept.keep_coverage(predicted)

        def laid_over(edits: dict[str, Edit]) -> Corrected:
            return Corrected.of(self.scan, surveyor.country, predicted.copy(), edits.values())

        if (overview := kept.overview()) is None:
            corrected = laid_over(edits)
            overview = Overview.of(corrected, corrected.findings(surveyor.checker), edits)
            kept.keep_overview(overview)
        if surveyor.checker:  # Compiles it now, and not during the first edit.
            surveyor.checker.faults([], surveyor.country)
        with self.history.lock:
            self.corrected = laid_over(self._edits)
            self.surveyor, self.overview, self._predicted = surveyor, overview, predicted
            self.history.advance()
            self._follow()

    def look(self, use: Callable[[Tools], Any]) -> Any:
        with self.history.lock:
            return use(Tools(self.corrected, self.overview.alarms))

    def edit(self, make: Callable[[Tools], Edit | None]) -> dict[str, Any]:
        """Gives the state after it. What is so already, or repeats the last edit, is not logged."""
        with self.history.lock:
            edit, last = self.look(make), self.history.log.last_done()
            if not edit or (stored := edit.stored(self.scan)) == (last and last[1:]):
                return self.state()
            entry = self.history.log.add(*stored)
            self.history.advance()
            # By what was stored, so that the page shows what a restart would.
            self._add(Edit.of(entry, self.scan))
            return self.state() | {"edit": entry.id}

    def step(self, *, back: bool, seen: int) -> dict[str, Any]:
        """Undoes or redoes. Gives the state after it, with the edit and its rows."""
        with self.history.lock:
            entry = self.history.next_step(back=back, seen=seen)
            edit = Edit.of(entry, self.scan)
            self.history.step(entry, self._in_words(edit), back=back)
            if back:
                del self._edits[edit.id]
                self.corrected.redo_rows(edit.rows, self._predicted, self._edits.values())
                self._follow()
            else:
                self._add(edit)
            return self.state() | {"edit": edit.id, "rows": (edit.rows.start, edit.rows.stop)}

    def snapshot(self) -> tuple[Surveyor, Corrected, int]:
        """What later edits will not change, with the number of edits so far."""
        with self.history.lock:
            return self.surveyor, self.corrected.snapshot(), len(self._edits)

    def state(self) -> dict[str, Any]:
        with self.history.lock:
            alarms, checked = self.overview.alarms, runs(self.corrected.is_checked)
            at_m = self.chainage(np.array([x.row for x in alarms], int)).round(1).tolist()
            edges_m, (model, checker) = self.scan.edges_m, self.surveyor.model_names
            return self.history.state() | {
                "alarms": [x._asdict() | {"at_m": y} for x, y in zip(alarms, at_m, strict=True)],
                "checked": [(x.start, x.stop) for x in checked],
                "checked_m": float(sum(edges_m[x.stop] - edges_m[x.start] for x in checked)),
                "model": model,
                "checker": checker,
            }

    def chainage(self, rows: Any) -> Any:
        return self.place.chainage(self.scan, self.scan.along_m[rows])

    @property
    def has_changed_on_disk(self) -> bool:
        return self.surveyor.stamps(self.place) != self._stamps

    def close(self) -> None:
        with self.history.lock:
            if self.history.revision > 1:
                self.surveyor.kept(self._stamps).keep_overview(self.overview)
            self.history.close()

    def _in_words(self, edit: Edit) -> str:
        what = _WORDS | {
            Action.PAINT: "painting" if (edit.shares > 0).any() else "erasing",
            Action.TYPE: f"setting the type to {edit.kind or 'automatic'}",
        }
        ends_m = sorted(self.chainage([edit.rows.start, edit.rows.stop - 1]))
        low, high = (
            f"{'-' * (x < 0)}{abs(x) // 1000}+{abs(x) % 1000:03}" for x in map(round, ends_m)
        )
        return f"{what[edit.action]} {f'at {low}' if low == high else f'from {low} to {high}'}"

    def _add(self, edit: Edit) -> None:
        self._edits[edit.id] = edit
        self.corrected.apply(edit)
        self._follow()

    def _follow(self) -> None:
        self.overview.follow(self.corrected, self.surveyor.checker, self._edits)
