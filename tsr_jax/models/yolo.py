"""YOLOv5s (release 6) and YOLOv7-tiny (Wang et al., 2022), backbone and neck, without the head."""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from tsr_jax.models.layers import Mode, conv_bn, scaled
from tsr_jax.models.ops import max_pool, space_to_depth, upsample2x


class _Yolo(nn.Module):
    # For each stride, the widths and heights of the anchors that both models publish.
    ANCHORS: ClassVar = {
        8: ((10, 13), (16, 30), (33, 23)),
        16: ((30, 61), (62, 45), (59, 119)),
        32: ((116, 90), (156, 198), (373, 326)),
    }
    EMBEDDING: ClassVar = 128
    width: float = 1.0


def _concat(*maps: Array) -> Array:
    return jnp.concatenate(maps, -1)


def _sppf(x: Array) -> Array:
    """Fast spatial pyramid pooling: concatenates a map and its 5x5, 9x9 and 13x13 max pools."""
    maps = [x]
    for _ in range(3):
        maps.append(nn.max_pool(maps[-1], (5, 5), padding="SAME"))
    return _concat(*maps)


class YoloV5s(_Yolo):
    """A CSPDarknet backbone of C3 blocks, and a PANet neck: an FPN, then a bottom-up path."""

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        def layer(x: Array, features: int, size: int = 1, stride: int = 1) -> Array:
            return nn.silu(conv_bn(x, mode, scaled(features, self.width), size, stride))

        def c3(x: Array, features: int, depth: int = 1, *, residual: bool = False) -> Array:
            half = features // 2
            main = layer(x, half)
            for _ in range(depth):
                bottleneck = layer(layer(main, half), half, 3)
                main = main + bottleneck if residual else bottleneck
            return layer(_concat(main, layer(x, half)), features)

        x = layer(space_to_depth(x, 2), 32, 3)  # The same as a 6x6 convolution of stride 2.
        stages = []
        for features, depth in ((64, 1), (128, 2), (256, 3), (512, 1)):
            x = c3(layer(x, features, 3, 2), features, depth, residual=True)
            stages.append(x)
        top = layer(layer(_sppf(layer(x, 256)), 512), 256)
        middle = layer(c3(_concat(upsample2x(top), stages[2]), 256), 128)
        p3 = c3(_concat(upsample2x(middle), stages[1]), 128)
        p4 = c3(_concat(layer(p3, 128, 3, 2), middle), 256)
        return [p3, p4, c3(_concat(layer(p4, 256, 3, 2), top), 512)]


class YoloV7Tiny(_Yolo):
    """E-ELAN blocks, in the backbone and in the PANet neck."""

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        def layer(x: Array, features: int, size: int = 1, stride: int = 1) -> Array:
            return nn.leaky_relu(conv_bn(x, mode, scaled(features, self.width), size, stride), 0.1)

        def elan(x: Array, features: int) -> Array:
            half = features // 2
            paths = [layer(x, half), layer(x, half)]
            for _ in range(2):
                paths.append(layer(paths[-1], half, 3))
            return layer(_concat(*paths), features)

        def top_down(upper: Array, stage: Array, features: int) -> Array:
            both = _concat(upsample2x(layer(upper, features)), layer(stage, features))
            return elan(both, features)

        stages = [elan(layer(layer(x, 32, 3, 2), 64, 3, 2), 64)]
        for features in (128, 256, 512):
            stages.append(elan(max_pool(stages[-1], cpu_path=mode.cpu_path), features))
        context = layer(_sppf(layer(stages[3], 256)), 256)
        top = layer(_concat(context, layer(stages[3], 256)), 256)
        middle = top_down(top, stages[2], 128)
        p3 = top_down(middle, stages[1], 64)
        p4 = elan(_concat(layer(p3, 128, 3, 2), middle), 128)
        p5 = elan(_concat(layer(p4, 256, 3, 2), top), 256)
        return [layer(p3, 128, 3), layer(p4, 256, 3), layer(p5, 512, 3)]
