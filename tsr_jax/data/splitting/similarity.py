"""Perceptual embeddings and nearest neighbours, to find near-duplicates and video frames.

Signs of one class look alike, so plain correlation cannot tell a second frame from a second sign.
Thumbnails are therefore whitened against what changes between frames, which leaves what does not:
the backdrop, the light and the wear. The constants were chosen on the tracks of GTSRB's and
BTSC's training splits.
"""

from collections.abc import Callable, Iterator

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy import linalg

# Every picture is compared at this size, so that a split does not depend on a network's.
SIZE = 40
_GRID, _SHIFT, _RIDGE = 12, 0.05, 0.01
_NEIGHBOURS, _LEAF_SIZE, _TREES = 12, 1536, 2
_CHUNK, _JITTERED = 1024, 128

Squares = UInt8[np.ndarray, "k size size 3"]
Pairs = Int[np.ndarray, "2 pairs"]
Vectors = Int[np.ndarray, "n d"]


def embed(pixels: Callable[[np.ndarray], Squares], count: int) -> tuple[Vectors, Vectors]:
    """The plain and the whitened embeddings of images that `pixels` reads a chunk at a time.

    Plain ones correlate for near-duplicates, and whitened ones for frames of one thing. Both are
    unit vectors quantised to integers, so that dot products are the same on any machine.
    """
    chunks = [np.arange(count)[x : x + _CHUNK] for x in range(0, count, _CHUNK)]
    thumbnails = np.empty((count, 3 * _GRID**2), np.float16)
    for rows in chunks:
        thumbnails[rows] = _thumbnails(pixels(rows))
    mean = thumbnails.mean(0, np.float64)

    def mapped(change: Callable[[np.ndarray], np.ndarray], dtype: type) -> Vectors:
        return np.concatenate([_quantised(change(thumbnails[x]), dtype) for x in chunks])

    def whitening(covariance: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        lower = linalg.cholesky(covariance + _RIDGE * np.eye(len(covariance)), lower=True)
        inverse = linalg.lapack.dtrtri(lower, lower=True)[0]
        return lambda x: (x - mean) @ inverse.T

    plain = mapped(lambda x: x.astype(float), np.int16)
    jitter = _covariance(_jitter(pixels(np.arange(0, count, -(-count // _JITTERED)))))
    # Nearest neighbours are mostly frames of one thing, so they show what else may change.
    leaf = next(_leaves(plain // 32, np.arange(count), np.random.default_rng(0)))
    some = thumbnails[leaf].astype(float)
    ours, theirs = some[_nearest(_quantised(whitening(jitter)(some), np.int8), 2)]
    return plain, mapped(whitening(jitter + _covariance(ours - theirs)), np.int8)


def neighbours(vectors: Vectors) -> Pairs:
    """The k-nearest-neighbour graph. For many rows, random projection trees approximate it."""
    rng, count = np.random.default_rng(0), len(vectors)
    found = [
        leaf[_nearest(vectors[leaf], _NEIGHBOURS)]
        for _ in range(_TREES if count > _LEAF_SIZE else 1)
        for leaf in _leaves(vectors, np.arange(count), rng)
    ]
    pairs = np.stack(np.divmod(np.unique([count, 1] @ np.concatenate(found, 1)), count))
    pairs = pairs[:, np.lexsort((-cosines(vectors, pairs), pairs[0]))]
    return pairs[:, np.arange(pairs.shape[1]) - np.searchsorted(pairs[0], pairs[0]) < _NEIGHBOURS]


def cosines(vectors: Vectors, pairs: Pairs) -> Float[np.ndarray, " pairs"]:
    found = np.zeros(pairs.shape[1])
    for start in range(0, len(found), _CHUNK):
        ours, theirs = vectors[pairs[:, start : start + _CHUNK]].astype(np.float32)
        products = [np.vecdot(*x) for x in ((ours, theirs), (ours, ours), (theirs, theirs))]
        shared, own, other = np.array(products, float)
        found[start : start + _CHUNK] = shared / np.sqrt(np.maximum(own * other, 1))
    return found


def _thumbnails(
    pixels: Squares, down: float = 0, right: float = 0, zoom: float = 1, blur: float = 1
) -> Float[np.ndarray, "k d"]:
    """Log thumbnails less their mean, which makes them invariant to exposure."""

    def sampling(shift: float) -> np.ndarray:
        cells, places = ((np.arange(x) + 0.5) / x - 0.5 for x in (_GRID, SIZE))
        distances = (cells[:, None] * zoom + shift - places) * _GRID / (0.4 * blur)
        weights = np.exp(-(distances**2) / 2)
        # With integer weights the sums are exact.
        return np.rint(256 * weights / weights.sum(1, keepdims=True)).astype(np.float32)

    rows, columns = sampling(down), np.kron(sampling(right), np.eye(3, dtype=np.float32))
    strips = rows @ pixels.reshape(len(pixels), SIZE, -1).astype(np.float32)
    sums = (strips.reshape(-1, 3 * SIZE) @ columns.T).reshape(len(pixels), -1)
    logs = np.log(sums / np.outer(rows.sum(1), columns.sum(1)).ravel().astype(float) + 8)
    return np.asarray(logs - logs.mean(1, keepdims=True))


def _jitter(pixels: Squares) -> Float[np.ndarray, "changes d"]:
    changes = [{"blur": 1.5}]
    for step in (-_SHIFT, _SHIFT):
        changes += [{"down": step}, {"right": step}, {"zoom": 1 + 2 * step}]
    still = _thumbnails(pixels)
    return np.concatenate([_thumbnails(pixels, **change) - still for change in changes])


def _covariance(differences: Float[np.ndarray, "k d"]) -> Float[np.ndarray, "d d"]:
    """The covariance, scaled to a mean variance of 1."""
    products = differences.T @ differences
    return np.asarray(products * len(products) / (np.trace(products) + 1e-9))


def _quantised(vectors: Float[np.ndarray, "k d"], dtype: type) -> Vectors:
    """Scales to integer vectors that are short enough for float32 dot products to be exact."""
    length = min(np.iinfo(dtype).max, 4000)
    norms = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.asarray(np.rint(vectors * (length / norms)), dtype)


def _nearest(vectors: Vectors, count: int) -> Pairs:
    rows, floats = np.arange(len(vectors)), vectors.astype(np.float32)
    products = floats @ floats.T
    found = [rows]
    for _ in range(min(count, len(rows) - 1)):
        products[rows, found[-1]] = -np.inf
        found.append(products.argmax(1))
    return np.stack([np.tile(rows, len(found)), np.concatenate(found)])[:, len(rows) :]


def _leaves(vectors: Vectors, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The leaves of a random projection tree, which splits along the line between two rows."""
    if len(rows) <= _LEAF_SIZE:
        yield rows
        return
    line = np.subtract(*vectors[rng.choice(rows, 2, replace=False)], dtype=np.float32)
    along = [vectors[rows[x : x + _CHUNK]] @ line for x in range(0, len(rows), _CHUNK)]
    for half in np.array_split(rows[np.argsort(np.concatenate(along), kind="stable")], 2):
        yield from _leaves(vectors, half, rng)
