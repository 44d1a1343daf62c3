"""Real, virtual and garbage samples, as the vectors of grey values that a polynomial takes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.network import Forward
from tsr_jax.signs.polynomial.recipe import PolynomialRecipe
from tsr_jax.signs.synthesis.backgrounds import patch
from tsr_jax.signs.synthesis.samples import SignSampler, balanced_drawings
from tsr_jax.signs.synthesis.source import Source

_GARBAGE_SAMPLES = 4000


class Samples(NamedTuple):
    vectors: Float[np.ndarray, "n pixels"]
    labels: Int[np.ndarray, " n"]
    weights: Float[np.ndarray, " n"]


class Sampling:
    def __init__(self, recipe: PolynomialRecipe, preprocessing: Preprocessing) -> None:
        self._recipe, self._size = recipe, preprocessing.stored_size
        self._forward = Forward(lambda _, views: views.reshape(len(views), -1), preprocessing)

    def real(self, data: ImageCache, labels: Int[np.ndarray, " n"]) -> Samples:
        """Caps a class's total weight at `samples_per_class`, so that later samples can move it."""
        _, inverse, counts = np.unique(labels, return_inverse=True, return_counts=True)
        weights = np.minimum(1, self._recipe.samples_per_class / counts[inverse])
        return Samples(self._forward.on_data({}, data), labels, weights)

    def virtual(self, source: Source) -> Samples:
        seed = self._recipe.seed + 1  # Zero gives the validation images.
        drawings = balanced_drawings(source, self._recipe.samples_per_class, seed)
        pixels = SignSampler(source, self._size)(drawings, self._recipe.processes, seed)
        return Samples(self._vectors(pixels), source.labels[drawings], np.ones(len(drawings)))

    def garbage(self, scenes: np.ndarray, crops: ImageCache) -> Samples:
        """Negative samples: patches of backgrounds, and the edges of signs."""
        rng = np.random.default_rng(self._recipe.seed)

        def patches() -> Iterator[np.ndarray]:
            for number in range(_GARBAGE_SAMPLES):
                whole = scenes[rng.integers(len(scenes))]
                if crops and number % 2:
                    whole = crops.pixels(np.asarray(rng.integers(len(crops))))
                yield patch(whole, self._size, rng)

        vectors = self._vectors(patches())
        return Samples(vectors, np.full(len(vectors), -1), np.ones(len(vectors)))

    def _vectors(self, pixels: Iterable[np.ndarray]) -> Float[np.ndarray, "n pixels"]:
        each = iter(pixels)
        batches = iter(lambda: list(itertools.islice(each, self._forward.batch_size)), [])
        return np.concatenate(list(self._forward.on_batches({}, map(np.stack, batches))))
