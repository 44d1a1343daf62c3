"""A recipe's network, and running it on stored pixels."""

from collections.abc import Callable, Iterable, Iterator

import jax
import numpy as np
from jaxtyping import Array, PyTree, UInt8

from tsr_jax.arrays import Variables
from tsr_jax.data import memmap
from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.inference import probe
from tsr_jax.inference.batching import BatchedInference
from tsr_jax.models import classifier, heads
from tsr_jax.parallel import devices
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Architecture

_IMAGES_PER_DEVICE = {"cpu": 16}
_IMAGES_PER_ACCELERATOR = 256
_PROBE_IMAGES = 4


def build_model(architecture: Architecture, class_count: int) -> classifier.Classifier:
    head = (
        heads.AngularHead(class_count, architecture.logit_scale)
        if architecture.head == "angular"
        else heads.SoftmaxHead(class_count)
    )
    network = classifier.NETWORKS[architecture.network](architecture.width)
    return classifier.Classifier(network, head)


class Forward:
    """Runs `function(variables, images)` on all devices. Validation and prediction share it."""

    def __init__(
        self, function: Callable[[PyTree, Array], PyTree], preprocessing: Preprocessing
    ) -> None:
        def apply(variables: Variables, pixels: UInt8[Array, "n s s 3"]) -> PyTree:
            return function(variables, jax.vmap(preprocessing.eval_transform)(pixels))

        each = _IMAGES_PER_DEVICE.get(jax.default_backend(), _IMAGES_PER_ACCELERATOR)
        self._inference = BatchedInference(apply, each * devices.local_count())
        self.batch_size = self._inference.batch_size
        self._size = preprocessing.stored_size

    def on_probe(self, replicated: PyTree) -> PyTree:
        """It is a batch like any other, so it compiles nothing more."""
        images = probe.pixels(_PROBE_IMAGES, self._size, self._size, 3)
        return next(self.on_batches(replicated, [images]))

    def on_batches(
        self, replicated: PyTree, batches: Iterable[UInt8[np.ndarray, "n s s 3"]]
    ) -> Iterator[PyTree]:
        return self._inference(replicated, batches)

    def on_data(self, replicated: PyTree, data: ImageCache) -> PyTree:
        rows, size = np.arange(len(data)), self.batch_size
        parts = (rows[x : x + size] for x in range(0, max(len(rows), 1), size))
        piles = None
        for result in self.on_batches(replicated, map(data.pixels, parts)):
            piles = piles or jax.tree.map(lambda _: memmap.MemmapBuilder(), result)
            jax.tree.map(memmap.MemmapBuilder.add, piles, result)
        return jax.tree.map(memmap.MemmapBuilder.array, piles)
