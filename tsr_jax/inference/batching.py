"""Batched inference at one compiled shape, on all local devices."""

from collections.abc import Callable, Iterable, Iterator

import jax
import numpy as np
from jaxtyping import PyTree

from tsr_jax.parallel.devices import local_count, local_pmap, shard


class BatchedInference:
    """Applies `function(variables, batch)` on all local devices, at one compiled shape."""

    def __init__(self, function: Callable[[PyTree, PyTree], PyTree], batch_size: int) -> None:
        count = local_count()
        self.batch_size = -(-batch_size // count) * count
        self._function = local_pmap(function)

    def __call__(self, replicated: PyTree, batches: Iterable[PyTree]) -> Iterator[PyTree]:
        """Yields a result for each batch. A short batch is padded, and its result cut back."""
        running = None
        for batch in batches:
            padded = shard(jax.tree.map(self._pad, batch))
            started = self._function(replicated, padded), len(jax.tree.leaves(batch)[0])
            if running:
                yield _gather(*running)
            running = started
        if running:
            yield _gather(*running)

    def _pad(self, array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, self.batch_size - len(array))] + [(0, 0)] * (array.ndim - 1))


def _gather(result: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda x: np.asarray(x).reshape(-1, *x.shape[2:])[:count], result)
