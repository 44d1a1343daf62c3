"""A run's metrics, as JSON Lines and for TensorBoard."""

import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from tsr_jax import storage

FILE_NAME = "metrics.jsonl"


def read_metrics(workdir: Path) -> list[dict[str, Any]]:
    """The whole lines so far. A model that is only a file has none."""
    rows = []
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        for line in (workdir / FILE_NAME).read_bytes().splitlines():
            with contextlib.suppress(ValueError):
                rows.append(json.loads(line))
    return rows


class MetricsLog:
    """Appends from `step` on. Lines past it are from work that was lost, and are dropped."""

    def __init__(self, workdir: Path, step: int) -> None:
        from tensorboardX import record_writer

        self._path = workdir / FILE_NAME
        kept = [json.dumps(row) + "\n" for row in read_metrics(workdir) if row["step"] <= step]
        storage.write_text(self._path, "".join(kept))
        # Records are written directly: SummaryWriter's thread dies unseen on a full disk.
        folder = workdir.absolute() / "tensorboard"
        folder.mkdir(exist_ok=True)
        self._events = record_writer.RecordWriter(
            str(folder / f"events.out.tfevents.{time.time():.6f}.tsr")
        )
        self._event(file_version="brain.Event:2")
        self._event(step=step + 1, session_log={"status": "START"})  # Hides the lost steps.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # Every write was flushed, or has raised already.
            self._events.close()

    def write(self, step: int, group: str, metrics: Mapping[str, float]) -> None:
        tagged = {f"{group}/{name}": value for name, value in metrics.items()}
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": step, **tagged}) + "\n")
        values = [{"tag": tag, "simple_value": value} for tag, value in tagged.items()]
        self._event(step=step, summary={"value": values})

    def _event(self, **fields: object) -> None:
        from tensorboardX.proto import event_pb2

        self._events.write(event_pb2.Event(wall_time=time.time(), **fields).SerializeToString())
        self._events.flush()
