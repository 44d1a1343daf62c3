"""Each function's effect, against arithmetic, NumPy, SciPy or Pillow.

In an image of 10 px, the pixels' centres are at -0.9, -0.7, ... 0.9.
"""

import jax
import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy import ndimage

from tests.augment.scripted import KEY, assert_close, flat, with_draws
from tsr_jax.augment import damage, geometry, light, normalise, random_apply, surface, texture

RNG = np.random.default_rng(0)
BYTES = RNG.integers(60, 200, (10, 10, 3), np.uint8)
IMAGE = np.float32(BYTES / 255)
Y, X = np.mgrid[-0.9:0.9:10j, -0.9:0.9:10j]
LUMA = np.array([0.299, 0.587, 0.114])


def saturated(image, factor):
    grey = (image @ LUMA)[..., None]
    return grey + factor * (image - grey)


def blurred(image, sigma_y, sigma_x):
    """With only the pixels inside the image counted."""
    total, weight = (
        ndimage.gaussian_filter(x, (sigma_y, sigma_x, 0), mode="constant", truncate=8)
        for x in (image, np.ones_like(image))
    )
    return total / weight


def test_random_apply_takes_in_order_the_transforms_whose_draw_is_low_enough():
    transforms = [
        (0.5, lambda key, x: x + key),
        (0.5, lambda key, x: x - 100),
        (0, None),
        (1, lambda key, x: x * key),
    ]
    assert random_apply([1, 2, 3, 4], [0.4, 0.6, 0, 0.9], np.float32(10), transforms) == 44


def test_adjust_gain_multiplies_without_clipping():
    assert_close(light.adjust_gain(flat([0.6, 0.5, 1.5]), np.array([2, 1, 0.5])), [1.2, 0.5, 0.75])


@pytest.mark.parametrize("factor", [0.0, 0.5, 1.2])
def test_adjust_chroma_is_pillows_colour_enhancement(factor):
    expected = ImageEnhance.Color(Image.fromarray(BYTES)).enhance(factor)
    assert_close(255 * light.adjust_chroma(IMAGE, factor), np.asarray(expected), atol=1.5)


def test_adjust_chroma_keeps_the_luma_and_does_not_clip():
    # The luma of this colour is 0.4266.
    assert_close(light.adjust_chroma(flat([0.8, 0.3, 0.1]), 2.0), [1.1734, 0.1734, -0.2266])


def test_wash_out_mixes_with_grey():
    assert_close(light.wash_out(IMAGE, 0.25, 0.8), 0.75 * IMAGE + 0.2)


def test_random_colour_scales_the_saturation_and_each_channel():
    result = with_draws([0, [1, 0.5, 0]], light.random_colour, IMAGE, strength=0.5)
    assert_close(result, saturated(IMAGE, np.exp(-0.35)) * np.exp([0.05, 0, -0.05]))


def test_random_exposure_applies_a_gamma_then_a_gain():
    result = with_draws([[0.25, 1]], light.random_exposure, IMAGE, strength=0.8)
    assert_close(result, np.minimum(IMAGE ** np.exp(-0.24) * np.exp(0.48), 1))


@pytest.mark.parametrize(("rotation", "axis"), [(0, 0), (0.25, 1)])
def test_add_shadow_darkens_a_band(rotation, axis):
    # From 0.2 to 0.85, with edges 0.2 wide, and 35% darker.
    result = with_draws([[rotation, 9 / 14, 0.5, 0.375, 0.5]], light.add_shadow, IMAGE)
    gain = 1 - 0.35 * np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 0.25])
    assert_close(result, IMAGE * np.expand_dims(gain, (axis, 2)))


def test_add_highlight_adds_a_gaussian_in_proportion_to_the_light():
    result = with_draws([[1, 2 / 7, 0.25, 0.5]], light.add_highlight, flat(0.2))
    spot = np.exp(-((X - 0.7) ** 2 + (Y + 0.3) ** 2) / (2 * 0.2**2))
    assert_close(result, 0.2 + 0.3 * 0.6 * spot[..., None])


