import functools

import flax.linen as nn
import jax
import numpy as np
import pytest

from tsr_jax.models import ops

convolve = functools.partial(ops.convolve, stride=1, cpu_path=True)
max_pool = functools.partial(ops.max_pool, cpu_path=True)


def value_and_gradients(function, *inputs):
    @jax.jit
    def run(*inputs):
        output, pull_back = jax.vjp(function, *inputs)
        return output, *pull_back(jax.random.normal(jax.random.key(0), output.shape))

    return run(*inputs)


def plain_convolve(images, kernel):
    numbers = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(images, kernel, (1, 1), "SAME", dimension_numbers=numbers)


@pytest.mark.parametrize(
    "shape", [(1, 4, 4, 16), (7, 16, 12, 24), (2, 72, 32, 24), (2, 6, 5, 24), (2, 8, 8, 3)]
)
def test_convolution_and_its_gradients_equal_the_plain_ones(shape):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal(shape, "f"), rng.standard_normal((3, 3, shape[-1], 32), "f")
    ours, plain = (value_and_gradients(f, *inputs) for f in (convolve, plain_convolve))
    for a, b in zip(ours, plain, strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5 * np.abs(b).max())


@pytest.mark.parametrize(("side", "size", "stride"), [(2, 3, 1), (4, 3, 2), (15, 3, 2), (3, 1, 2)])
def test_a_tiny_map_is_convolved_as_any_other(side, size, stride):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((2, side, side, 5), "f"), rng.random((size, size, 5, 3), "f")
    ours = value_and_gradients(lambda *x: convolve(*x, stride=stride), *inputs)
    plain = value_and_gradients(lambda *x: plain_convolve(*x)[:, ::stride, ::stride], *inputs)
    for a, b in zip(ours, plain, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)


@pytest.mark.parametrize("shape", [(2, 6, 8, 3), (1, 5, 4, 2)])
def test_pooling_equals_the_plain_one_even_with_ties(shape):
    images = np.random.default_rng(0).integers(0, 3, shape).astype("f")
    plain = value_and_gradients(lambda x: nn.max_pool(x, (2, 2), (2, 2)), images)
    for a, b in zip(value_and_gradients(max_pool, images), plain, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(("backend", "tuned"), [("cpu", True), ("gpu", False)])
def test_only_a_cpu_takes_the_tuned_paths(monkeypatch, backend, tuned):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    inputs = np.zeros((1, 8, 8, 24), "f"), np.zeros((3, 3, 24, 24), "f")
    program = str(jax.make_jaxpr(lambda x, kernel: max_pool(convolve(x, kernel)))(*inputs))
    assert ("conv_general_dilated" not in program) == tuned
    assert ("reduce_window" not in program) == tuned
