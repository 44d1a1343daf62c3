"""Synthetic samples as whole crops on the host, for validation and for people to look at."""

from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt8

from tsr_jax.data.listing import Example
from tsr_jax.data.media.image_cache import ImageCache, in_memory
from tsr_jax.inference.batching import BatchedInference
from tsr_jax.parallel import devices
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.generator import Materials, generate
from tsr_jax.signs.synthesis.source import Source

_BATCH_SIZE = 64
_VALIDATION_IMAGES = 2000
# Training folds other numbers into its seed, so it never draws these samples.
_STREAM = 2


class SignSampler:
    def __init__(self, source: Source, size: int) -> None:
        def make(materials: Materials, seed: Array, number: Array, drawing: Array) -> Array:
            key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), _STREAM), number)
            return jnp.round(255 * generate(key, materials, drawing, size=size)).astype(jnp.uint8)

        self._source = source
        self._inference = BatchedInference(
            lambda materials, batch: jax.vmap(make, (None, 0, 0, 0))(materials, *batch), _BATCH_SIZE
        )

    def __call__(
        self, drawings: Int[np.ndarray, " n"], processes: Processes, seed: int
    ) -> Iterator[UInt8[np.ndarray, "size size 3"]]:
        """Yields a sample of each drawing. It depends on the seed and its index alone."""
        count, step = len(drawings), self._inference.batch_size
        columns = np.array([np.full(count, seed), np.arange(count), drawings]).astype(np.int32)
        batches = (tuple(columns[:, start : start + step]) for start in range(0, count, step))
        for batch in self._inference(devices.replicate(self._source.materials(processes)), batches):
            yield from batch


def balanced_drawings(source: Source, per_class: int, seed: int) -> Int[np.ndarray, " n"]:
    """Picks `per_class` variants of each class."""
    rng = np.random.default_rng(seed)
    variants = (np.flatnonzero(source.labels == x) for x in np.unique(source.labels) if x >= 0)
    return np.concatenate([rng.choice(indices, per_class) for indices in variants])


def validation_set(
    source: Source, classes: Sequence[str], processes: Processes, size: int, min_per_class: int = 1
) -> ImageCache:
    per_class = max(min_per_class, min(200, -(-_VALIDATION_IMAGES // len(classes))))
    drawings = balanced_drawings(source, per_class, seed=0)
    store = np.stack(list(SignSampler(source, size)(drawings, processes, seed=0)))
    names = [classes[label] for label in source.labels[drawings]]
    return in_memory([Example(f"synthetic/{i}", name) for i, name in enumerate(names)], store)