def test_equalise_histogram_maps_each_shade_to_its_cumulative_share():
    grey = IMAGE[..., :1] ** 3
    counts, edges = np.histogram(grey, 16)
    expected = np.interp(grey, edges, np.r_[0, counts.cumsum()] / grey.size)
    assert_close(jax.jit(light.equalise_histogram)(grey.repeat(3, -1)), expected)


def test_random_bad_light_dims_above_a_veil_or_overexposes():
    dim = with_draws([[0.5, 1, 0.7, 0], [1, 0, -1]], light.random_bad_light, IMAGE)
    assert_close(dim, 0.075 * np.exp([0.12, 0, -0.12]) + 0.5 * IMAGE, atol=0.51 / 255)
    assert_close(255 * dim, np.round(255 * dim))
    bright = with_draws([[0, 0, 0.9, 0.7], 0], light.random_bad_light, IMAGE)
    assert_close(bright, np.minimum(2 * IMAGE, 1))


def test_gaussian_blur_is_scipys():
    assert_close(jax.jit(damage.gaussian_blur)(IMAGE, 0.5, 1.5), blurred(IMAGE, 0.5, 1.5))


def test_random_blur_has_a_sigma_for_each_axis():
    result = with_draws([[0.25, 1]], damage.random_blur, IMAGE, max_sigma=0.2)
    assert_close(result, blurred(IMAGE, 0.5, 2))


def test_add_noise_adds_grey_noise_of_a_share_of_the_contrast():
    grain = RNG.random((10, 10, 1))
    result = with_draws([0.5, grain], damage.add_noise, IMAGE)
    assert_close(result, IMAGE + 0.075 * IMAGE.std() * (grain - 0.5) * 12**0.5)


@pytest.mark.parametrize(
    ("rotation", "covered"),
    [
        (0, (abs(X - 0.4) < 0.4) & (abs(Y + 0.4) < 0.2)),
        (0.5, (abs(X - 0.4) < 0.2) & (abs(Y + 0.4) < 0.4)),
        (0.25, (abs(X + Y) < 0.53) & (abs(Y - X + 0.8) < 0.25)),
    ],
)
def test_add_occlusion_fills_a_rectangle_with_a_multiple_of_the_mean(rotation, covered):
    # About (0.4, -0.4), with half sides of 0.26 * 1.455 and 0.26 / 1.455.
    result = with_draws([[0.75, 0.25, rotation, 0.5, 0.5, 0.25]], damage.add_occlusion, IMAGE)
    assert_close(result, np.where(covered[..., None], IMAGE.mean((0, 1)) / 2, IMAGE))


# At 45 degrees, the four neighbours are 0.71 px off the line, and the two ends 1.41 px along it.
OFF = 1 - 0.5**0.5
FALLING = np.array([[2 - 2**0.5, OFF, 0], [OFF, 1, OFF], [0, OFF, 2 - 2**0.5]])


@pytest.mark.parametrize(
    ("slope", "side", "kernel"),
    [
        (0, 1, np.ones((1, 3))),
        (1, 1, np.ones((3, 1))),
        (0.5 ** (2 / 3), 1, FALLING),
        (0.5 ** (2 / 3), 0, FALLING[::-1]),
    ],
)
def test_random_motion_blur_averages_along_a_line(slope, side, kernel):
    draws = [[(1.5 / 1.75 - 0.3) / 0.7, slope, side]]  # 1.5 px to each side.
    result = with_draws(draws, damage.random_motion_blur, IMAGE, max_length=0.35)
    assert_close(result, ndimage.convolve(IMAGE, kernel[..., None] / kernel.sum(), mode="nearest"))


def test_resample_applies_the_matrix_to_both_axes():
    shift = np.roll(np.eye(10), 1, 0)
    assert_close(damage.resample(IMAGE, shift), np.roll(IMAGE, (1, 1), (0, 1)))


