"""YOLOv5s (release 6) and YOLOv7-tiny (Wang et al., 2022), up to their three feature maps."""

from collections.abc import Callable
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from tsr_jax.models.layers import Conv, Mode, batch_norm, scaled
from tsr_jax.models.ops import max_pool, space_to_depth, upsample2x

# For each stride, the widths and heights of the anchors that both models publish.
_ANCHORS = {
    8: ((10, 13), (16, 30), (33, 23)),
    16: ((30, 61), (62, 45), (59, 119)),
    32: ((116, 90), (156, 198), (373, 326)),
}
_EMBEDDING = 128
Layer = Callable[..., Array]


def _layers(width: float, activation: Callable[[Array], Array], mode: Mode) -> Layer:
    def layer(x: Array, features: int, size: int = 1, stride: int = 1) -> Array:
        return activation(batch_norm(Conv(scaled(features, width), size, stride)(x), mode))

    return layer


def _join(*maps: Array) -> Array:
    return jnp.concatenate(maps, -1)


def _pooled(x: Array) -> Array:
    """A map beside its maxima over 5, 9 and 13 cells."""
    maps = [x]
    for _ in range(3):
        maps.append(nn.max_pool(maps[-1], (5, 5), padding="SAME"))
    return _join(*maps)


class YoloV5s(nn.Module):
    """CSPDarknet, and a path-aggregation neck."""

    ANCHORS: ClassVar = _ANCHORS
    EMBEDDING: ClassVar = _EMBEDDING
    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        layer = _layers(self.width, nn.silu, mode)

        def cross_stage(
            x: Array, features: int, depth: int = 1, *, residual: bool = False
        ) -> Array:
            half = features // 2
            through = layer(x, half)
            for _ in range(depth):
                change = layer(layer(through, half), half, 3)
                through = through + change if residual else change
            return layer(_join(through, layer(x, half)), features)

        x = layer(space_to_depth(x, 2), 32, 3)  # The same as a 6x6 convolution of stride 2.
        stages = []
        for features, depth in ((64, 1), (128, 2), (256, 3), (512, 1)):
            x = cross_stage(layer(x, features, 3, 2), features, depth, residual=True)
            stages.append(x)
        top = layer(layer(_pooled(layer(x, 256)), 512), 256)
        middle = layer(cross_stage(_join(upsample2x(top), stages[2]), 256), 128)
        fine = cross_stage(_join(upsample2x(middle), stages[1]), 128)
        medium = cross_stage(_join(layer(fine, 128, 3, 2), middle), 256)
        return [fine, medium, cross_stage(_join(layer(medium, 256, 3, 2), top), 512)]


class YoloV7Tiny(nn.Module):
    """E-ELAN blocks, in the backbone and in the neck."""

    ANCHORS: ClassVar = _ANCHORS
    EMBEDDING: ClassVar = _EMBEDDING
    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        layer = _layers(self.width, lambda x: nn.leaky_relu(x, 0.1), mode)

        def aggregate(x: Array, features: int) -> Array:
            half = features // 2
            paths = [layer(x, half), layer(x, half)]
            for _ in range(2):
                paths.append(layer(paths[-1], half, 3))
            return layer(_join(*paths), features)

        def descend(upper: Array, stage: Array, features: int) -> Array:
            both = _join(upsample2x(layer(upper, features)), layer(stage, features))
            return aggregate(both, features)

        stages = [aggregate(layer(layer(x, 32, 3, 2), 64, 3, 2), 64)]
        for features in (128, 256, 512):
            stages.append(aggregate(max_pool(stages[-1]), features))
        context = layer(_pooled(layer(stages[3], 256)), 256)
        top = layer(_join(context, layer(stages[3], 256)), 256)
        middle = descend(top, stages[2], 128)
        fine = descend(middle, stages[1], 64)
        medium = aggregate(_join(layer(fine, 128, 3, 2), middle), 128)
        coarse = aggregate(_join(layer(medium, 256, 3, 2), top), 256)
        return [layer(fine, 128, 3), layer(medium, 256, 3), layer(coarse, 512, 3)]
