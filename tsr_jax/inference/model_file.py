"""A trained model, and the single safetensors file that holds it."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
from flax import traverse_util
from jaxtyping import PyTree
from safetensors.numpy import load_file, save

from tsr_jax import storage
from tsr_jax.arrays import Variables
from tsr_jax.inference import probe
from tsr_jax.inference.card import FORMAT_VERSION, GATED_FORMAT_VERSION, Card


@dataclasses.dataclass(frozen=True)
class StoredModel:
    """One checkpoint's EMA weights, with their description.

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

    def check_code(self, run_probe: probe.Probe) -> None:
        """Refuses weights that were trained with other code than the network has."""
        probe.check(self.path, self.probe_output, functools.partial(run_probe, self.variables))

    def digest(self) -> str:
        """Equal for equal weights."""
        arrays = sorted(traverse_util.flatten_dict(self.variables).items())
        return hashlib.sha256(b"".join(np.asarray(x).tobytes() for _, x in arrays)).hexdigest()

    def export(self, path: Path) -> None:
        tree, metadata = self._contents()
        arrays = traverse_util.flatten_dict(tree, sep="/")
        with storage.atomic_write(path) as scratch:
            # safetensors writes an array's memory as it lies, whatever its strides.
            ordered = {name: np.asarray(x, order="C") for name, x in arrays.items()}
            scratch.write_bytes(save(ordered, metadata))

    def _contents(self) -> tuple[PyTree, dict[str, str]]:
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


def read_model_file(path: Path) -> StoredModel:
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    Card.from_json(metadata.get("card", ""), path)  # Before the arrays of a file that is not ours.
    return _from_contents(path, traverse_util.unflatten_dict(load_file(path), sep="/"), metadata)


def _from_contents(path: Path, tree: PyTree, metadata: Mapping[str, str]) -> StoredModel:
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
