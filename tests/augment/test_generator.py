"""The generator's processes, one at a time, against NumPy."""

import itertools
from unittest import mock

import jax
import numpy as np
import pytest

from tests.augment.scripted import KEY, assert_close, with_draws
from tsr_jax.augment import damage, light, surface
from tsr_jax.augment.texture import value_noise
from tsr_jax.signs.synthesis import generator
from tsr_jax.signs.synthesis.config import Processes

SIZE, LEVEL = 24, 1.1 / 255
Y, X = (np.indices((SIZE, SIZE)) + 0.5) * 2 / SIZE - 1
STEPS = np.indices((64, 64))[::-1].transpose(1, 2, 0)
# Red tells x and green tells y, so that a sample shows where each pixel came from.
RAMP = np.dstack([4 * STEPS, np.full((64, 64, 2), [0, 255])]).astype(np.uint8)
CLEAR = 0 * RAMP
BLOCKS = np.random.default_rng(0).integers(0, 256, (8, 8, 4), np.uint8).repeat(8, 0).repeat(8, 1)
BLOCKS[..., 3] = 255


class FixedStream(generator._RandomStream):
    """Every key is `KEY`, every uniform draw is `u`, and every triangular draw is `t`."""

    def __init__(self, draws, chances):
        self._keys, self._numbers = itertools.repeat(KEY), itertools.repeat(draws[0])
        self._chances, self._t = chances, draws[1]

    def triangular(self, limit):
        return limit * self._t


@jax.jit
def _generate(draws, materials):
    with mock.patch.object(generator, "_RandomStream", FixedStream):
        return generator.generate(draws, materials, 1, size=SIZE)


def render(drawing, *processes, u=0.5, t=0.5):
    chances = {x: float(x.removeprefix("synth_") in processes) for x in Processes().to_dict()}
    backgrounds = np.stack([CLEAR, *9 * [RAMP]])[..., :3]
    materials = generator.Materials(np.stack([CLEAR, drawing]), backgrounds, chances)
    return np.asarray(_generate(np.float32([u, t]), materials))


def ramp_at(x, y):
    return (
        np.dstack([np.clip(32 * x + 31.5, 0, 63), np.clip(32 * y + 31.5, 0, 63), 0 * x]) * 4 / 255
    )


def test_the_stream_takes_each_number_once():
    def draw(key):
        rng = generator._RandomStream(key, {"synth_blur": 0.5})
        return rng.uniform(2, 4), rng.triangular(10), rng.enabled("blur"), rng.bernoulli(0.5)

    numbers = np.r_[0.25, 0.1, 0.7, 0.4, 0.6, np.zeros(91)]
    assert_close(with_draws([numbers], draw), [2.5, -6, True, False])


def test_the_sign_fills_three_quarters_of_the_crop_unless_it_is_padded():
    assert_close(render(RAMP), ramp_at(X / 0.76, Y / 0.76), LEVEL)
    assert_close(render(RAMP, "padding", u=0), ramp_at((X - 0.07) / 0.48, (Y - 0.07) / 0.48), LEVEL)


def test_affine_shifts_zooms_stretches_rotates_and_shears():
    stretched = (X - 0.065) * np.exp(0.06) + 1j * (Y - 0.065) * np.exp(-0.06)
    point = stretched / 0.87 * np.exp(0.13j)
    assert_close(render(RAMP, "affine"), ramp_at(point.real, point.imag + 0.05 * point.real), LEVEL)


def test_perspective_shears_and_divides_by_depth():
    x, y = X / 0.76, (Y + 0.075 * X) / 0.76
    depth = 1 + 0.065 * x + 0.045 * y
    assert_close(render(RAMP, "perspective"), ramp_at(x / depth, y / depth), LEVEL)


def test_elastic_swells_the_middle_and_ripples():
    points = np.array([X, Y]) / 0.76
    points *= 1 + 0.14 * np.exp(-2.5 * np.hypot(*points) ** 4)
    points += 0.05 * np.moveaxis(value_noise(KEY, SIZE, 5, 2), -1, 0)
    assert_close(render(RAMP, "elastic"), ramp_at(*points), LEVEL)


def test_the_background_is_grey_or_a_crop_of_a_photo():
    assert_close(render(CLEAR), 0.5, LEVEL)
    span = np.exp(-0.7)
    expected = ramp_at(span * X + (1 - span) / 2, span * Y + (1 - span) / 2)
    assert_close(render(CLEAR, "background", u=0.75), expected, LEVEL)


