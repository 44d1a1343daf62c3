"""A trained model, read from a workdir or from the single file that a finished run leaves."""

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
import safetensors
from flax import traverse_util
from safetensors.numpy import load_file, save

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.training import probe
from tsr_jax.training.card import FORMAT_VERSION, GATED_FORMAT_VERSION, Card
from tsr_jax.training.task import Tree, Variables
from tsr_jax.training.workdir import Workdir


@dataclasses.dataclass(frozen=True)
class StoredModel:
    """One checkpoint's averaged weights, with their description.

    Attributes:
        calibration: What the task fitted to these weights.
        seen: Digests of the images in its `train` and `validation` data.
        probe_output: What the network gave for the probe input, if that was recorded.
        gate: For an adapted classifier, the one that it started from, which has a say on `unknown`.
    """

    path: Path
    card: Card
    step: int
    variables: Variables
    calibration: Mapping[str, float]
    seen: Mapping[str, np.ndarray]
    probe_output: probe.ProbeOutput = dataclasses.field(default_factory=list)
    gate: "StoredModel | None" = None

    @classmethod
    def of(
        cls,
        workdir: Workdir,
        step: int,
        variables: Variables,
        calibration: Mapping[str, float],
        probe_output: probe.ProbeOutput | None = None,
    ) -> Self:
        """Weights of the run that has claimed a workdir."""
        card, seen = workdir.read_card(), load_file(workdir.seen)
        return cls(workdir.path, card, step, variables, calibration, seen, probe_output or [])

    def check_code(self, run_probe: probe.Probe) -> None:
        """Refuses weights that were trained with other code than the network has."""
        probe.check(self.path, self.probe_output, functools.partial(run_probe, self.variables))

    def as_parent_of(
        self, card: Card, seen: Mapping[str, np.ndarray]
    ) -> tuple[Card, dict[str, np.ndarray]]:
        """A new run's card and digests, with what it has seen through these weights."""
        trained_on = card.trained_on | {"started_from": {"step": self.step, **self.card.trained_on}}
        card = dataclasses.replace(card, trained_on=trained_on, parent=self.card.identity)
        return card, {**seen, "train": np.union1d(seen["train"], self.seen["train"])}

    def digest(self) -> str:
        """Equal for equal weights."""
        arrays = sorted(traverse_util.flatten_dict(self.variables).items())
        return hashlib.sha256(b"".join(np.asarray(x).tobytes() for _, x in arrays)).hexdigest()

    def export(self, path: Path) -> None:
        tree, metadata = self._contents()
        arrays = traverse_util.flatten_dict(tree, sep="/")
        with storage.replacing(path) as scratch:
            # safetensors writes an array's memory as it lies, whatever its strides.
            ordered = {name: np.asarray(x, order="C") for name, x in arrays.items()}
            scratch.write_bytes(save(ordered, metadata))

    def _contents(self) -> tuple[Tree, dict[str, str]]:
        tree = {"variables": self.variables, "seen": dict(self.seen)}
        metadata = {
            "card": self.card.to_json(GATED_FORMAT_VERSION if self.gate else FORMAT_VERSION),
            "step": str(self.step),
            "calibration": json.dumps(self.calibration),
            "probe_output": json.dumps(self.probe_output),
        }
        if self.gate:
            tree["gate"], inner = self.gate._contents()
            metadata["gate"] = json.dumps(inner)
        return tree, metadata


def is_model(path: Path) -> bool:
    return path.is_file() or Workdir(path).card.is_file() or Workdir(path).model_file.is_file()


def read_model(model: str | os.PathLike[str], checkpoint: str | int = "best") -> StoredModel:
    """Reads a model file, or the `best`, `latest` or numbered checkpoint of a workdir."""
    path = Path(model).expanduser()
    workdir = Workdir(path)
    try:
        if path.is_file():
            stored = _read_file(path)
            if str(checkpoint) not in ("best", str(stored.step)):
                raise TsrError(f"{path} holds only step {stored.step}; give its workdir instead.")
            return stored
        if not is_model(path):
            raise TsrError(f"{model} is not a model; give the --workdir of `tsr train` or `adapt`.")
        in_file = checkpoint == "best" or not workdir.checkpoints.exists()
        if in_file and workdir.model_file.exists():
            return dataclasses.replace(read_model(workdir.model_file, checkpoint), path=path)

        from tsr_jax.training.checkpoints import read_average  # Orbax takes a second to import.

        workdir.read_card()  # A newer format is named before its checkpoints are opened.
        return StoredModel.of(workdir, *read_average(workdir.checkpoints, str(checkpoint)))
    except safetensors.SafetensorError as error:
        raise TsrError(f"{path} is damaged or not a model ({error}); copy it again.") from error


def _read_file(path: Path) -> StoredModel:
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    Card.from_json(metadata.get("card", ""), path)  # Before the arrays of a file that is not ours.
    return _from_contents(path, traverse_util.unflatten_dict(load_file(path), sep="/"), metadata)


def _from_contents(path: Path, tree: Tree, metadata: Mapping[str, str]) -> StoredModel:
    gate = json.loads(metadata.get("gate", "null"))
    return StoredModel(
        path,
        Card.from_json(metadata["card"], path),
        int(metadata["step"]),
        tree["variables"],
        json.loads(metadata["calibration"]),
        tree["seen"],
        json.loads(metadata.get("probe_output", "[]")),
        gate and _from_contents(path, tree["gate"], gate),
    )
