"""The accepted models and the exports in a scan's review folder. None is ever written over."""

import itertools
import shutil
from pathlib import Path

from tsr_jax import storage
from tsr_jax.data.files import natural_order

PAINT, CHECKER = "paint", "checker"


def latest_model(folder: Path, name: str) -> Path | None:
    models = (folder / "models").glob(f"{name}_*.safetensors")
    return max(models, key=lambda x: natural_order(x.name), default=None)


def add_model(folder: Path, name: str, model: Path) -> Path:
    path = _next(folder / "models", name, ".safetensors")
    with storage.replacing(path) as scratch:
        shutil.copyfile(model, scratch)
    return path


def next_export(folder: Path, name: str) -> Path:
    return _next(folder / "exports", name, "")


def _next(folder: Path, name: str, suffix: str) -> Path:
    """Numbered above all that are there."""
    numbers = (x.stem.rpartition("_")[2] for x in folder.glob(f"{name}_*{suffix}"))
    last = max(itertools.chain([0], (int(x) for x in numbers if x.isdecimal())))
    return folder / f"{name}_{last + 1}{suffix}"
