"""Reads a model from its file, or from any checkpoint of a workdir."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

import safetensors

from tsr_jax.arrays import Variables
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel, read_model_file
from tsr_jax.inference.probe import ProbeOutput
from tsr_jax.training.workdir import Workdir


def model_in(
    workdir: Workdir,
    step: int,
    variables: Variables,
    calibration: Mapping[str, float],
    probe_output: ProbeOutput | None = None,
) -> StoredModel:
    """Weights of the run that has claimed a workdir."""
    card, seen = workdir.read_card(), workdir.read_seen()
    return StoredModel(workdir.path, card, step, variables, calibration, seen, probe_output or [])


def is_model(path: Path) -> bool:
    return path.is_file() or Workdir(path).card.is_file() or Workdir(path).model_file.is_file()


def read_model(model: str | os.PathLike[str], checkpoint: str | int = "best") -> StoredModel:
    """Reads a model file, or the `best`, `latest` or numbered checkpoint of a workdir."""
    path = Path(model).expanduser()
    workdir = Workdir(path)
    try:
        if path.is_file():
            stored = read_model_file(path)
            if str(checkpoint) not in ("best", str(stored.step)):
                raise TsrError(f"{path} holds only step {stored.step}; give its workdir instead.")
            return stored
        if not is_model(path):
            raise TsrError(f"{model} is not a model; give the --workdir of `tsr train` or `adapt`.")
        in_file = checkpoint == "best" or not workdir.checkpoints.exists()
        if in_file and workdir.model_file.exists():
            return dataclasses.replace(read_model(workdir.model_file, checkpoint), path=path)

        from tsr_jax.training.checkpoints import read_ema  # Orbax takes a second to import.

        workdir.read_card()  # A newer format is named before its checkpoints are opened.
        return model_in(workdir, *read_ema(workdir.checkpoints, str(checkpoint)))
    except safetensors.SafetensorError as error:
        raise TsrError(f"{path} is damaged or not a model ({error}); copy it again.") from error
