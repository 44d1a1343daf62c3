"""Starts a model from another one's weights, also onto other classes."""

import logging
from collections.abc import Sequence

import numpy as np
from flax import traverse_util

from tsr_jax.arrays import Variables
from tsr_jax.data.class_names import class_indices
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models.heads import CLASS_LAYER

_log = logging.getLogger(__name__)


def inherit(
    fresh: Variables, head: str, classes: Sequence[str], parent: StoredModel | None
) -> Variables:
    """Takes the parent's network, and the weights of the classes of the same name.

    A plain head's weights are good directions for an angular one. Directions lack the lengths that
    a plain head needs, so it starts anew.
    """
    if parent is None:
        return fresh
    keeps_classes = head in ("angular", parent.card.recipe["head"])
    places = class_indices(classes, parent.card.classes)
    theirs = traverse_util.flatten_dict(parent.variables)
    merged = traverse_util.flatten_dict(fresh)
    for path, ours in merged.items():
        if keeps_classes and CLASS_LAYER in path:
            merged[path] = np.where(places >= 0, theirs[path][..., places], ours)
        elif CLASS_LAYER not in path and path in theirs:
            merged[path] = theirs[path]
    kept = (places >= 0).sum() if keeps_classes else 0
    _log.info("%d of %d classes start from their weights in %s.", kept, len(classes), parent.path)
    return dict(traverse_util.unflatten_dict(merged))
