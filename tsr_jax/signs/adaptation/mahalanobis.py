"""The Mahalanobis out-of-distribution score of a crop, against each class's generated samples.

Logits cannot replace it: a warning sign of no known class gets high logits for every warning.
"""

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg

_SHRINKAGE = 0.01
_MIN_SAMPLES = 20


def mahalanobis_score(
    embeddings: Float[np.ndarray, "n d"],
    reference: Float[np.ndarray, "m d"],
    labels: Int[np.ndarray, " m"],
    class_count: int,
    share: float,
) -> Float[np.ndarray, "n classes"]:
    """Distances of L2-normalised embeddings, scaled so that `share` of the reference exceeds 1.

    Half of the reference gives the class means and their shared covariance, and the other half
    gives the scale. A class without samples scores 0 for every crop.
    """
    if not share or len(reference) < _MIN_SAMPLES:
        return np.zeros((len(embeddings), class_count), np.float32)
    middle = reference.mean(0)
    points, unit = l2_normalise(embeddings - middle), l2_normalise(reference - middle)
    fitted, held = unit[::2], unit[1::2]
    members = labels[::2] == np.arange(class_count)[:, None]
    has_centre = members.any(1)
    centres = members @ fitted / np.maximum(members.sum(1, keepdims=True), 1)
    spread = np.cov(fitted - centres[labels[::2]], rowvar=False)
    spread += (_SHRINKAGE * np.trace(spread) / len(spread) + 1e-12) * np.eye(len(spread))
    whitening = linalg.inv(linalg.cholesky(spread)).astype(np.float32)
    targets = centres.astype(np.float32) @ whitening

    def distances(directions: np.ndarray) -> np.ndarray:
        white = directions @ whitening
        squares = np.sum(white**2, 1)[:, None] - 2 * white @ targets.T + np.sum(targets**2, 1)
        return np.asarray(np.sqrt(np.maximum(squares, 0)) * has_centre)

    usual = distances(held)[np.arange(len(held)), labels[1::2]]
    return distances(points) / np.float32(np.quantile(usual, 1 - share) + 1e-9)


def l2_normalise(vectors: Float[np.ndarray, "n d"]) -> Float[np.ndarray, "n d"]:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))
