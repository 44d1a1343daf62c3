"""Opens a stored model as the kind that it is."""

import os

from tsr_jax.errors import TsrError
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.training.stored import read_model


def load(model: str | os.PathLike[str], checkpoint: str | int = "best") -> SignClassifier:
    """Loads a workdir's `best`, `latest` or numbered checkpoint, or a model file."""
    stored = read_model(model, checkpoint)
    if stored.card.kind != SignRecipe.KIND:
        raise TsrError(f"{model} is a {stored.card.kind}, which needs a newer tsr_jax; upgrade.")
    return SignClassifier(stored)
