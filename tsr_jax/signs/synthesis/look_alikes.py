"""Gives more samples to the classes that are hard to tell apart, such as speed limits."""

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy import ndimage, spatial

# About what is left of a distant sign.
_SIDE_PX = 12
_LEAST, _MOST = 0.5, 2.5


def weights(
    images: UInt8[np.ndarray, "n s s 4"], labels: Int[np.ndarray, " n"]
) -> Float[np.ndarray, " n"]:
    """Each drawing's weight: the nearer its class is to another when blurred, the higher."""
    classes, places = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return np.ones(len(labels))
    stride = max(1, images.shape[1] // _SIDE_PX)
    means = np.stack([images[labels == label].mean(0) for label in classes])
    blurred = ndimage.gaussian_filter(means, (0, stride / 2, stride / 2, 0))[:, ::stride, ::stride]
    flat = blurred.reshape(len(classes), -1)
    nearest = np.sort(spatial.distance.cdist(flat, flat), -1)[:, 1] + 1
    # Rounded, so that a last bit in the rendering does not change the order of a run's samples.
    return np.asarray(np.clip(np.median(nearest) / nearest, _LEAST, _MOST).round(1)[places])
