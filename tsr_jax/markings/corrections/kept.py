"""Keeps what a survey worked out in the cache, so that the workbench opens a long scan at once."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Callable
from importlib import metadata
from typing import Any, TypeVar

import numpy as np

from tsr_jax import cache, storage
from tsr_jax.errors import TsrError
from tsr_jax.markings.corrections.overview import Alarm, Overview
from tsr_jax.markings.scans.scan import Scan

T = TypeVar("T")
# Making room looks at the whole cache, so of the short scans only one in 64 does, by its hash.
_LONG_BYTES, _SOME_NAMES = 1 << 22, "04"


def _key(*terms: object) -> str:
    return hashlib.sha256(ascii(terms).encode()).hexdigest()[:32]


class ScanCache:
    """A cache that cannot be written, or has been damaged, costs only time."""

    def __init__(self, scan: object, model: object, judge: object) -> None:
        """Each argument changes when that part does: the files, the U-Net, the rules."""
        self._entry = None
        with contextlib.suppress(TsrError, OSError):
            self._entry = cache.CacheEntry("surveys", _key(metadata.version("tsr_jax"), scan))
        self._paint, self._overview = _key(model), _key(model, judge)

    def scan(self, name: str) -> tuple[Scan, str] | None:
        """With the digest of its readings."""

        def build(digest: str, **fields: Any) -> tuple[Scan, str]:
            return dataclasses.replace(Scan(**fields), name=name), digest

        return self._read("scan", build)

    def coverage(self) -> Any:
        return self._read(self._paint, lambda coverage: coverage)

    def overview(self) -> Overview | None:
        def build(kinds: Any, alarms: list[Any], edits: dict[str, Any]) -> Overview:
            return Overview(kinds, [Alarm(*x) for x in alarms], edits)

        return self._read(self._overview, build)

    def keep_scan(self, scan: Scan, digest: str) -> None:
        fields = {x.name: getattr(scan, x.name) for x in dataclasses.fields(scan)}
        self._write("scan", digest=digest, **fields)

    def keep_coverage(self, coverage: Any) -> None:
        self._write(self._paint, coverage=coverage)

    def keep_overview(self, overview: Overview) -> None:
        self._write(self._overview, **vars(overview))

    def _read(self, part: str, build: Callable[..., T]) -> T | None:
        """Arrays are mapped, and changes to them stay in memory."""
        if not self._entry:
            return None
        folder = self._entry.path / part
        with contextlib.suppress(OSError, ValueError, TypeError, EOFError):
            fields = json.loads((folder / "fields.json").read_bytes())
            arrays = {
                x: np.asarray(np.load(folder / f"{x}.npy", "c")) for x in fields.pop("arrays")
            }
            for array in arrays.values():
                self._entry.keep_for(array)
            return build(**fields, **arrays)
        return None

    def _write(self, part: str, **fields: Any) -> None:
        if not self._entry:
            return
        folder = self._entry.path / part
        arrays = [name for name, x in fields.items() if isinstance(x, np.ndarray)]
        is_long = sum(fields[name].nbytes for name in arrays) > _LONG_BYTES
        with contextlib.suppress(OSError):
            (folder / "fields.json").unlink(missing_ok=True)
            for name in arrays:
                with storage.replacing(folder / f"{name}.npy") as path, path.open("wb") as file:
                    np.save(file, fields.pop(name))
            storage.write_text(folder / "fields.json", json.dumps(fields | {"arrays": arrays}))
            if is_long or self._entry.path.name < _SOME_NAMES:
                self._entry.make_room()
