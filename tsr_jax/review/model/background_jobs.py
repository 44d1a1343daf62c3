"""Jobs that run in a thread beside the edits: exporting, retraining and accepting a model."""

import dataclasses
import logging
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.jobs import retraining_folder
from tsr_jax.jobs.surveyor import pixel_writer
from tsr_jax.markings.corrections import model_store
from tsr_jax.markings.corrections.stretches import write_stretches
from tsr_jax.markings.recipe import Retraining
from tsr_jax.outputs import guard
from tsr_jax.review.model.scan_review import ScanReview

_log = logging.getLogger(__name__)


class BackgroundJobs:
    """One job runs at a time. A retrained model is a proposal, on disk, until it is accepted."""

    def __init__(self, review: ScanReview, config: Retraining) -> None:
        self._review, self._config, self._folder = review, config, review.folder / "retraining"
        self._busy, self._stop = threading.Lock(), threading.Event()
        self._state: dict[str, object] = {}
        self.exported: list[Path] = []

    def state(self) -> dict[str, object]:
        """The job's `running` title and `progress`, then its `error` or `result`; any proposal."""
        state = self._state
        proposal = None if "running" in state else retraining_folder.result(self._folder)
        return state | {"proposal": proposal}

    def export_report(self, interval_m: float, *, pixels: bool) -> None:
        config = self._review.surveyor.config.override({"interval_m": interval_m})

        def write(out: Path) -> None:
            surveyor, corrected, edits = self._review.snapshot()
            surveyor = dataclasses.replace(surveyor, config=config)
            whole = corrected.findings(surveyor.checker)
            surveyed = surveyor.measure(corrected, whole, self._review.place, edits)
            report = surveyor.new_report()
            report.add(surveyed)
            report.write(out)
            with pixel_writer(out if pixels else None) as add_pixels:
                add_pixels(surveyed)

        self._export("report", write)

    def export_stretches(self) -> None:
        def write(out: Path) -> None:
            surveyor, corrected, _ = self._review.snapshot()
            if not write_stretches(out, corrected, surveyor.checker, corrected.is_checked):
                raise TsrError("Mark a stretch as checked first.")

        self._export("checked", write)

    def retrain(self) -> None:
        if self.state()["proposal"]:
            raise TsrError("A new model is on offer; accept it or discard it first.")
        self._start("Retraining", self._retrain)

    def accept(self, parts: Collection[str]) -> None:
        def install() -> dict[str, object]:
            offered = retraining_folder.result(self._folder) or {}
            if not (parts and all(isinstance(offered.get(x), dict) for x in parts)):
                raise TsrError("Tick a model that is on offer, or discard them.")
            trained = {x: retraining_folder.new_model(self._folder, x) for x in parts}
            store = self._review.folder
            saved = {x: model_store.add_model(store, x, file) for x, file in trained.items()}
            shutil.rmtree(self._folder)
            self._review.set_surveyor(self._review.surveyor.with_models(saved))
            return {"models": {name: storage.as_text(x.absolute()) for name, x in saved.items()}}

        self._start("Applying the new model", install)

    def stop(self) -> None:
        """Stops a retraining. One that has ended keeps its proposal."""
        self._stop.set()

    def discard(self) -> None:
        """Drops the proposal. A retraining that is under way goes on."""
        if self._busy.acquire(blocking=False):
            shutil.rmtree(self._folder, ignore_errors=True)
            self._state = {}
            self._busy.release()

    def _export(self, name: str, write: Callable[[Path], None]) -> None:
        def work() -> dict[str, object]:
            out = model_store.next_export(self._review.folder, name)
            with guard.claim(out, "review", {}, keep_record=False) as output:
                write(output.staging)
            self.exported = sorted(out.iterdir())
            names = [x.name for x in self.exported]
            return {"folder": storage.as_text(out.absolute()), "files": names}

        self._start("Exporting", work)

    def _retrain(self) -> dict[str, object]:
        shutil.rmtree(self._folder, ignore_errors=True)
        retraining_folder.prepare(self._folder, *self._review.snapshot()[:2], self._config)
        command = [sys.executable, "-P", "-m", "tsr_jax.jobs.retraining", str(self._folder)]
        log = self._folder / "log.txt"
        # The child ends when its input closes, as it does however this process ends.
        with (
            log.open("wb") as file,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file) as child,
        ):
            while child.poll() is None and not self._stop.is_set():
                self._state = self._state | {"progress": retraining_folder.progress(self._folder)}
                time.sleep(0.25)
        if self._stop.is_set():
            shutil.rmtree(self._folder)
        elif child.returncode:
            cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise TsrError(f"Retraining failed: {cause} See {log}.")
        return {}

    def _start(self, title: str, work: Callable[[], dict[str, object]]) -> None:
        def run() -> None:
            try:
                self._state = {"result": work()}
            except Exception as error:
                _log.warning("%s", error, exc_info=not isinstance(error, TsrError | OSError))
                self._state = {"error": storage.as_text(error)}
            finally:
                self._busy.release()

        if not self._busy.acquire(blocking=False):
            raise TsrError(f"{self._state.get('running', 'Other work')} is under way; wait for it.")
        self._stop.clear()
        self._state = {"running": title}
        threading.Thread(target=run, daemon=True).start()
