"""Where each row was measured, from GPS fixes that may be stale, missing or wrong."""

import logging
from typing import Any

import numpy as np
import pyproj
import tzfpy

from tsr_jax.data import spill
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import regular

EARTH = pyproj.Geod(ellps="WGS84")
FIX_EVERY_M = 2.0
# A fix may be this wrong, and a position is given this far from the nearest one.
_ERROR_M, _LONGEST_GUESS_M = 40.0, 250.0
_CHORD_M = 60.0
UNIT_REMEDY = "put the right unit in its heading, or give a distance_unit in a --columns file"
_log = logging.getLogger(__name__)


def lengths_m(start: Any, end: Any) -> Any:
    return EARTH.inv(start[..., 1], start[..., 0], end[..., 1], end[..., 0])[2]


def km_from(origin: Any, points: Any) -> Any:
    """East and north, for a map. Both arguments have the longitude first, as in GeoJSON."""
    east, north = (np.full(len(points), x) for x in origin)
    bearing, _, length_m = EARTH.inv(east, north, points[:, 0], points[:, 1])
    turned = length_m / 1000 * np.exp(1j * np.radians(90 - bearing))
    return np.stack([turned.real, turned.imag], -1)


def is_fix(fixes: Any) -> Any:
    """A receiver without one writes zeros, or numbers that are no degrees."""
    return (abs(fixes) <= (90, 180)).all(1) & fixes.all(1)


def from_fixes(name: str, distance_m: Any, fixes: Any) -> Any:
    """Gives `rows 2`, or `None` if no fix is of use. Longitudes run on past 180 degrees."""
    driven = np.maximum.accumulate(regular.progress(distance_m))
    rows = np.flatnonzero(is_fix(fixes))
    rows = rows[(np.diff(fixes[rows], axis=0, prepend=np.nan) != 0).any(1)]  # A fix may be held.
    rows = np.union1d(rows[np.diff(driven[rows] // FIX_EVERY_M, prepend=np.nan) != 0], rows[-1:])
    if len(rows) > 1:
        _check_scale(name, distance_m, driven[rows], fixes[rows])
        believed = reachable(driven[rows], fixes[rows])
        if not believed.all():
            _log.warning("%s: left out %d GPS fixes that jump.", name, (~believed).sum())
        rows = rows[believed]
    if len(rows) < 2:
        _log.warning("%s has no GPS track in decimal degrees, and so no coordinates.", name)
        return None
    at, track = driven[rows], np.unwrap(fixes[rows], period=360, axis=0)
    position = np.stack([np.interp(driven, at, x) for x in track.T], -1)
    after = np.searchsorted(at, driven).clip(1, len(at) - 1)
    is_far = np.minimum(at[after] - driven, driven - at[after - 1]) > _LONGEST_GUESS_M
    position[is_far | (driven < at[0] - _ERROR_M) | (driven > at[-1] + _ERROR_M)] = np.nan
    return spill.copy(position)


def foreign_zone(position: Any, zones: tuple[str, ...]) -> str | None:
    """The time zone of a track, if much of it lies outside these. Borders are not exact."""
    known = position[np.isfinite(position[:, 0])]
    found = [tzfpy.get_tz((x + 180) % 360 - 180, y) for y, x in known[:: len(known) // 200 + 1]]
    foreign = [zone for zone in found if zone not in zones]
    return max(foreign, key=foreign.count) if len(foreign) > len(found) / 5 else None


def _check_scale(name: str, distance_m: Any, driven: Any, fixes: Any) -> None:
    ahead = np.searchsorted(driven, driven + _CHORD_M)
    starts = np.flatnonzero(ahead < len(driven))
    if not len(starts):
        return
    chords = lengths_m(fixes[starts], fixes[ahead[starts]])
    scale = float(np.median(chords / (driven[ahead[starts]] - driven[starts])))
    if not 0.5 < scale < 2 and 0.09 < scale * regular.pitch(distance_m) < 1.2:
        raise TsrError(
            f"{name}: a metre of the distance column is {scale:.2f} m by GPS; {UNIT_REMEDY}."
        )
    if not 0.8 < scale < 1.25:
        _log.warning("%s: a metre of the distance column is %.3g m by GPS.", name, scale)


def reachable(driven: Any, fixes: Any, error_m: float = _ERROR_M) -> Any:
    """Cuts the track where it jumps, and keeps the pieces that the longest can be reached from."""

    def is_near(a: Any, b: Any) -> Any:
        return lengths_m(fixes[a], fixes[b]) <= error_m + 1.5 * abs(driven[a] - driven[b])

    each = np.arange(len(driven))
    runs = np.split(each, 1 + np.flatnonzero(~is_near(each[:-1], each[1:])))
    longest = int(np.argmax([len(run) for run in runs]))
    believed = np.isin(each, runs[longest])
    for order, near, far in ((runs[longest + 1 :], 0, -1), (runs[:longest][::-1], -1, 0)):
        last = runs[longest][far]
        for run in order:
            if is_near(last, run[near]):
                believed[run], last = True, run[far]
    return believed
