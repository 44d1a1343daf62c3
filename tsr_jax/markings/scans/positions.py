"""Where each row was measured, from GPS fixes that may be stale, missing or wrong."""

import logging

import numpy as np

from tsr_jax.errors import TsrError
from tsr_jax.geo import tracks
from tsr_jax.geo.geodesy import LatLon, geodesic_m
from tsr_jax.markings.scans import regular
from tsr_jax.markings.scans.scan import Floats

FIX_EVERY_M = 2.0
# A fix may be this far off, and a position is interpolated up to this far from a fix.
_ERROR_M, _MAX_FROM_FIX_M = 40.0, 250.0
_CHORD_M = 60.0
UNIT_REMEDY = "put the right unit in its heading, or give a distance_unit in a --columns file"
_log = logging.getLogger(__name__)


def from_fixes(name: str, distance_m: Floats, fixes: LatLon) -> LatLon | None:
    """Each row's position, or `None` if no fix is usable. Longitudes are unwrapped."""
    driven = np.maximum.accumulate(regular.progress(distance_m))
    rows = np.flatnonzero(tracks.is_fix(fixes))
    rows = rows[(np.diff(fixes[rows], axis=0, prepend=np.nan) != 0).any(1)]  # Drops stale fixes.
    rows = np.union1d(rows[np.diff(driven[rows] // FIX_EVERY_M, prepend=np.nan) != 0], rows[-1:])
    if len(rows) > 1:
        _check_scale(name, distance_m, driven[rows], fixes[rows])
        is_kept = tracks.is_reachable(fixes[rows], driven[rows], _ERROR_M)
        if not is_kept.all():
            _log.warning("%s: left out %d GPS fixes that jump.", name, (~is_kept).sum())
        rows = rows[is_kept]
    if len(rows) < 2:
        _log.warning("%s has no GPS track in decimal degrees, and so no coordinates.", name)
        return None
    at, track = driven[rows], np.unwrap(fixes[rows], period=360, axis=0)
    position = np.stack([np.interp(driven, at, x) for x in track.T], -1)
    after = np.searchsorted(at, driven).clip(1, len(at) - 1)
    is_far = np.minimum(at[after] - driven, driven - at[after - 1]) > _MAX_FROM_FIX_M
    position[is_far | (driven < at[0] - _ERROR_M) | (driven > at[-1] + _ERROR_M)] = np.nan
    return position


def _check_scale(name: str, distance_m: Floats, driven: Floats, fixes: LatLon) -> None:
    ahead = np.searchsorted(driven, driven + _CHORD_M)
    starts = np.flatnonzero(ahead < len(driven))
    if not len(starts):
        return
    chords = geodesic_m(fixes[starts], fixes[ahead[starts]])
    scale = float(np.median(chords / (driven[ahead[starts]] - driven[starts])))
    if not 0.5 < scale < 2 and 0.09 < scale * regular.pitch(distance_m) < 1.2:
        raise TsrError(
            f"{name}: a metre of the distance column is {scale:.2f} m by GPS; {UNIT_REMEDY}."
        )
    if not 0.8 < scale < 1.25:
        _log.warning("%s: a metre of the distance column is %.3g m by GPS.", name, scale)
