"""Caches a survey's scan, paint and overview, so that the workbench opens a long scan at once."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Callable
from importlib import metadata
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from tsr_jax import cache, storage
from tsr_jax.errors import TsrError
from tsr_jax.markings.corrections.overview import Alarm, Overview
from tsr_jax.markings.scans.scan import Scan

T = TypeVar("T")
# Eviction walks the whole cache, so after a small write only one entry in 64 runs it: those whose
# hexadecimal names sort below this prefix.
_LARGE_BYTES, _EVICTING_PREFIX = 1 << 22, "04"


def _key(*terms: object) -> str:
    return hashlib.sha256(ascii(terms).encode()).hexdigest()[:32]


class ScanCache:
    """A cache that cannot be written, or has been damaged, costs only time."""

    def __init__(self, scan: object, model: object, checker: object) -> None:
        """The arguments are fingerprints: of the files, the U-Net, and the checker and rules."""
        self._entry = None
        with contextlib.suppress(TsrError, OSError):
            self._entry = cache.CacheEntry("surveys", _key(metadata.version("tsr_jax"), scan))
        self._paint, self._overview = _key(model), _key(model, checker)

    def load_scan(self, name: str) -> tuple[Scan, str] | None:
        """The scan under that name, and the digest of its readings."""
        found = self._read("scan", lambda digest, **fields: (Scan(**fields), digest))
        return found and (dataclasses.replace(found[0], name=name), found[1])

    def load_coverage(self) -> Float[np.ndarray, "rows channels"] | None:
        return self._read(self._paint, lambda coverage: coverage)

    def load_overview(self) -> Overview | None:
        return self._read(
            self._overview,
            lambda kinds, alarms, edits: Overview(kinds, [Alarm(*x) for x in alarms], edits),
        )

    def save_scan(self, scan: Scan, digest: str) -> None:
        fields = {x.name: getattr(scan, x.name) for x in dataclasses.fields(scan)}
        self._write("scan", digest=digest, **fields)

    def save_coverage(self, coverage: Float[np.ndarray, "rows channels"]) -> None:
        self._write(self._paint, coverage=coverage)

    def save_overview(self, overview: Overview) -> None:
        self._write(self._overview, **vars(overview))

    def _read(self, part: str, build: Callable[..., T]) -> T | None:
        """Calls `build` with the stored fields. Arrays are memory-mapped, copy-on-write."""
        if not self._entry:
            return None
        folder = self._entry.path / part
        with contextlib.suppress(OSError, ValueError, TypeError, EOFError):
            fields = json.loads((folder / "fields.json").read_bytes())
            names = fields.pop("arrays")
            arrays = {x: np.asarray(np.load(folder / f"{x}.npy", "c")) for x in names}
            for array in arrays.values():
                self._entry.keep_alive_for(array)
            return build(**fields, **arrays)
        return None

    def _write(self, part: str, **fields: object) -> None:
        if not self._entry:
            return
        folder = self._entry.path / part
        arrays = {name: x for name, x in fields.items() if isinstance(x, np.ndarray)}
        others = {name: x for name, x in fields.items() if name not in arrays}
        with contextlib.suppress(OSError):
            (folder / "fields.json").unlink(missing_ok=True)
            for name, array in arrays.items():
                with storage.atomic_write(folder / f"{name}.npy") as path, path.open("wb") as file:
                    np.save(file, array)
            storage.write_text(folder / "fields.json", json.dumps(others | {"arrays": [*arrays]}))
            is_large = sum(x.nbytes for x in arrays.values()) > _LARGE_BYTES
            if is_large or self._entry.path.name < _EVICTING_PREFIX:
                self._entry.make_room()
