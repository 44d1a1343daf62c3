"""AlexNet (Krizhevsky et al., 2012), with batch norm for local response norm, and 2x2 pools."""

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.layers import Dropout, Mode, conv_bn, scaled
from tsr_jax.models.ops import max_pool


class AlexNet(nn.Module):
    """From 128 px it has the 11x11 stem of stride 4. Below that, one of 5x5 and stride 2."""

    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n d"]:
        stem_size, stem_stride = (11, 4) if x.shape[1] >= 128 else (5, 2)
        for features, size, stride, pooled in (
            (96, stem_size, stem_stride, True),
            (256, 5, 1, True),
            (384, 3, 1, False),
            (384, 3, 1, False),
            (256, 3, 1, True),
        ):
            x = nn.relu(conv_bn(x, mode, scaled(features, self.width), size, stride))
            x = max_pool(x, cpu_path=mode.cpu_path) if pooled else x
        x = x.reshape(len(x), -1)
        for _ in range(2):
            x = nn.relu(nn.Dense(scaled(4096, self.width), dtype=mode.dtype)(Dropout(0.5)(x, mode)))
        return x
