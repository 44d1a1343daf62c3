"""Measures and interpolates a GPS track, and finds the outliers among its fixes."""

import numpy as np
import tzfpy
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from tsr_jax.geo.geodesy import LatLon, geodesic_m, wrap_longitude

PerFix = Float[np.ndarray, "fixes"]
FixMask = Bool[np.ndarray, "fixes"]
_YEAR_S, _MAX_CLOCK_SLIP_S = 365 * 86_400, 10
# How far a fix may lie from the one before, beyond what the vehicle's speed explains.
_JITTER_M, _SPEED_WINDOW = 10.0, 21


def is_fix(track: LatLon) -> FixMask:
    """A receiver with no fix writes zeros, or numbers outside the range of degrees."""
    return (abs(track) <= (90, 180)).all(1) & track.all(1)


def cumulative_m(track: LatLon) -> PerFix:
    return np.append(0, np.cumsum(geodesic_m(track[:-1], track[1:])))


def interpolate(wanted: np.ndarray, at: PerFix, track: LatLon) -> LatLon:
    """Like `np.interp`, but NaN beyond the ends, and the short way across the antimeridian."""
    unwrapped = np.unwrap(track, period=360, axis=0)
    points = np.stack([np.interp(wanted, at, x, np.nan, np.nan) for x in unwrapped.T], -1)
    return np.where(abs(points) > 180, wrap_longitude(points), points)


def in_time_order(times_s: PerFix) -> Int[np.ndarray, "kept"]:
    """The index of one fix for each time, leaving out times that are far from their neighbours'."""
    timed = np.flatnonzero(np.isfinite(times_s))
    if len(timed) > 4:
        median_s = np.sort(times_s[timed])[len(timed) // 2]
        timed = timed[abs(times_s[timed] - median_s) < _YEAR_S]
        local_s = ndimage.median_filter(times_s[timed], 3, mode="nearest")
        timed = timed[abs(times_s[timed] - local_s) < _MAX_CLOCK_SLIP_S]
    return timed[np.unique(times_s[timed], return_index=True)[1]]


def is_steady(track: LatLon, steps_s: np.ndarray, steps_m: np.ndarray | float) -> FixMask:
    """False for a spike: a jump that neither the odometer's steps nor the local speed explain."""
    speeds = geodesic_m(track[:-1], track[1:]) / steps_s
    local = ndimage.median_filter(speeds, min(_SPEED_WINDOW, (len(speeds) - 1) | 1), mode="reflect")
    driven_m = np.cumsum(np.maximum(steps_s * local, steps_m))
    return is_reachable(track, np.append(0, driven_m), _JITTER_M)


def is_reachable(track: LatLon, driven_m: PerFix, error_m: float) -> FixMask:
    """Splits the track where it jumps, and keeps the runs within reach of the longest one."""

    def is_near(a: np.ndarray | np.integer, b: np.ndarray | np.integer) -> np.ndarray:
        return geodesic_m(track[a], track[b]) <= error_m + 1.5 * abs(driven_m[a] - driven_m[b])

    indices = np.arange(len(driven_m))
    runs = np.split(indices, 1 + np.flatnonzero(~is_near(indices[:-1], indices[1:])))
    longest = int(np.argmax([len(run) for run in runs]))
    is_kept = np.isin(indices, runs[longest])
    for order, near, far in ((runs[longest + 1 :], 0, -1), (runs[:longest][::-1], -1, 0)):
        last = runs[longest][far]
        for run in order:
            if is_near(last, run[near]):
                is_kept[run], last = True, run[far]
    return is_kept


def foreign_time_zone(track: LatLon, zones: tuple[str, ...]) -> str | None:
    """The commonest other zone, if over a fifth of the track is in others. Borders are inexact."""
    known = track[np.isfinite(track[:, 0])]
    latitudes, longitudes = known[:: len(known) // 200 + 1].T
    found = list(map(tzfpy.get_tz, wrap_longitude(longitudes), latitudes))
    foreign = [zone for zone in found if zone not in zones]
    return max(foreign, key=foreign.count) if len(foreign) > len(found) / 5 else None
