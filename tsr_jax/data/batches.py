"""The Grain pipeline: the batch at a step depends on the seed and the step, and nothing else."""

import dataclasses
from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np
from jaxtyping import Float, Int

Batch = TypeVar("Batch")


@dataclasses.dataclass(frozen=True)
class BatchSpec:
    """Which batches to make, and this process's shard of each.

    Attributes:
        batch_size: Examples in a step, over all processes.
    """

    batch_size: int
    seed: int
    first_step: int
    end_step: int
    process_index: int = 0
    process_count: int = 1


def weighted_indices(shares: Float[np.ndarray, " n"]) -> Int[np.ndarray, " slots"]:
    """One epoch of indices, each repeated in proportion to its share, give or take one."""
    ends = np.rint(np.cumsum(shares) / shares.sum() * max(1 << 16, 8 * len(shares))).astype(int)
    return np.repeat(np.arange(len(shares), dtype=np.int32), np.diff(ends, prepend=0))


def shuffled_batches(
    count: int, load: Callable[[Int[np.ndarray, " k"]], Batch], spec: BatchSpec
) -> Generator[Batch, None, None]:
    """Yields `load(indices)` for each step, with prefetching, and reshuffles every epoch.

    A process loads only its own shard, and the shards in order make the same batch for any number
    of processes.
    """
    import grain  # Slow to import, and inference does not need it.

    def load_part(indices: np.ndarray) -> Batch:
        return load(indices.reshape(spec.process_count, -1)[spec.process_index])

    order = grain.MapDataset.range(count).shuffle(seed=spec.seed).repeat()
    examples = order[spec.first_step * spec.batch_size : spec.end_step * spec.batch_size]
    batches = examples.batch(spec.batch_size, batch_fn=np.array).map(load_part)
    options = grain.ReadOptions(num_threads=2, prefetch_buffer_size=4)
    iterator = iter(batches.to_iter_dataset(options))
    try:
        yield from iterator
    finally:
        iterator.close()
