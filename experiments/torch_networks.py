"""Our networks in PyTorch, for the twins. It needs only PyTorch and NumPy."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Layer(nn.Module):
    """A convolution or a dense layer, with the batch norm that follows it."""

    def __init__(self, arrays: dict[str, Tensor], *, fold: bool) -> None:
        super().__init__()
        kernel = arrays["kernel"]
        kernel = kernel.permute(3, 2, 0, 1) if kernel.ndim == 4 else kernel.T
        bias, self.norm = arrays.get("offset"), nn.Sequential()
        if "var" in arrays and fold:  # Also across a pool, since the scales are positive.
            scale = arrays["scale"] * torch.rsqrt(arrays["var"] + 1e-5)
            kernel = kernel * scale.reshape(-1, *[1] * (kernel.ndim - 1))
            bias = arrays["bias"] - scale * arrays["mean"]
        elif "var" in arrays:
            norm = (nn.BatchNorm2d if kernel.ndim == 4 else nn.BatchNorm1d)(len(kernel))
            norm.weight.data, norm.bias.data = arrays["scale"].clone(), arrays["bias"].clone()
            self.norm.append(norm)
        self.weight = nn.Parameter(kernel.contiguous())
        self.bias = None if bias is None else nn.Parameter(bias.clone())

    def forward(self, x: Tensor, stride: int = 1, pooled: bool = False) -> Tensor:
        if self.weight.ndim == 2:
            return self.norm(F.linear(x, self.weight, self.bias))
        x = F.conv2d(x, self.weight, self.bias, stride, self.weight.shape[-1] // 2)
        return self.norm(F.max_pool2d(x, 2) if pooled else x)


# Each network is given a function that applies its next layer.
Next = Callable[..., Tensor]


def _fold_pixels(x: Tensor, side: int) -> Tensor:
    count, _, height, width = x.shape
    squares = x.permute(0, 2, 3, 1).reshape(count, height // side, side, width // side, -1)
    return squares.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


def _unfold_pixels(x: Tensor) -> Tensor:
    count, _, height, width = x.shape
    squares = x.permute(0, 2, 3, 1).reshape(count, height, width, 2, -1).transpose(2, 3)
    return squares.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)


def _double(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2)


def classifier(layer: Next, x: Tensor) -> list[Tensor]:
    for pooled in (True, False, True, False, True):
        x = layer(x, 1, pooled).relu_()
    return [layer(x.permute(0, 2, 3, 1).flatten(1)).relu_()]


def resnet18(layer: Next, x: Tensor) -> list[Tensor]:
    x = F.max_pool2d(layer(x, 2).relu_(), 3, 2, 1)
    for stride in (1, 1, 2, 1, 2, 1, 2, 1):
        y = layer(layer(x, stride).relu_())
        x = y.add_(layer(x, 2) if stride == 2 else x).relu_()
    return [x.mean((2, 3))]


def detector(layer: Next, x: Tensor) -> list[Tensor]:
    def step(x: Tensor, pooled: bool = False) -> Tensor:
        return layer(x, 1, pooled).relu_()

    fine = step(step(step(step(_fold_pixels(x, 4)), True)))
    return [step(fine + _double(step(step(step(F.max_pool2d(fine, 2))))))]


def yolov5s(layer: Next, x: Tensor) -> list[Tensor]:
    def step(x: Tensor, stride: int = 1) -> Tensor:
        return F.silu(layer(x, stride), inplace=True)

    def cross_stage(*maps: Tensor, depth: int = 1, residual: bool = False) -> Tensor:
        x = torch.cat(maps, 1) if len(maps) > 1 else maps[0]
        through = step(x)
        for _ in range(depth):
            change = step(step(through))
            through = through + change if residual else change
        return step(torch.cat([through, step(x)], 1))

    stages = [step(_fold_pixels(x, 2))]
    for depth in (1, 2, 3, 1):
        stages.append(cross_stage(step(stages[-1], 2), depth=depth, residual=True))
    pooled = [step(stages[4])]
    for _ in range(3):
        pooled.append(F.max_pool2d(pooled[-1], 5, 1, 2))
    top = step(step(torch.cat(pooled, 1)))
    middle = step(cross_stage(_double(top), stages[3]))
    fine = cross_stage(_double(middle), stages[2])
    medium = cross_stage(step(fine, 2), middle)
    return [fine, medium, cross_stage(step(medium, 2), top)]


def unet(layer: Next, x: Tensor) -> list[Tensor]:
    def block(x: Tensor) -> Tensor:
        return layer(layer(x).relu_()).relu_()

    skips = []
    for _ in range(4):
        skips.append(block(x))
        x = F.max_pool2d(skips[-1], 2)
    x = block(x)
    for skip in skips[::-1]:
        x = block(torch.cat([_unfold_pixels(layer(x)), skip], 1))
    return [layer(x.permute(0, 2, 3, 1))[..., 0]]


class Network(nn.Module):
    """`name` is one of the functions above, and `weights` a file from `layers.save_layers`."""

    def __init__(self, name: str, weights: str, *, fold: bool) -> None:
        super().__init__()
        layers: dict[str, dict[str, Tensor]] = {}
        for key, array in np.load(weights).items():
            number, part = key.split("/")
            layers.setdefault(number, {})[part] = torch.from_numpy(array)
        self.layers = nn.ModuleList(Layer(x, fold=fold) for x in layers.values())
        self.wiring = globals()[name]

    def forward(self, x: Tensor) -> list[Tensor]:
        layers = iter(self.layers)
        return self.wiring(lambda *given: next(layers)(*given), x)
