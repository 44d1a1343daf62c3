import jax
import numpy as np
import pytest
from scipy import ndimage

from tsr_jax.augment import damage, geometry, light, normalise, surface

IMAGE = np.random.default_rng(0).random((12, 12, 3), "f")
KEYS = 16


@pytest.mark.parametrize(
    "change",
    [
        damage.add_noise,
        damage.add_occlusion,
        damage.random_blur,
        light.add_highlight,
        light.add_shadow,
        light.random_bad_light,
        light.random_colour,
        light.random_exposure,
        damage.add_colour_fringes,
        damage.add_sensor_noise,
        damage.random_motion_blur,
        surface.add_dirt,
        surface.add_sticker,
        surface.random_fading,
        surface.random_morphology,
        surface.random_paint,
    ],
)
def test_changes_stay_in_range_vary_by_key_and_compile(change):
    keys = jax.random.split(jax.random.key(0), KEYS)
    changed = np.asarray(jax.jit(jax.vmap(change, (0, None)))(keys, IMAGE))
    assert changed.min() >= 0
    assert changed.max() <= 1 + 1e-6
    assert len(np.unique(changed, axis=0)) > KEYS // 3
    np.testing.assert_allclose(change(keys[0], IMAGE), changed[0], atol=1e-5)


def test_warp_is_bilinear_resampling_with_continued_edges():
    np.testing.assert_allclose(geometry.warp(IMAGE, np.eye(3), 12), IMAGE, atol=1e-5)
    rightward = np.array([[1, 0, -2 * 1.5 / 12], [0, 1, 0], [0, 0, 1]])
    expected = ndimage.shift(IMAGE, (0, 1.5, 0), order=1, mode="nearest")
    np.testing.assert_allclose(geometry.warp(IMAGE, rightward, 12), expected, atol=1e-5)


def test_normalisation_takes_out_the_light_and_keeps_a_flat_image_finite():
    dim = normalise.with_local_contrast(0.5 * IMAGE + 0.1)
    np.testing.assert_allclose(dim, normalise.with_local_contrast(IMAGE), atol=0.05)
    np.testing.assert_array_equal(normalise.with_local_contrast(0 * IMAGE), 0)
