"""ResNet-18 (He et al., 2016)."""

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.layers import Conv, Mode, batch_norm, conv_bn, scaled


class _Block(nn.Module):
    features: int
    stride: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        y = nn.relu(conv_bn(x, mode, self.features, stride=self.stride))
        y = batch_norm(Conv(self.features)(y, mode), mode, initial_scale=0.0)
        if x.shape != y.shape:
            x = conv_bn(x, mode, self.features, size=1, stride=self.stride)
        return nn.relu(x + y)


class ResNet18(nn.Module):
    """From 64 px it has the ImageNet stem. Below that, a 3x3 stem keeps the detail."""

    width: float = 1.0

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n d"]:
        large = x.shape[1] >= 64
        size, stride = (7, 2) if large else (3, 1)
        x = nn.relu(conv_bn(x, mode, scaled(64, self.width), size, stride))
        if large:
            x = nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))
        for features, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
            x = _Block(scaled(features, self.width), stride)(x, mode)
            x = _Block(scaled(features, self.width), 1)(x, mode)
        return x.mean((1, 2))
