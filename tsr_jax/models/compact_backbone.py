"""Our own detection backbone, cheap enough for a CPU to run at full resolution."""

from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.layers import Mode, conv_bn, scaled
from tsr_jax.models.ops import max_pool, space_to_depth, upsample2x


class CompactBackbone(nn.Module):
    """One FPN level of stride 8, which sees 140 px. Larger signs are left to the image pyramid."""

    ANCHORS: ClassVar = {8: ((32, 32),)}
    EMBEDDING: ClassVar = 64
    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        def layer(x: Array, features: int, size: int = 3, *, pooled: bool = False) -> Array:
            return nn.relu(conv_bn(x, mode, scaled(features, self.width), size, pooled=pooled))

        x = layer(layer(space_to_depth(x, 4), 32), 48, pooled=True)
        fine = layer(layer(x, 64), 64)
        context = layer(layer(max_pool(fine, cpu_path=mode.cpu_path), 96), 96)
        return [layer(fine + upsample2x(layer(context, 64, 1)), 64)]
