"""A run's folder: what is where, and who may write there."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import numpy as safetensors

from tsr_jax import storage
from tsr_jax.config import Config, changes
from tsr_jax.errors import TsrError
from tsr_jax.inference.card import Card
from tsr_jax.outputs import locks
from tsr_jax.parallel import cluster


@dataclasses.dataclass(frozen=True)
class Workdir:
    path: Path

    @classmethod
    def at(cls, location: storage.Location) -> Self:
        return cls(Path(location).expanduser())

    @property
    def card(self) -> Path:
        return self.path / "model.json"

    @property
    def seen(self) -> Path:
        return self.path / "seen.safetensors"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def model_file(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def search(self) -> Path:
        return self.path / "search.json"

    @property
    def adaptation(self) -> Path:
        return self.path / "adaptation.json"

    def read_card(self) -> Card:
        return Card.from_json(self.card.read_bytes(), self.card)

    def read_seen(self) -> dict[str, np.ndarray]:
        return safetensors.load_file(self.seen)

    def check_free_for(self, recipe: Config) -> None:
        """Refuses, without writing, a folder that holds anything but a run of this recipe."""
        if self.card.exists():
            if changed := changes(self.read_card().recipe, recipe.terms(), recipe):
                raise self._taken(f"another recipe ({changed})")
        elif not self.is_free():
            raise TsrError(f"{self.path} is not empty and holds no run; choose a new --workdir.")

    @contextlib.contextmanager
    def claim(self, card: Card, seen: Mapping[str, np.ndarray], recipe: Config) -> Iterator[None]:
        """Holds the folder for a new run, or for the same run to resume."""

        def begin() -> None:
            self.check_free_for(recipe)
            stack.enter_context(self.locked())
            self.check_free_for(recipe)  # Another run may have come and gone meanwhile.
            if not self.card.exists():
                storage.write_text(self.card, card.to_json())

        with contextlib.ExitStack() as stack:
            cluster.broadcast_from_leader(begin)
            if not self.card.exists():
                raise TsrError(
                    f"{self.path} is not the leader's; use a file system that all share."
                )
            self.check_free_for(recipe)
            stored = self.read_card()
            if stored.data_fingerprint != card.data_fingerprint:
                raise self._taken("other data (its images, labels or their order differ)")
            if stored.parent != card.parent:
                raise self._taken("another --init")
            if cluster.is_leader() and not self.seen.exists():
                with storage.atomic_write(self.seen) as scratch:
                    scratch.write_bytes(safetensors.save(dict(seen)))
            yield

    def locked(self) -> contextlib.AbstractContextManager[None]:
        busy = f"Another run is training in {self.path}; stop it, or choose a new --workdir."
        return locks.locked(self.path / ".lock", busy)

    def is_free(self) -> bool:
        return locks.is_free(self.path)

    def _taken(self, by: str) -> TsrError:
        build = f", with --init={self.path} to build on it" if self.model_file.exists() else ""
        return TsrError(
            f"{self.path} holds a run with {by}; repeat its command to resume, or choose a new "
            f"--workdir{build}."
        )
