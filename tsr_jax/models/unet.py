"""The U-Net of Heinkelé et al., which takes R_L and L as channels of one image."""

import dm_pix
import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from tsr_jax.models.layers import Conv, Mode, conv_bn, scaled
from tsr_jax.models.ops import max_pool

# The paper gives only its totals: 26,066 parameters at depth 1, and 135,407 at depth 4.
_FEATURES = {1: (16, 32), 2: (16, 24, 48), 3: (16, 16, 32, 48), 4: (16, 16, 24, 32, 48)}
# At any depth, sides must be multiples of the first, and the second bounds the receptive radius.
SIDE_MULTIPLE, REACH = 16, 112


class UNet(nn.Module):
    depth: int
    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n h w"]:
        """Gives the logit of the share of each pixel that is paint."""

        def block(x: Array, features: int) -> Array:
            for _ in range(2):
                x = nn.relu(conv_bn(x, mode, scaled(features, self.width)))
            return x

        *levels, bottom = _FEATURES[self.depth]
        x, skips = x.astype(mode.dtype), []
        for features in levels:
            skips.append(block(x, features))
            x = max_pool(skips[-1], cpu_path=mode.cpu_path)
        x = block(x, bottom)
        for features, skip in zip(levels[::-1], skips[::-1], strict=True):
            # A transposed 2x2 convolution.
            up = dm_pix.depth_to_space(Conv(4 * skip.shape[-1], 1)(x, mode), 2)
            x = block(jnp.concatenate([up, skip], -1), features)
        mostly_road = nn.initializers.constant(-3)
        return nn.Dense(1, bias_init=mostly_road, name="head")(x.astype(jnp.float32))[..., 0]
