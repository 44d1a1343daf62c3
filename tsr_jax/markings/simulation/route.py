"""Drives a simulated road, and gives the readings with the truth about them."""

import numpy as np
from numpy.random import Generator

from tsr_jax.geo.geodesy import WGS84, LatLon
from tsr_jax.markings.country import Country
from tsr_jax.markings.datasets.labels import Truth
from tsr_jax.markings.recipe import Simulation
from tsr_jax.markings.scans.scan import HALF, Floats, Readings
from tsr_jax.markings.simulation import optics
from tsr_jax.markings.simulation.fields import log_uniform, smooth_noise, stretches
from tsr_jax.markings.simulation.footprint import Footprints, as_arrays, footprints
from tsr_jax.markings.simulation.layout import Layout

# A long route circles, so that it stays in its country.
_RADIUS_M = 30_000


def simulate(
    rng: Generator, country: Country, config: Simulation, *, with_optics: bool = True
) -> tuple[Readings, Truth]:
    """Without optics R_L is just the paint, which is far quicker and all that a checker needs."""
    jitter = rng.choice([0, 0, 0.04, 0.12])
    count = round(1000 * config.km / config.pitch_m)
    steps = config.pitch_m * (1 + jitter * rng.uniform(-1, 1, count))
    along_m = np.cumsum(steps).round(2)
    layout = Layout(rng, country, along_m[-1], config.fault_share)
    wander_m = rng.uniform(0.02, 0.11) * smooth_noise(rng, along_m, log_uniform(rng, 35, 150))
    wander_m = 0.3 * np.tanh((wander_m + rng.normal(0, 0.07)) / 0.3)
    axis_m = wander_m + np.interp(along_m, *np.transpose(layout.shifts))
    marks = footprints(layout.marks, along_m, axis_m)
    paint = marks.image().clip(0, 1)
    if not with_optics:
        return Readings(along_m, paint.copy(), paint=paint), _truth(layout, marks, along_m, np.nan)

    eras = stretches(rng, along_m, 300)
    has_ghosts = rng.random(eras[-1] + 1) < 0.3
    aside_m = np.where(has_ghosts, rng.uniform(-0.4, 0.4, len(has_ghosts)), 9)[eras]
    old = footprints(Layout(rng, country, along_m[-1], 0).marks, along_m, axis_m + aside_m)
    rl, luminance, paint_rl = optics.render(rng, along_m, marks, old)
    position = _track(rng, along_m, country)
    readings = Readings(along_m, rl, luminance if config.light == "day" else None, position, paint)
    return readings, _truth(layout, marks, along_m, paint_rl)


def _truth(
    layout: Layout, marks: Footprints, along_m: Floats, paint_rl: np.ndarray | float
) -> Truth:
    """The visible marks, cut to their visible parts."""
    every = as_arrays(layout.marks)
    is_paint, count = marks.coverage >= HALF, len(layout.marks)
    pixels, rl, offset = (
        np.bincount(marks.mark, (is_paint * x).sum(1), count)
        for x in (1, paint_rl, marks.centre_m[:, None])
    )
    shown = np.flatnonzero(pixels)
    shown = shown[np.argsort(every.start_m[shown], kind="stable")]
    visible = is_paint.any(1)
    mark, at_m = marks.mark[visible], along_m[marks.row[visible]]
    first_m, last_m = at_m[np.searchsorted(mark, shown)], at_m[np.searchsorted(mark, shown + 1) - 1]
    reach_m = np.diff(along_m).max()
    is_fault = every.is_fault[shown]
    is_fault[:1] = False  # Nothing that shows comes before the first.
    return Truth(
        np.maximum(every.start_m[shown], first_m - reach_m).clip(along_m[0]),
        np.minimum(every.end_m[shown], last_m + reach_m).clip(None, along_m[-1]),
        every.kind[shown],
        offset[shown] / pixels[shown],
        rl[shown] / pixels[shown],
        is_fault,
    )


def _track(rng: Generator, along_m: Floats, country: Country) -> LatLon | None:
    if not country.centre:
        return None
    bearing = rng.uniform(0, 2 * np.pi) + along_m / _RADIUS_M
    bearing += 0.5 * smooth_noise(rng, along_m, 1500) + 0.2 * smooth_noise(rng, along_m, 250)
    north_east = np.cumsum(np.diff(along_m, prepend=0) * np.exp(1j * bearing))
    north, east = (np.full(len(north_east), x) for x in country.centre)
    longitude, latitude, _ = WGS84.fwd(east, north, np.angle(north_east, deg=True), abs(north_east))
    return np.stack([latitude, longitude], -1)
