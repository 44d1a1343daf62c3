import dataclasses

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tests import roads
from tsr_jax.markings.identification.pieces import connected_components


@given(st.integers(0, 1000), st.floats(0, 1), st.sampled_from([2, 30, 17_000]))
def test_pixels_and_slices_add_up_to_the_connected_components(seed, share, length):
    rng = np.random.default_rng(seed)
    is_paint, is_measured = rng.random((length, 6)) < share, rng.random(length) < 0.9
    scan = dataclasses.replace(roads.scan([], 2), rl=is_paint, is_measured=is_measured)
    rows, channels, piece, first, counts = connected_components(scan, is_paint.astype(np.float16))
    labels = np.zeros(is_paint.shape, int)
    labels[rows, channels] = 1 + piece.repeat(counts)
    expected = ndimage.label(is_paint & is_measured[:, None], np.ones((3, 3)))[0]
    np.testing.assert_array_equal(labels, expected)
    np.testing.assert_array_equal(rows, rows[first].repeat(counts))
