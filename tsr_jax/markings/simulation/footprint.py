"""The share of each reading's footprint that each mark covers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from tsr_jax.markings.scans.scan import CHANNELS, FOOTPRINT_M, WIDTH_M, Floats, Image
from tsr_jax.markings.simulation.layout import Mark


class Footprints(NamedTuple):
    """An entry for each row that each mark reaches, with `coverage` over the row's channels."""

    mark: Int[np.ndarray, "entries"]
    row: Int[np.ndarray, "entries"]
    centre_m: Float[np.ndarray, "entries"]
    coverage: Float[np.ndarray, "entries channels"]
    row_count: int

    def image(self, weights: np.ndarray | float = 1) -> Image:
        """Sums the weighted coverage of each row's entries."""
        count = len(self.row)
        ones = np.ones(count, np.float32), (self.row, np.arange(count))
        return sparse.csr_array(ones, (self.row_count, count)) @ (self.coverage * weights)


def as_arrays(marks: Sequence[Mark]) -> Any:
    """One `Mark` whose fields are parallel arrays."""
    return Mark._make(map(np.array, zip(*marks, strict=True)))


def footprints(marks: Sequence[Mark], along_m: Floats, axis_m: Floats) -> Footprints:
    every = as_arrays(marks)
    first = np.searchsorted(along_m, every.start_m - FOOTPRINT_M / 2)
    counts = np.searchsorted(along_m, every.end_m + FOOTPRINT_M / 2) - first
    mark = np.repeat(np.arange(len(marks)), counts)
    row = first[mark] + np.arange(len(mark)) - np.searchsorted(mark, mark)
    each = every._make(field[mark] for field in every)

    done = ((along_m[row] - each.start_m) / (each.end_m - each.start_m)).clip(0, 1)
    done = np.where(each.head_share < 0, 1 - done, done)
    to_the_tip = (1 - done) / np.maximum(abs(each.head_share), 1e-9)
    is_head = (to_the_tip < 1) & (each.head_m > 0)
    width_m = np.where(is_head, each.head_m * to_the_tip + 0.03, each.width_m)
    centre_m = axis_m[row] + each.offset_m + each.slant_m * (done - 0.6)

    channel_m = WIDTH_M / CHANNELS
    middles = ((np.arange(CHANNELS) + 0.5) * channel_m - WIDTH_M / 2).astype(np.float32)
    sides = (np.float32(centre_m + x * width_m / 2)[:, None] for x in (-1, 1))
    along = _overlap_share(along_m[row], FOOTPRINT_M, each.start_m, each.end_m).astype(np.float32)
    coverage = _overlap_share(middles, channel_m, *sides) * along[:, None]
    return Footprints(mark, row, centre_m, coverage, len(along_m))


def _overlap_share(
    middle: np.ndarray, size: float, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    overlap = np.minimum(middle + size / 2, end) - np.maximum(middle - size / 2, start)
    return np.maximum(overlap, 0) / size
