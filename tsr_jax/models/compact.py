"""Our default network: small, and shaped for speed on a CPU."""

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.layers import Mode, batch_norm, conv_bn, scaled

# The channels of each convolution, and whether a pool follows it.
LAYERS = ((32, True), (64, False), (64, True), (128, False), (128, True))
FEATURES = 128


class Compact(nn.Module):
    """Pools come before batch norm and ReLU, which leaves those a quarter of the work."""

    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n d"]:
        for features, pooled in LAYERS:
            x = nn.relu(conv_bn(x, mode, scaled(features, self.width), pooled=pooled))
        x = nn.Dense(FEATURES, use_bias=False, dtype=mode.dtype)(x.reshape(len(x), -1))
        return nn.relu(batch_norm(x, mode))
