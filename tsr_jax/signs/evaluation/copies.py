"""Counts each image once, for `evaluate` and `compare` alike."""

import logging

import numpy as np
from jaxtyping import Bool

from tsr_jax.data.class_names import class_indices, distinct_classes
from tsr_jax.data.media.image_cache import ImageCache

_log = logging.getLogger(__name__)


def distinct_images(data: ImageCache) -> Bool[np.ndarray, " n"]:
    """Marks the first copy of each image, unless the copies are labelled differently."""
    labels = class_indices(data.labels, distinct_classes(data.labels))
    _, first, image = np.unique(data.digests, return_index=True, return_inverse=True)
    disputed = np.bincount(image, labels != labels[first][image]) > 0
    if disputed.any():
        name = data.examples[first[disputed][0]].name
        _log.warning("Left out: %d images with two labels, such as %s.", disputed.sum(), name)
    return np.isin(np.arange(len(data)), first[~disputed])
