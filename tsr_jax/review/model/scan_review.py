"""A scan under review: its edits, and the types and alarms that follow from them."""

import contextlib
from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from tsr_jax import storage
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings.corrections import files
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.corrections.edits import Action, Edit
from tsr_jax.markings.corrections.overview import Overview
from tsr_jax.markings.corrections.stretches import true_runs
from tsr_jax.markings.survey.places import Place
from tsr_jax.review.model.history import History
from tsr_jax.review.model.tools import EditTools

_DESCRIPTIONS = {
    Action.DISMISS: "dismissing the alarm",
    Action.RESTORE: "restoring the alarm",
    Action.CHECK: "marking the road as checked",
    Action.UNCHECK: "taking the check mark off",
}


class ScanReview:
    def __init__(self, surveyor: Surveyor, place: Place, *, keep_corrections: bool = False) -> None:
        self.place, name = place, storage.as_text(place.path.name)
        self.folder = files.review_folder(place.path, surveyor.corrections)
        self._stamps = surveyor.stamps(place)
        cache = surveyor.scan_cache(self._stamps)
        self.scan, digest = cache.load_scan(name) or surveyor.read(name, place, cache)
        surveyor.check_country(self.scan, place.path)
        files.check_not_renamed(self.folder, place.path, digest)
        self.history = History(self.folder)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.history.close)
            log = self.history.log
            if not keep_corrections:
                files.check_unchanged(log, place.path, digest)
            if log.get_metadata(files.DIGEST_KEY) != digest:
                log.drop_undone()
                log.set_metadata(files.DIGEST_KEY, digest)
            self._edits = {x.id: Edit.of(x, self.scan) for x in log.done()}
            self.set_surveyor(surveyor)
            on_failure.pop_all()

    def set_surveyor(self, surveyor: Surveyor) -> None:
        """Switches to its models. Edits can go on while those run over the scan."""
        cache, edits = surveyor.scan_cache(self._stamps), dict(self._edits)
        if (predicted := cache.load_coverage()) is None:
            predicted = surveyor.segmenter.segment(self.scan)
            cache.save_coverage(predicted)

        def with_edits(edits: dict[str, Edit]) -> Corrected:
            return Corrected.of(self.scan, surveyor.country, predicted.copy(), edits.values())

        if (overview := cache.load_overview()) is None:
            corrected = with_edits(edits)
            overview = Overview.of(corrected, corrected.findings(surveyor.checker), edits)
            cache.save_overview(overview)
        if surveyor.checker:  # Compiles it now, and not during the first edit.
            surveyor.checker.faults([], surveyor.country)
        with self.history.lock:
            self.corrected = with_edits(self._edits)
            self.surveyor, self.overview, self._predicted = surveyor, overview, predicted
            self.history.advance()
            self._update_overview()

    def describe_segment(self, row: int, channel: int) -> dict[str, object]:
        with self.history.lock:
            return EditTools(self.corrected, self.overview.alarms).describe(row, channel)

    def edit(self, make: Callable[[EditTools], Edit | None]) -> dict[str, object]:
        """Returns the new state. A no-op, or a repeat of the last edit, is not logged."""
        with self.history.lock:
            edit = make(EditTools(self.corrected, self.overview.alarms))
            last = self.history.log.last_done()
            if not edit or (stored := edit.serialise(self.scan)) == (last and last[1:]):
                return self.state()
            entry = self.history.log.add(*stored)
            self.history.advance()
            # Applies the stored form, so that the page shows what a restart would.
            self._add(Edit.of(entry, self.scan))
            return self.state() | {"edit": entry.id}

    def undo_or_redo(self, *, undo: bool, revision: int) -> dict[str, object]:
        """Returns the new state, with the edit's id and rows."""
        with self.history.lock:
            entry = self.history.next_entry(undo=undo, revision=revision)
            edit = Edit.of(entry, self.scan)
            self.history.undo_or_redo(entry, self._describe(edit), undo=undo)
            if undo:
                del self._edits[edit.id]
                self.corrected.replay(edit.rows, self._predicted, self._edits.values())
                self._update_overview()
            else:
                self._add(edit)
            return self.state() | {"edit": edit.id, "rows": (edit.rows.start, edit.rows.stop)}

    def snapshot(self) -> tuple[Surveyor, Corrected, int]:
        """A copy that later edits will not change, and the number of edits so far."""
        with self.history.lock:
            return self.surveyor, self.corrected.snapshot(), len(self._edits)

    def state(self) -> dict[str, object]:
        with self.history.lock:
            alarms, checked = self.overview.alarms, true_runs(self.corrected.is_checked)
            at_m = self.chainage([x.row for x in alarms]).round(1).tolist()
            edges_m, (model, checker) = self.scan.edges_m, self.surveyor.model_names
            return self.history.state() | {
                "alarms": [x._asdict() | {"at_m": y} for x, y in zip(alarms, at_m, strict=True)],
                "checked": [(x.start, x.stop) for x in checked],
                "checked_m": float(sum(edges_m[x.stop] - edges_m[x.start] for x in checked)),
                "model": model,
                "checker": checker,
            }

    def chainage(self, rows: slice | list[int]) -> Float[np.ndarray, " n"]:
        return self.place.chainage(self.scan, self.scan.along_m[rows])

    @property
    def has_changed_on_disk(self) -> bool:
        return self.surveyor.stamps(self.place) != self._stamps

    def close(self) -> None:
        with self.history.lock:
            if self.history.revision > 1:
                self.surveyor.scan_cache(self._stamps).save_overview(self.overview)
            self.history.close()

    def _describe(self, edit: Edit) -> str:
        what = _DESCRIPTIONS | {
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
        self._update_overview()

    def _update_overview(self) -> None:
        self.overview.update(self.corrected, self.surveyor.checker, self._edits)