def test_random_downscale_keeps_a_ramp_and_loses_a_checkerboard():
    down, up = damage.random_downscale(KEY, 12, min_px=6, max_px=6)
    rows, columns = np.indices((12, 12))
    image = np.stack([columns, (rows + columns) % 2, 0 * rows], -1).astype("f")
    coarse = damage.resample(image, down)
    np.testing.assert_allclose(coarse[2, 1:5, 0], [2.5, 4.5, 6.5, 8.5], atol=0.02)
    expected = np.stack([columns, 0 * rows + 0.5, 0 * rows], -1)
    inside = np.s_[3:-3, 3:-3]
    np.testing.assert_allclose(damage.resample(coarse, up)[inside], expected[inside], atol=0.15)


def test_add_sensor_noise_is_coloured_and_stronger_where_it_is_bright():
    speckle = np.reshape([1, 0.5, 0, 0.75], (4, 1, 1))  # Red 1, green 0, blue -1 and grey 0.5.
    result = with_draws([speckle, 0.5], damage.add_sensor_noise, IMAGE)
    level = 0.25 * IMAGE.std() * (0.15 + 1.5 * IMAGE.mean(-1, keepdims=True) / IMAGE.max())
    assert_close(result, IMAGE + level * [1, 0.4, -0.2])


def test_add_colour_fringes_adds_the_error_of_bilinear_demosaicing():
    bayer = np.tile([[1, 2], [0, 1]], (5, 5))[..., None] == np.arange(3)
    kernel = np.outer([1, 2, 1], [1, 2, 1])[..., None]
    total, weight = (
        ndimage.convolve(x * 1.0, kernel, mode="mirror") for x in (IMAGE * bayer, bayer)
    )
    error = total / weight - IMAGE
    expected = IMAGE + 0.85 * (error - 0.6 * error.mean(-1, keepdims=True))
    assert_close(with_draws([[1, 0, 0.5]], damage.add_colour_fringes, IMAGE), expected)


@pytest.mark.parametrize(("draw", "morph"), [(1, ndimage.grey_dilation), (0, ndimage.grey_erosion)])
def test_random_morphology_goes_part_of_the_way_to_scipys(draw, morph):
    cross = ndimage.generate_binary_structure(2, 1)[..., None]
    expected = 0.4 * IMAGE + 0.6 * morph(IMAGE, footprint=cross, mode="nearest")
    assert_close(with_draws([draw], surface.random_morphology, IMAGE), expected)


def test_random_fading_bleaches_red_and_greys_everything():
    red, blue, pale = np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7], [0.95, 0.8, 0.575]])
    result = with_draws([[0.5, 2 / 3, 0.5]], surface.random_fading, np.float32([[red, blue]]))
    bleached = red + 0.25 * 0.65 * (pale - red)
    assert_close(result, 0.8 * np.array([bleached, blue]) + 0.16)


def test_random_paint_shifts_a_colour_and_leaves_grey():
    colour, grey = np.array([0.7, 0.2, 0.3]), np.full(3, 0.4)
    result = with_draws(
        [[1, 0.5, 0, 0.25, 0.75]], surface.random_paint, np.float32([[colour, grey]])
    )
    assert_close(result, [1.1 * saturated(colour, 0.75) + [0.07, 0, -0.07], grey])


@pytest.mark.parametrize(("blot", "cover"), [(0.5, 0), (0.9, 0.4), (1, 1)])
def test_add_dirt_darkens_by_one_field_and_blots_where_another_is_high(blot, cover):
    fields = np.reshape([0.75, blot], (2, 1, 1))
    result = with_draws([fields, [0.5, 0.5, 0.25, 1, 0.5, 0]], surface.add_dirt, IMAGE)
    assert_close(result, (1 - cover) * 0.775 * IMAGE + cover * np.array([0.4, 0.3, 0.2]))


def test_add_sticker_covers_a_patch_with_soft_edges():
    # About (0.2, -0.4), 0.19 to each side, and narrowed by 1.3.
    result = with_draws([[11 / 14, 0.1, 0.8, 1, 0.4, 1, 0, 0]], surface.add_sticker, IMAGE)
    cover = np.zeros((10, 10, 1))
    cover[2:4, 5:7] = 0.8
    assert_close(result, (1 - cover) * IMAGE + cover * [0.61, 0.26, 0.26])