def test_the_background_may_be_mirrored_and_have_a_pole_a_board_and_a_neighbour():
    x, y, span = X / 0.76, Y / 0.76, np.exp(-1.7)
    expected = ramp_at(-span * X + 0.75 * (1 - span), span * Y - 0.75 * (1 - span))
    expected[abs(x) < 0.06] = 0.1875
    expected[(abs(x) < 1) & (y > 1.025)] = 0.85
    expected[np.hypot(x, y - 1.975) < 1] = 0.7, 0.1, 0.1
    expected[np.hypot(x, y - 1.975) < 0.77] = 0.9
    assert_close(render(CLEAR, "background", u=0.125), expected, LEVEL)


def test_lighting_has_a_gain_for_the_sign_and_the_scene_then_haze_tint_and_gamma():
    def photographed(image):
        haze = 0.035 * np.array([0.85, 0.8, 1])
        return ((image + haze) * np.exp([0.125, 0.06, 0.175])).clip(0, 1) ** np.exp(0.25)

    uneven = 1 + 0.175 * value_noise(KEY, SIZE, 3)
    face = (0.06 + 0.94 * ramp_at(X / 0.76, Y / 0.76)) * uneven * np.exp(-0.45)
    assert_close(render(RAMP, "lighting"), photographed(face), LEVEL)
    assert_close(render(CLEAR, "lighting"), photographed(0.5 * np.exp(-0.35)), LEVEL)


@pytest.mark.parametrize(
    ("process", "u", "gain", "scene"),
    [
        ("darkness", 0.5, np.exp(-1), 0.5 * np.exp(-0.8)),
        ("darkness", 0.25, 0.55 * np.exp(-1.35), 0.75),  # Against the sky.
        ("overexposure", 0.5, 1.7, 0.5),
    ],
)
def test_darkness_and_overexposure_light_the_sign_apart_from_the_scene(process, u, gain, scene):
    expected = np.minimum(gain * ramp_at(X / 0.76, Y / 0.76), 1)
    assert_close(render(RAMP, process, u=u), expected, LEVEL)
    assert_close(render(CLEAR, process, u=u), scene, LEVEL)


def _low_resolution(key, image):
    down, up = damage.random_downscale(key, SIZE)
    return damage.resample(damage.resample(image, down), up)


@pytest.mark.parametrize(
    ("process", "effect"),
    {
        "morphology": surface.random_morphology,
        "paint": surface.random_paint,
        "fading": surface.random_fading,
        "dirt": surface.add_dirt,
        "sticker": surface.add_sticker,
        "shadow": light.add_shadow,
        "highlight": light.add_highlight,
        "occlusion": damage.add_occlusion,
        "motion": damage.random_motion_blur,
        "blur": lambda key, image: damage.random_blur(key, image, max_sigma=0.03),
        "low_resolution": _low_resolution,
        "fringes": damage.add_colour_fringes,
        "noise": damage.add_sensor_noise,
        "histogram": lambda key, image: light.equalise_histogram(image),
    }.items(),
)
def test_a_process_applies_its_own_effect(process, effect):
    plain = render(BLOCKS)
    expected = jax.jit(effect)(KEY, plain)
    assert abs(expected - plain).max() > 4 * LEVEL
    assert_close(render(BLOCKS, process), expected, 2 * LEVEL)


def test_the_filter_replaces_a_burnt_out_sign_by_the_plain_one_and_keeps_a_readable_one():
    pale = BLOCKS | 192
    assert_close(render(pale, "overexposure"), 1)
    assert_close(render(pale, "overexposure", "filter"), render(pale), LEVEL)
    assert_close(render(BLOCKS, "darkness", "filter"), render(BLOCKS, "darkness"))


def test_readability_is_the_correlation_of_the_weighted_edges():
    ramp, weight = np.dstack([X, X, X]), np.ones((SIZE, SIZE))
    readability = jax.jit(generator._readability)
    assert_close(readability(0.1 * ramp + 0.5, ramp, weight), 1)
    assert_close(readability(-ramp, ramp, weight), -1)
    assert_close(readability(3 * ramp + 4 * Y[..., None], ramp, weight), 0.6)
    assert_close(readability(abs(ramp), ramp, weight * (X > 0)), 1)
