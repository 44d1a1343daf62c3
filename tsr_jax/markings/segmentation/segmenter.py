"""A trained U-Net, ready to use."""

import functools
from collections.abc import Iterator
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from tsr_jax.arrays import Variables
from tsr_jax.data import memmap
from tsr_jax.inference import probe
from tsr_jax.inference.batching import BatchedInference
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.scans.scan import Scan
from tsr_jax.markings.segmentation.recipe import SegmenterRecipe
from tsr_jax.models import folding, unet
from tsr_jax.models.layers import Mode
from tsr_jax.parallel import devices

_PIECE_ROWS = 1536
_PROBE_CHANNELS = 32
# A share of exactly 0 is reserved for paint that an operator has erased.
_MIN_SHARE = 1e-4


def normalise(readings: Float[Array, "... rows channels 2"]) -> Float[Array, "... rows channels 3"]:
    """R_L is physical, so its scale is fixed. L depends on the sky, so only its contrast is kept.

    The paper scales each window to [0, 1], which turns bare road into paint. A logarithm hides how
    much of a pixel is covered, so R_L is also given between the extremes around it.
    """
    rl, luminance = jnp.log(readings[..., 0] + 4) - 3, jnp.log(readings[..., 1] + 3)
    high, low = (x * _highest_nearby(x * readings[..., 0]) for x in (1, -1))
    covered = (readings[..., 0] - low) / (high - 0.7 * low + 8)
    return jnp.stack([rl, 2 * (luminance - luminance.mean(-1, keepdims=True)), 3 * covered], -1)


def _highest_nearby(image: Array) -> Array:
    for axis, reach in ((-2, 2), (-1, 3)):
        shifted = (jnp.roll(image, x, axis) for x in range(-reach, reach + 1))
        image = functools.reduce(jnp.maximum, shifted)
    return image


def window(
    scan: Scan, rows: np.ndarray, channels: np.ndarray
) -> Float[np.ndarray, "rows channels 2"]:
    """Beyond its edges, a scan repeats them."""
    rows, channels = rows.clip(0, len(scan.rl) - 1), channels.clip(0, scan.rl.shape[1] - 1)
    rl = scan.rl[rows][:, channels]
    luminance = np.zeros_like(rl) if scan.luminance is None else scan.luminance[rows][:, channels]
    return np.stack([rl, luminance], -1)


class ScanInference:
    """Runs a network over scans of any length, in pieces that overlap by its receptive field."""

    def __init__(self, model: unet.UNet, piece_rows: int = _PIECE_ROWS) -> None:
        def paint(variables: Variables, pieces: Array) -> Array:
            logits: PyTree = model.apply(variables, normalise(pieces), Mode())
            shares = jax.nn.sigmoid(logits[:, unet.REACH : -unet.REACH])
            return jnp.maximum(shares, _MIN_SHARE).astype(jnp.float16)

        self._infer, self._piece_rows = BatchedInference(paint, 1), piece_rows

    def on_probe(self, replicated: Variables) -> np.ndarray:
        """It has the shape of a piece of a usual scan, so it compiles nothing more."""
        readings = probe.pixels(1, _PIECE_ROWS, _PROBE_CHANNELS, 2).astype(np.float32)
        return next(self._infer(replicated, [readings]))

    def __call__(self, replicated: Variables, scan: Scan) -> Float[np.ndarray, "rows channels"]:
        count, width = scan.rl.shape
        channels = np.arange(-(-width // unet.SIDE_MULTIPLE) * unet.SIDE_MULTIPLE)
        step = self._piece_rows - 2 * unet.REACH
        starts, size = range(-unet.REACH, count - unet.REACH, step), self._infer.batch_size

        def batches() -> Iterator[np.ndarray]:
            for first in range(0, len(starts), size):
                rows = (x + np.arange(self._piece_rows) for x in starts[first : first + size])
                yield np.stack([window(scan, x, channels) for x in rows])

        pieces = self._infer(replicated, batches())
        return memmap.concatenate(x.reshape(-1, len(channels)) for x in pieces)[:count, :width]


# Loading a model again, or another of its shape, compiles nothing.
_inference = functools.cache(ScanInference)


def run_probe(model: unet.UNet, variables: Variables) -> np.ndarray:
    return _inference(model).on_probe(_for_inference(model, variables))


def _for_inference(model: unet.UNet, variables: Variables) -> Variables:
    shape = (unet.SIDE_MULTIPLE, unet.SIDE_MULTIPLE, 3)
    return devices.replicate(folding.fold(model, variables, shape))


class Segmenter:
    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored
        self.recipe = SegmenterRecipe().override(stored.card.recipe)
        self.network = unet.UNet(self.recipe.depth, self.recipe.width)

    @functools.cached_property
    def _variables(self) -> Variables:
        """The workbench opens a surveyed scan without them."""
        with probe.fitting(self.stored.path):
            variables = _for_inference(self.network, self.stored.variables)
        self.stored.check_code(lambda _: _inference(self.network).on_probe(variables))
        return variables

    def checked(self) -> Self:
        """Runs the probe now, instead of at the first use."""
        _ = self._variables
        return self

    def segment(self, scan: Scan) -> Float[np.ndarray, "rows channels"]:
        """The share of each pixel that is paint."""
        return _inference(self.network)(self._variables, scan)
