"""A 3x3 convolution for CPUs, by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016).

It needs a quarter of the multiplications, but its intermediate arrays are 2.25 times as large.
It pays because it takes a few images at a time, so that those arrays stay in the core's cache.
A spectrum, here, is a kernel, a patch or a tile after its Winograd transform.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

TILE = 4
_PATCH = TILE + 2
_PIXELS_PER_CHUNK = 1024
# With fewer channels, the transforms cost more than the products save.
_MIN_CHANNELS = 16
# With fewer, it pays only for the gradients, which share a transform.
_MIN_FORWARD_CHANNELS = 24

# B^T, G and A^T for the interpolation points 0, 1, -1, 2, -2 and infinity.
_B = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_A = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
_KERNEL_TRANSFORM = np.kron(_G, _G).astype(np.float32)
_TILE_TRANSFORM = np.kron(_A, _A).astype(np.float32)


def is_faster(
    images: Float[Array, "n h w c"], kernel: Float[Array, "k k c o"], stride: int
) -> bool:
    """Whether `conv3x3` takes these shapes, and beats XLA on them."""
    is_tiled = all(side % TILE == 0 for side in images.shape[1:3])
    return (len(kernel), stride) == (3, 1) and is_tiled and min(kernel.shape[2:]) >= _MIN_CHANNELS


@jax.custom_vjp
def conv3x3(
    images: Float[Array, "n h w c"], kernel: Float[Array, "3 3 c o"]
) -> Float[Array, "n h w o"]:
    """Stride 1, zero padding. The height and width must be multiples of `TILE`."""
    if min(kernel.shape[2:]) < _MIN_FORWARD_CHANNELS:
        layout = "NHWC", "HWIO", "NHWC"
        return lax.conv_general_dilated(images, kernel, (1, 1), "SAME", dimension_numbers=layout)
    spectrum = _kernel_spectrum(kernel)
    if images.shape[1] * images.shape[2] > 2 * _PIXELS_PER_CHUNK:
        return _by_strips(images, spectrum)
    chunks = _chunks(images)
    outputs = lax.map(lambda x: _multiply(_patch_spectra(_pad(x)), spectrum, x.shape), chunks)
    return outputs.reshape(*images.shape[:3], -1)


def _by_strips(images: Float[Array, "n h w c"], spectrum: Array) -> Float[Array, "n h w o"]:
    """One whole frame would not stay in the cache, so it goes a few rows at a time."""
    count, height, width, channels = images.shape
    rows = TILE * _largest_divisor(height // TILE, _PIXELS_PER_CHUNK // (TILE * width))
    padded, per_image = _pad(images), height // rows

    def strip(index: Array) -> Array:
        corner = (index // per_image, index % per_image * rows, 0, 0)
        part = lax.dynamic_slice(padded, corner, (1, rows + 2, width + 2, channels))
        return _multiply(_patch_spectra(part), spectrum, (1, rows, width, channels))

    return lax.map(strip, jnp.arange(count * per_image)).reshape(count, height, width, -1)


def _forward(images: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    return conv3x3(images, kernel), (images, kernel)


def _backward(residuals: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    images, kernel = residuals
    flipped = _kernel_spectrum(kernel[::-1, ::-1].swapaxes(2, 3))

    # Both gradients correlate something with the cotangent, so they share its patch spectra.
    def add_chunk(total: Array, chunk: tuple[Array, Array]) -> tuple[Array, Array]:
        inputs, spectra = chunk[0], _patch_spectra(_pad(chunk[1]))
        total += jnp.einsum("ftc,fto->fco", _tile_spectra(inputs), spectra)
        return total, _multiply(spectra, flipped, inputs.shape)

    zero = jnp.zeros((_PATCH**2, *kernel.shape[2:]), kernel.dtype)
    total, images_grad = lax.scan(add_chunk, zero, (_chunks(images), _chunks(cotangent)))
    kernel_grad = jnp.reshape(_KERNEL_TRANSFORM.T @ total.reshape(_PATCH**2, -1), kernel.shape)
    return images_grad.reshape(images.shape), kernel_grad[::-1, ::-1]


conv3x3.defvjp(_forward, _backward)


def _chunks(images: Float[Array, "n h w c"]) -> Float[Array, "chunks k h w c"]:
    count, height, width, _ = images.shape
    size = _largest_divisor(count, _PIXELS_PER_CHUNK // (height * width))
    return images.reshape(-1, size, *images.shape[1:])


def _largest_divisor(number: int, limit: int) -> int:
    return max(size for size in range(1, max(1, limit) + 1) if number % size == 0)


def _pad(images: Array) -> Array:
    return jnp.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))


def _kernel_spectrum(kernel: Float[Array, "3 3 c o"]) -> Float[Array, "36 c o"]:
    return jnp.reshape(_KERNEL_TRANSFORM @ kernel.reshape(9, -1), (-1, *kernel.shape[2:]))


def _patch_spectra(padded: Float[Array, "k h+2 w+2 c"]) -> Float[Array, "36 tiles c"]:
    """Transforms the overlapping 6x6 patches, by sums that XLA fuses with the slicing."""

    def transform(parts: list[Array]) -> Array:
        rows = [sum(b * part for b, part in zip(row, parts, strict=True) if b) for row in _B]
        return jnp.stack(rows)

    height, width, channels = padded.shape[1] - 2, padded.shape[2] - 2, padded.shape[3]
    across = transform([padded[:, :, i : i + width : TILE] for i in range(_PATCH)])
    down = transform([across[:, :, i : i + height : TILE] for i in range(_PATCH)])
    return down.reshape(_PATCH**2, -1, channels)


def _tile_spectra(images: Float[Array, "k h w c"]) -> Float[Array, "36 tiles c"]:
    count, height, width, channels = images.shape
    tiles = images.reshape(count, height // TILE, TILE, width // TILE, TILE, channels)
    by_position = tiles.transpose(2, 4, 0, 1, 3, 5).reshape(TILE**2, -1)
    return jnp.reshape(_TILE_TRANSFORM.T @ by_position, (_PATCH**2, -1, channels))


def _multiply(
    spectra: Float[Array, "36 tiles c"], kernel: Float[Array, "36 c o"], shape: tuple[int, ...]
) -> Float[Array, "k h w o"]:
    count, height, width, _ = shape
    products = jnp.einsum("ftc,fco->fto", spectra, kernel).reshape(_PATCH**2, -1)
    tiled = (TILE, TILE, count, height // TILE, width // TILE, -1)
    tiles = jnp.reshape(_TILE_TRANSFORM @ products, tiled)
    return tiles.transpose(2, 3, 0, 4, 1, 5).reshape(count, height, width, -1)
