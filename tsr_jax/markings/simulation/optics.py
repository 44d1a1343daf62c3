"""What the instrument reads from a painted road. The ranges are meant to exceed real ones."""

import numpy as np
from jaxtyping import Float
from numpy.random import Generator
from scipy import ndimage

from tsr_jax.markings.scans.scan import Flags, Floats, Image
from tsr_jax.markings.simulation import fields
from tsr_jax.markings.simulation.fields import log_uniform, value_noise, white_noise
from tsr_jax.markings.simulation.footprint import Footprints

# The R_L of paint that is good, used, worn and all but gone, and the share of the road with each.
_PAINTS = np.array([(180, 1100), (90, 250), (45, 100), (15, 45)])
_PAINT_SHARES = (0.5, 0.3, 0.14, 0.06)
_CONCRETE_SHARE = 0.2


def render(
    rng: Generator, along_m: Floats, paint: Footprints, ghosts: Footprints
) -> tuple[Image, Image, Float[np.ndarray, "entries channels"]]:
    """The readings of R_L and L, and the paint's true R_L for each entry of its footprints."""
    shape = len(along_m), paint.coverage.shape[1]
    roughness = 0.1 if rng.random() < 0.1 else 1.0
    road_rl, albedo, is_concrete = _road(rng, along_m, shape, roughness)
    usual_road = road_rl.mean(1)

    ages = fields.stretches(rng, along_m, 150)
    bounds = _PAINTS[rng.choice(len(_PAINTS), ages[-1] + 1, p=_PAINT_SHARES)]
    level = log_uniform(rng, bounds[:, 0], bounds[:, 1], len(bounds))[ages]
    level *= np.exp(0.12 * fields.smooth_noise(rng, along_m, 12))
    excess = np.maximum(level - usual_road, 0.6 * usual_road + 8).astype(np.float32)
    # By day, paint may outlast its beads, and on concrete it hardly shows.
    daylight = log_uniform(rng, 0.5, 2, len(bounds))[ages] * (excess / 110) ** 0.6
    daylight = (daylight * np.where(is_concrete, 0.2, 1)).astype(np.float32)
    wear = np.float32(roughness) * np.clip(0.3 * (excess / 30) ** -0.55, 0.05, 0.3)[paint.row, None]
    patchiness = 0.7 * white_noise(rng, paint.coverage.shape)
    patchiness = patchiness + 0.5 * value_noise(rng, shape, 3, 5)[paint.row]
    patchiness += 0.6 * white_noise(rng, (paint.mark.max(initial=0) + 1, 1))[paint.mark]
    # Paint also comes off in flakes, and leaves holes as dark as the road.
    flaking = (_random_spans(rng, along_m, 100, 0.2) * rng.uniform(0.2, 1))[paint.row]
    flakes = value_noise(rng, shape, log_uniform(rng, 0.5, 3), log_uniform(rng, 0.7, 3))[paint.row]
    beads = np.exp(wear * patchiness) * (1 - np.float32(flaking) * (2 * flakes - 0.8).clip(0, 0.95))
    paint_rl = np.float32(usual_road[paint.row, None] + excess[paint.row, None] * beads)

    # An old line was ground off or painted over. It is fainter than the line that replaced it.
    eras = fields.stretches(rng, along_m, 200)
    remains = rng.uniform(-0.3, 1, eras[-1] + 1)[eras, None]
    stain = rng.uniform(-0.5, 0.3, eras[-1] + 1)[eras, None]
    bare = 1 - paint.image().clip(0, 1)
    is_lined = ndimage.maximum_filter1d(bare.min(1) < 0.5, 41)
    max_excess = np.where(is_lined, np.minimum(0.25 * excess, 45), 0.3 * usual_road)[:, None]
    ghost = ghosts.image().clip(0, 1)
    road_rl = np.maximum(road_rl + ghost * np.float32(remains * max_excess), 0)
    rl = bare * road_rl + paint.image(paint_rl)
    shine = 1 + daylight[paint.row, None] * beads
    luminance = albedo * (bare * (1 + ghost * np.float32(stain)) + paint.image(shine))

    # Water turns the beam away, and mirrors the sky or not.
    is_damp = _random_spans(rng, along_m, 120, 0.1)
    water = is_damp * (2 * value_noise(rng, shape, log_uniform(rng, 6, 40), 14)).clip(0, 1)
    dimming = 1 - water * np.float32(rng.uniform(0.3, 0.85))
    rl *= dimming
    luminance *= (1 + water * np.float32(rng.uniform(-0.4, 0.8))) * _light(rng, along_m, shape)
    _add_glints(rng, along_m, paint, rl, luminance)
    rl = _read_out(rng, rl, roughness, floor=log_uniform(rng, 0.4, 6))
    return rl, _read_out(rng, luminance, roughness, floor=1.0), paint_rl * dimming[paint.row]


def _random_spans(rng: Generator, along_m: Floats, mean_m: float, share: float) -> np.ndarray:
    """Marks stretches that make up that share of the road, as `rows 1`."""
    numbers = fields.stretches(rng, along_m, mean_m)
    return (rng.random(numbers[-1] + 1) < share)[numbers, None]