def test_value_noise_interpolates_random_knots():
    knots = RNG.random((2, 4, 4))
    result = with_draws([knots], texture.value_noise, size=10, cells=3, channels=2)
    assert_close(result, ndimage.zoom(2 * knots - 1, (1, 2.5, 2.5), order=1).transpose(1, 2, 0))


def test_pixel_centres_are_x_then_y():
    assert_close(geometry.pixel_centres(10), [X, Y])


def test_centre_homography_crops_the_middle():
    assert_close(geometry.warp(IMAGE, geometry.centre_homography(0.6), 6), IMAGE[2:8, 2:8])


def test_random_homography_composes_its_parts():
    first, second = [0.6, 0.9, 1, 0, 0.4, 1, 0.6, 0.2], [0.1, 0.4, 0, 0.5, 0.2, 0.2, 0.2, 0.8]
    limits = {"max_rotation_deg": 60, "max_zoom": 0.4, "max_shift": 0.1, "max_skew": 0.25}
    result = with_draws([[first, second]], geometry.random_homography, **limits)
    rotation, shear = np.array([[3**0.5, -1], [1, 3**0.5]]) / 2, [[1, 0.2], [0, 1]]
    assert_close(result[:2, :2], rotation @ shear @ np.diag(np.exp([0.25, 0.15])))
    assert_close(result[:2, 2], [0.2, -0.1])
    assert_close(result[2], [0.1, -0.15, 1])


def test_warp_divides_by_depth_as_pillow_does():
    homography = np.array([[0.7, 0.1, 0.05], [-0.1, 0.6, -0.1], [0.1, -0.05, 1]])
    to_pixels = np.array([[5, 0, 5], [0, 5, 5], [0, 0, 1]])
    matrix = to_pixels @ homography @ np.linalg.inv(to_pixels)
    expected = Image.fromarray(IMAGE[..., 0]).transform(
        (10, 10), Image.PERSPECTIVE, (matrix / matrix[2, 2]).ravel()[:8], Image.BILINEAR
    )
    assert_close(jax.jit(geometry.warp, static_argnums=2)(IMAGE, homography, 10)[..., 0], expected)


def test_bilinear_sample_reads_the_image_at_the_index():
    images, (x, y) = RNG.random((3, 4, 6, 1), "f"), RNG.uniform(-1.3, 1.3, (2, 5, 5))
    where = [2 * y + 1.5, 3 * x + 2.5]
    expected = ndimage.map_coordinates(images[2, ..., 0], where, order=1, mode="nearest")
    assert_close(jax.jit(geometry.bilinear_sample)(images, np.array([x, y]), 2)[..., 0], expected)


def test_standardise_takes_one_mean_and_deviation_for_all_channels():
    image = np.float32([[[0.1, 0.1], [0.1, 0.5]], [[0.5, 0.5], [0.1, 0.5]]])
    assert_close(normalise.standardise(image), np.sign(image - 0.3) * 51 / 52)


def test_halved_grey_is_the_luma_of_2x2_blocks():
    grey = np.asarray(Image.fromarray(np.float32(IMAGE @ LUMA)).reduce(2))[..., None]
    expected = (grey - grey.mean()) / (grey.std() + 1 / 255)
    assert_close(jax.jit(normalise.halved_grey)(IMAGE), expected, atol=1e-3)


def test_with_local_contrast_divides_the_detail_by_its_local_size():
    colour = (IMAGE - IMAGE.mean()) / (IMAGE.std() + 1 / 255)
    grey = colour.mean(-1, keepdims=True)
    detail = grey - blurred(grey, 10 / 12, 10 / 12)
    contrast = detail / np.sqrt(blurred(detail**2, 10 / 12, 10 / 12) + 0.01)
    assert_close(jax.jit(normalise.with_local_contrast)(IMAGE), np.dstack([colour, contrast]))
