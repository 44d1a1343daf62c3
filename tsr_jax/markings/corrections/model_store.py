"""Stores accepted models and exports in a review folder, numbered so that none is overwritten."""

import shutil
from pathlib import Path

from tsr_jax import storage
from tsr_jax.data.files import natural_order

PAINT, CHECKER = "paint", "checker"


def latest_model(folder: Path, name: str) -> Path | None:
    models = (folder / "models").glob(f"{name}_*.safetensors")
    return max(models, key=lambda x: natural_order(x.name), default=None)


def add_model(folder: Path, name: str, model: Path) -> Path:
    path = _next_path(folder / "models", name, ".safetensors")
    with storage.atomic_write(path) as scratch:
        shutil.copyfile(model, scratch)
    return path


def next_export(folder: Path, name: str) -> Path:
    return _next_path(folder / "exports", name, "")


def _next_path(folder: Path, name: str, suffix: str) -> Path:
    numbers = (x.stem.rpartition("_")[2] for x in folder.glob(f"{name}_*{suffix}"))
    last = max((int(x) for x in numbers if x.isdecimal()), default=0)
    return folder / f"{name}_{last + 1}{suffix}"
