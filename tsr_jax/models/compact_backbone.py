"""Our own detection network: one feature map, cheap enough for a CPU to run at full resolution."""

from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.layers import Conv, Mode, batch_norm, scaled
from tsr_jax.models.ops import max_pool, space_to_depth, upsample2x


class CompactBackbone(nn.Module):
    """Each cell of stride 8 sees about 140 px. Larger signs are left to the image pyramid."""

    ANCHORS: ClassVar = {8: ((32, 32),)}
    EMBEDDING: ClassVar = 64
    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w 3"], mode: Mode) -> list[Array]:
        def layer(x: Array, features: int, size: int = 3, *, pooled: bool = False) -> Array:
            x = Conv(scaled(features, self.width), size)(x)
            return nn.relu(batch_norm(max_pool(x) if pooled else x, mode))

        x = layer(layer(space_to_depth(x, 4), 32), 48, pooled=True)
        fine = layer(layer(x, 64), 64)
        context = layer(layer(max_pool(fine), 96), 96)
        return [layer(fine + upsample2x(layer(context, 64, 1)), 64)]
