"""Matches a GPX track to the rows of a scan: by time if both have times, or else by distance."""

import datetime
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import dateutil.parser
import numpy as np
import pyarrow as pa

from tsr_jax.errors import TsrError
from tsr_jax.geo import tracks
from tsr_jax.geo.geodesy import LatLon
from tsr_jax.geo.gpx import read_gpx
from tsr_jax.markings.scans import positions, regular, units
from tsr_jax.markings.scans.scan import Floats

_LENGTH_TOLERANCE = 0.1
# Smaller times count from the start of the track, and larger ones are Unix times.
_MIN_UNIX_S = 1e9
_MAX_SPEED_M_S, _MARGIN_FIXES = 50.0, 5
_OFFSET = re.compile(r"[+-](0?\d|1[0-4])(:?[0-5]\d)?\b")
_NAMED_ZONE = re.compile(
    r"\b((?i:lo[ck]al|ortszeit)\w*|(?!GMT)[A-Z]{2,3}[TZ]|[A-Z][a-z]{3,}/\w+)\b"
)
_log = logging.getLogger(__name__)


def fixes(
    path: Path, distance_m: Floats, times: pa.ChunkedArray | None, time_units: Sequence[str] = ()
) -> LatLon:
    """A position every few metres of the scan, and NaN in its other rows.

    `times` is the text in its time column, and `time_units` the unit or zone in its header.
    """
    track, track_s = read_gpx(path)
    driven = np.maximum.accumulate(regular.progress(distance_m))
    rows = np.flatnonzero(np.diff(driven // (2 * positions.FIX_EVERY_M), prepend=np.nan) != 0)
    texts = [] if times is None else times.take(rows).to_pylist()
    is_fix, timed = tracks.is_fix(track), tracks.in_time_order(track_s)
    found = np.full((len(driven), 2), np.nan)
    if any(texts) and is_fix[timed].sum() > 1 and np.isfinite(track_s).mean() > 0.5:
        scan_s = _scan_seconds(path, texts, time_units, track_s[timed[[0, -1]]])
        kept = timed[is_fix[timed]]
        found[rows], spikes = _by_time(path, track[kept], track_s[kept], driven[rows], scan_s)
        repeats = (np.diff(track_s) == 0).sum()  # Several fixes may share a second.
    else:
        kept, repeats = np.flatnonzero(is_fix), 0
        found[rows], spikes = _by_distance(path, track[kept], driven[rows], driven[[0, -1]])
    if (count := len(track) - len(kept) - repeats + spikes) > 0:
        _log.warning("%s: left out %d fixes with a wrong place or time.", path, count)
    return found


def _by_time(
    path: Path, track: LatLon, track_s: Floats, driven: Floats, scan_s: Floats
) -> tuple[LatLon, int]:
    """Where the vehicle was at the scan's times, and how many fixes were spikes."""
    known = np.flatnonzero((scan_s >= track_s[0]) & (scan_s <= track_s[-1]))
    if len(known) < 2:
        raise TsrError(f"{path} has no fixes in the time of the scan; give another track.")
    order = known[np.argsort(scan_s[known], kind="stable")]
    first, last = np.searchsorted(track_s, scan_s[order[[0, -1]]])
    near = slice(max(0, first - _MARGIN_FIXES), last + _MARGIN_FIXES)
    track, track_s = track[near], track_s[near]
    steps_s, odometer_m = np.diff(track_s), np.interp(track_s, scan_s[order], driven[order])
    # Beyond the scan's ends the odometer says nothing, and the vehicle may gain 1 m/s a second.
    is_beyond = (track_s[:-1] < scan_s[order[0]]) | (track_s[1:] > scan_s[order[-1]])
    gained_m = is_beyond * steps_s * np.minimum(steps_s, _MAX_SPEED_M_S)
    is_steady = tracks.is_steady(track, steps_s, abs(np.diff(odometer_m)) + gained_m)
    found = tracks.interpolate(scan_s, track_s[is_steady], track[is_steady])

    # Measured where the scan moved, so that a fix that wanders at a stop adds nothing.
    placed = np.flatnonzero(np.isfinite(found[:, 0]))
    placed = np.union1d(placed[::5], placed[-1:])
    scan_m = np.ptp(driven[placed if len(placed) > 1 else known])
    remedy = "in that time; check that it is of this drive, and the scan's time zone"
    _check_lengths(path, scan_m, tracks.cumulative_m(found[placed])[-1], remedy)
    return found, (~is_steady).sum()


def _by_distance(path: Path, track: LatLon, driven: Floats, ends_m: Floats) -> tuple[LatLon, int]:
    """A long step may be a spike or a straight road, and the scan's length tells which."""
    steady = track[tracks.is_steady(track, np.ones(len(track) - 1), 0)]
    kept = min(track, steady, key=lambda x: abs(tracks.cumulative_m(x)[-1] - np.ptp(ends_m)))
    kept_m = tracks.cumulative_m(kept)
    remedy = "in all; give the scan a time column, or cut the track to the drive"
    _check_lengths(path, np.ptp(ends_m), kept_m[-1], remedy)
    _log.info("%s is matched to the scan by distance, for want of times.", path)
    reached_m = np.interp(driven, ends_m, kept_m[[0, -1]])
    return tracks.interpolate(reached_m, kept_m, kept), len(track) - len(kept)


def _scan_seconds(
    path: Path, texts: Sequence[str], stated: Sequence[str], span_s: Floats
) -> Floats:
    """Unix times. A date such as 03/04 is read in the way that falls within the track's span."""
    try:
        numbers = np.array([x.replace(",", ".").strip() or "nan" for x in texts], float)
    except ValueError:
        offset = _OFFSET.search(" ".join(stated))
        zone = dateutil.parser.parse(f"0:00{offset[0]}").tzinfo if offset else datetime.UTC
        start = datetime.datetime.fromtimestamp(span_s[0], zone)
        day = start.replace(hour=0, minute=0, second=0, microsecond=0)
        named = [x for x in stated if _NAMED_ZONE.search(x) and not _OFFSET.search(x)]
        options = (_parse_times(path, texts, day, named, day_first) for day_first in (False, True))
    else:
        stated = [x for x in stated if not re.search("utc|gmt|unix|epoch|posix", x, re.I)]
        origin, how = f"The time column of the scan of {path}", "write s, ms, min or h there"
        numbers *= units.factor_of(origin, stated, units.seconds, None, how)
        if np.nanmin(numbers) < _MIN_UNIX_S:
            numbers += span_s[0]
        options = (numbers / unit for unit in ((1,) if stated else (1, 1000)))
    for seconds in options:
        if ((seconds >= span_s[0]) & (seconds <= span_s[-1])).mean() >= 0.5:
            return seconds
    span = [f"{datetime.datetime.fromtimestamp(x, datetime.UTC):%F %T}" for x in span_s]
    raise TsrError(
        f"{path} runs from {span[0]} to {span[1]} UTC, and the scan from {texts[0]} to "
        f"{texts[-1]}; give the right track, or add the zone to the scan's times."
    )


def _parse_times(
    path: Path, texts: Sequence[str], day: datetime.datetime, zones: Sequence[str], day_first: bool
) -> Floats:
    """If the heading names `zones`, such as `local`, each time must have its offset."""

    def read(text: str) -> float:
        try:
            plain = re.sub(r"(UTC|GMT) ?(?=[+-])", "", text)  # dateutil would turn the sign round.
            time = dateutil.parser.parse(plain, default=day, dayfirst=day_first, tzinfos=_zone)
            if zones and not time.tzinfo:
                raise TsrError(
                    f"The scan of {path} has its times in {zones[0]!r}; "
                    "write the offset in their heading, as in `time (UTC+2)`."
                )
            return time.replace(tzinfo=time.tzinfo or day.tzinfo).timestamp()
        except (ValueError, OverflowError) as error:
            raise TsrError(
                f"The scan of {path} has {text[:40]!r} in its time column; "
                "write times such as 2026-05-04T10:30:00+02:00."
            ) from error

    return np.array([read(text) if text.strip() else np.nan for text in texts])


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError(f"{name} may be any of several zones")
    return offset_s


def _check_lengths(path: Path, scan_m: float, track_m: float, remedy: str) -> None:
    if abs(scan_m - track_m) > _LENGTH_TOLERANCE * scan_m + 30:
        raise TsrError(f"The scan covers {scan_m:,.0f} m and {path} {track_m:,.0f} m {remedy}.")
