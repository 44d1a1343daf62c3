"""Long work that goes on beside the edits: exporting, retraining, and taking on a new model."""

import dataclasses
import logging
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.jobs import retraining_folder
from tsr_jax.jobs.surveyor import pixel_writer
from tsr_jax.markings.corrections import shelf
from tsr_jax.markings.corrections.stretches import write_stretches
from tsr_jax.markings.recipe import Retraining
from tsr_jax.outputs import guard
from tsr_jax.review.model.scan_bench import ScanBench

_log = logging.getLogger(__name__)


class Errands:
    """One at a time. A proposal is on disk, so it is still on offer after a restart."""

    def __init__(self, bench: ScanBench, config: Retraining) -> None:
        self._bench, self._config, self._run = bench, config, bench.folder / "retraining"
        self._busy, self._stop = threading.Lock(), threading.Event()
        self._state: dict[str, Any] = {}
        self.exported: list[Path] = []

    def state(self) -> dict[str, Any]:
        """`doing` and `progress` while it runs, and then its `error` or what it `made`."""
        state = self._state
        return state | {
            "proposal": None if "doing" in state else retraining_folder.result(self._run)
        }

    def export_report(self, interval_m: float, *, pixels: bool) -> None:
        config = self._bench.surveyor.config.override({"interval_m": interval_m})

        def write(out: Path) -> None:
            surveyor, corrected, edits = self._bench.snapshot()
            surveyor = dataclasses.replace(surveyor, config=config)
            whole = corrected.findings(surveyor.checker)
            surveyed = surveyor.measure(corrected, whole, self._bench.place, edits)
            report = surveyor.new_report()
            report.add(surveyed)
            report.write(out)
            with pixel_writer(out if pixels else None) as add_pixels:
                add_pixels(surveyed)

        self._export("report", write)

    def export_stretches(self) -> None:
        def write(out: Path) -> None:
            surveyor, corrected, _ = self._bench.snapshot()
            if not write_stretches(out, corrected, surveyor.checker, corrected.is_checked):
                raise TsrError("Mark a stretch as checked first.")

        self._export("checked", write)

    def retrain(self) -> None:
        if self.state()["proposal"]:
            raise TsrError("A new model is on offer; accept it or discard it first.")
        self._start("Retraining", self._retrain)

    def accept(self, parts: Collection[str]) -> None:
        def take_on() -> dict[str, Any]:
            offered = retraining_folder.result(self._run) or {}
            if not (parts and all(isinstance(offered.get(x), dict) for x in parts)):
                raise TsrError("Tick a model that is on offer, or discard them.")
            saved = {
                x: shelf.add_model(self._bench.folder, x, retraining_folder.new_model(self._run, x))
                for x in parts
            }
            shutil.rmtree(self._run)
            self._bench.work_with(self._bench.surveyor.with_models(saved))
            return {"models": {name: storage.as_text(x.absolute()) for name, x in saved.items()}}

        self._start("Applying the new model", take_on)

    def stop(self) -> None:
        """Stops a retraining. One that has ended keeps its proposal."""
        self._stop.set()

    def discard(self) -> None:
        """Drops the proposal. A retraining that is under way goes on."""
        if self._busy.acquire(blocking=False):
            shutil.rmtree(self._run, ignore_errors=True)
            self._state = {}
            self._busy.release()

    def _export(self, name: str, write: Callable[[Path], None]) -> None:
        def work() -> dict[str, Any]:
            out = shelf.next_export(self._bench.folder, name)
            with guard.claim(out, "review", {}, keep_record=False) as output:
                write(output.staging)
            self.exported = sorted(out.iterdir())
            return {
                "folder": storage.as_text(out.absolute()),
                "files": [x.name for x in self.exported],
            }

        self._start("Exporting", work)

    def _retrain(self) -> dict[str, Any]:
        shutil.rmtree(self._run, ignore_errors=True)
        retraining_folder.prepare(self._run, *self._bench.snapshot()[:2], self._config)
        command = [sys.executable, "-P", "-m", "tsr_jax.jobs.retraining", str(self._run)]
        log = self._run / "log.txt"
        # The child ends when its input closes, as it does however this process ends.
        with (
            log.open("wb") as file,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file) as child,
        ):
            while child.poll() is None and not self._stop.is_set():
                self._state = self._state | {"progress": retraining_folder.progress(self._run)}
                time.sleep(0.25)
        if self._stop.is_set():
            shutil.rmtree(self._run)
        elif child.returncode:
            cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise TsrError(f"Retraining failed: {cause} See {log}.")
        return {}

    def _start(self, doing: str, work: Callable[[], dict[str, Any]]) -> None:
        def run() -> None:
            try:
                self._state = {"made": work()}
            except Exception as error:
                _log.warning("%s", error, exc_info=not isinstance(error, TsrError | OSError))
                self._state = {"error": storage.as_text(error)}
            finally:
                self._busy.release()

        if not self._busy.acquire(blocking=False):
            raise TsrError(f"{self._state.get('doing', 'Other work')} is under way; wait for it.")
        self._stop.clear()
        self._state = {"doing": doing}
        threading.Thread(target=run, daemon=True).start()
