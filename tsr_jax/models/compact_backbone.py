"""Our own detection backbone, cheap enough for a CPU to run at full resolution."""

from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.layers import conv_bn, scaled
from tsr_jax.models.mode import Mode
from tsr_jax.models.ops import max_pool, space_to_depth, upsample2x


class CompactBackbone(nn.Module):
    """Gives one feature map of stride 8, with one top-down step from stride 16 as in an FPN.

    Its receptive field is about 140 px. Larger signs are left to the image pyramid.
    """

    ANCHORS: ClassVar = {8: ((32, 32),)}
    EMBEDDING: ClassVar = 64
    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        def layer(x: Array, features: int, size: int = 3, *, pooled: bool = False) -> Array:
            return nn.relu(conv_bn(x, mode, scaled(features, self.width), size, pooled=pooled))

        x = layer(layer(space_to_depth(x, 4), 32), 48, pooled=True)
        fine = layer(layer(x, 64), 64)
        context = layer(layer(max_pool(fine, mode), 96), 96)
        return [layer(fine + upsample2x(layer(context, 64, 1)), 64)]
