"""Drives a simulated road, and gives the readings with the truth about them."""

from typing import Any

import numpy as np

from tsr_jax.geo.geodesy import WGS84
from tsr_jax.markings.country import Country
from tsr_jax.markings.datasets.labels import Truth
from tsr_jax.markings.recipe import Simulation
from tsr_jax.markings.scans.scan import HALF, Readings
from tsr_jax.markings.simulation import optics
from tsr_jax.markings.simulation.fields import drift, log_uniform, stretches
from tsr_jax.markings.simulation.footprint import Footprints, as_arrays, footprints
from tsr_jax.markings.simulation.layout import Layout, lay_out

# A long route circles, so that it stays in its country.
_RADIUS_M = 30_000


def simulate(
    rng: np.random.Generator, country: Country, config: Simulation, *, with_optics: bool = True
) -> tuple[Readings, Truth]:
    """Without optics R_L is just the paint, which is far quicker and all that a checker needs."""
    jitter = rng.choice([0, 0, 0.04, 0.12])
    steps = config.pitch_m * (
        1 + jitter * rng.uniform(-1, 1, round(1000 * config.km / config.pitch_m))
    )
    along_m = np.cumsum(steps).round(2)
    layout = lay_out(rng, country, along_m[-1], config.fault_share)
    wander_m = rng.uniform(0.02, 0.11) * drift(rng, along_m, log_uniform(rng, 35, 150))
    wander_m = 0.3 * np.tanh((wander_m + rng.normal(0, 0.07)) / 0.3)
    axis_m = wander_m + np.interp(along_m, *np.transpose(layout.shifts))
    marks = footprints(layout.marks, along_m, axis_m)
    paint = marks.image().clip(0, 1)
    if not with_optics:
        return Readings(along_m, paint.copy(), paint=paint), _truth(layout, marks, along_m, np.nan)

    eras = stretches(rng, along_m, 300)
    has_ghosts = rng.random(eras[-1] + 1) < 0.3
    aside_m = np.where(has_ghosts, rng.uniform(-0.4, 0.4, len(has_ghosts)), 9)[eras]
    old = footprints(lay_out(rng, country, along_m[-1], 0).marks, along_m, axis_m + aside_m)
    seen = optics.photograph(rng, along_m, marks, old)
    luminance = seen.luminance if config.light == "day" else None
    readings = Readings(along_m, seen.rl, luminance, _track(rng, along_m, country), paint)
    return readings, _truth(layout, marks, along_m, seen.paint_rl)


def _truth(layout: Layout, marks: Footprints, along_m: Any, paint_rl: Any) -> Truth:
    """The marks that show, as far as they show."""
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
    return Truth(
        np.maximum(every.start_m[shown], first_m - reach_m).clip(along_m[0]),
        np.minimum(every.end_m[shown], last_m + reach_m).clip(None, along_m[-1]),
        every.kind[shown],
        offset[shown] / pixels[shown],
        rl[shown] / pixels[shown],
        every.is_fault[shown]
        & (np.arange(len(shown)) > 0),  # The first follows nothing that shows.
    )


def _track(rng: np.random.Generator, along_m: Any, country: Country) -> Any:
    if not country.centre:
        return None
    bearing = rng.uniform(0, 2 * np.pi) + along_m / _RADIUS_M
    bearing += 0.5 * drift(rng, along_m, 1500) + 0.2 * drift(rng, along_m, 250)
    place = np.cumsum(np.diff(along_m, prepend=0) * np.exp(1j * bearing))
    north, east = (np.full(len(place), x) for x in country.centre)
    longitude, latitude, _ = WGS84.fwd(east, north, np.angle(place, deg=True), abs(place))
    return np.stack([latitude, longitude], -1)
