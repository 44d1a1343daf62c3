"""Opens a stored model as the kind that it is."""

import dataclasses
import os
from pathlib import Path

from tsr_jax.errors import TsrError
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.recipe import KINDS
from tsr_jax.training.stored import is_model, read_model

SHIPPED = ("signs", "signs_drawn")


def load(model: str | os.PathLike[str], checkpoint: str | int = "best") -> SignClassifier:
    """Loads a workdir's `best`, `latest` or numbered checkpoint, a file, or a shipped model."""
    if model in SHIPPED and not is_model(Path(model)):
        file = Path(__file__).with_name("shipped") / f"{model}.safetensors"
        stored = dataclasses.replace(read_model(file, checkpoint), path=Path(model))
    else:
        stored = read_model(model, checkpoint)
    if stored.card.kind not in KINDS:
        raise TsrError(f"{model} is a {stored.card.kind}, which needs a newer tsr_jax; upgrade.")
    return SignClassifier(stored)