def _road(
    rng: Generator, along_m: Floats, shape: tuple[int, int], roughness: float
) -> tuple[Image, Image, Flags]:
    """Its R_L and its albedo, with repairs and joints, and which rows are concrete."""
    laid = fields.stretches(rng, along_m, 300)
    count = laid[-1] + 1
    is_concrete = rng.random(count) < _CONCRETE_SHARE
    level = np.where(is_concrete, rng.uniform(18, 45, count), log_uniform(rng, 2, 22, count))
    grain = np.float32(roughness * log_uniform(rng, 0.04, 0.22, count))[laid, None]
    texture = 0.8 * white_noise(rng, shape)
    texture = texture + 0.6 * value_noise(rng, shape, log_uniform(rng, 2, 30), 6)

    repairs = fields.stretches(rng, along_m, 25)
    count = repairs[-1] + 1
    edge = rng.uniform(-0.3, 1, count)[repairs, None] * shape[1]
    width = log_uniform(rng, 1, 2 * shape[1], count)[repairs, None]
    is_repair = abs(np.arange(shape[1]) - edge.astype(np.float32)) < width / 2
    is_repair &= (rng.random(count) < 0.2)[repairs, None]
    other_rl = np.float32(rng.uniform(-0.9, 0.3, count))[repairs, None]
    other_l = np.float32(rng.uniform(-0.8, 0.5, count))[repairs, None]
    rl = np.float32(level)[laid, None] * np.exp(grain * texture + is_repair * other_rl)
    return rl, np.exp(grain * texture / 2 + is_repair * other_l), is_concrete[laid]


def _light(rng: Generator, along_m: Floats, shape: tuple[int, int]) -> Image:
    """The luminance of plain road, under clouds and the shadows of trees, rails and bridges."""
    sky = log_uniform(rng, 30, 4000) * np.exp(0.25 * fields.smooth_noise(rng, along_m, 80))
    shade = np.zeros(shape, np.float32)
    for rows, channels in ((log_uniform(rng, 1.5, 12), 9), (log_uniform(rng, 15, 300), 7)):
        cast = (4 * value_noise(rng, shape, rows, channels)).clip(0, 1)
        shade = np.maximum(shade, cast * _random_spans(rng, along_m, 60, 0.15))
    shade = np.maximum(shade, _random_spans(rng, along_m, 8, 0.05))
    return np.float32(sky)[:, None] * (1 - shade * np.float32(rng.uniform(0.3, 0.85)))


def _add_glints(
    rng: Generator, along_m: Floats, paint: Footprints, rl: Image, luminance: Image
) -> None:
    """Studs at even steps, on the line or beside it, and stray flashes from glass and litter."""
    count, channels = rl.shape
    is_due = np.diff(along_m // rng.uniform(4, 26), prepend=0) > 0
    studs = np.flatnonzero(is_due & _random_spans(rng, along_m, 250, 0.25)[:, 0])
    order = np.argsort(paint.row, kind="stable")
    axis_m = np.interp(studs, paint.row[order], paint.centre_m[order]) if len(order) else 0 * studs
    middles = (axis_m + 0.5 + rng.choice([0, 0, -0.2, 0.2])) * channels
    flashes = rng.integers(count, size=rng.poisson(count * log_uniform(rng, 0.001, 0.08)))
    for rows, centres, widths, min_rl in (
        (studs, middles, rng.uniform(1.5, 5.5), 150),
        (flashes, rng.uniform(0, channels, len(flashes)), rng.uniform(0.7, 2), 30),
    ):
        spots = (widths / 2 + 0.5 - abs(np.arange(channels) + 0.5 - centres[:, None])).clip(0, 1)
        power = spots * log_uniform(rng, min_rl, 3000, len(rows))[:, None]
        rl[rows] += power
        twice = rng.random(len(rows)) < 0.25  # Footprints overlap.
        rl[np.minimum(rows + 1, count - 1)[twice]] += power[twice] * rng.uniform(0.3, 1)
        luminance[rows] *= 1 + spots * rng.uniform(0, 1.2) * (rng.random() < 0.6)


def _read_out(rng: Generator, signal: Image, roughness: float, floor: float) -> Image:
    """Crosstalk, channel gains, flicker, noise, dead channels and whole numbers."""
    leak = rng.uniform(0, 0.1) * (rng.random() < 0.6)
    read = ndimage.convolve1d(signal, [leak, 1 - 2 * leak, leak], axis=1, mode="nearest")
    count, channels = read.shape
    read *= 1 + np.float32(roughness * rng.uniform(0, 0.09)) * white_noise(rng, (channels,))
    read *= 1 + np.float32(roughness * rng.uniform(0, 0.05)) * white_noise(rng, (count, 1))
    for channel in rng.integers(channels, size=rng.choice([0, 0, 0, 0, 1, 1, 2])):
        start = rng.integers(count) * (rng.random() < 0.3)
        read[start:, channel] *= rng.choice([0, 0, 0.1, 0.5])
    spread = np.hypot(np.float32(log_uniform(rng, 0.02, 0.18)) * read, np.float32(floor))
    return np.rint(read + np.float32(roughness) * spread * white_noise(rng, read.shape)).clip(0)
