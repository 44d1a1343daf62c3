"""Runs a random function on draws that the test chooses, so that its result can be worked out."""

from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

KEY = jax.random.key(0)


def with_draws(draws, function, *args, **options):
    """Each call of `uniform` (from 0 to 1) or of `normal` takes the next of `draws`."""
    left = list(draws)

    def uniform(key, shape=(), minval=0.0, maxval=1.0):
        return minval + (maxval - minval) * jnp.broadcast_to(jnp.float32(left.pop(0)), shape)

    with mock.patch.multiple(jax.random, uniform=uniform, normal=uniform):
        result = jax.jit(lambda *args: function(KEY, *args, **options))(*args)
    assert not left
    return jax.device_get(result)


def flat(colour, side=10):
    return np.broadcast_to(np.float32(colour), (side, side, 3))


def assert_close(actual, expected, atol=1e-4):
    np.testing.assert_allclose(actual, np.broadcast_to(expected, np.shape(actual)), atol=atol)
