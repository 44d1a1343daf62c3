"""Takes a scan's fixes from a GPX track: by time if both have one, and otherwise by distance."""

import datetime
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dateutil.parser
import gpxpy
import numpy as np
from scipy import ndimage

from tsr_jax import storage
from tsr_jax.data.tabular.text_files import decode
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import positions, regular, units

_LENGTH_TOLERANCE = 0.1
_FIRST_EPOCH_S, _YEAR_S, _LONGEST_SLIP_S = 1e9, 365 * 86_400, 10
# How far a fix may lie from the one before, beyond what the vehicle's speed explains.
_JITTER_M, _TOP_SPEED = 10.0, 50.0
_SPEED_WINDOW, _MARGIN_FIXES = 21, 5
_OFFSET = re.compile(r"[+-](0?\d|1[0-4])(:?[0-5]\d)?\b")
_NAMED_ZONE = re.compile(
    r"\b((?i:lo[ck]al|ortszeit)\w*|(?!GMT)[A-Z]{2,3}[TZ]|[A-Z][a-z]{3,}/\w+)\b"
)
_log = logging.getLogger(__name__)


def fixes(path: Path, distance_m: Any, times: Any, time_units: Sequence[str] = ()) -> Any:
    """Gives `rows 2`, with NaN in most rows.

    Args:
        path: The GPX file.
        distance_m: The scan's.
        times: The scan's, as an Arrow array of text, or `None`.
        time_units: What the scan's header says of their unit or zone.
    """
    track, track_s = _points(path)
    driven = np.maximum.accumulate(regular.progress(distance_m))
    rows = np.flatnonzero(np.diff(driven // (2 * positions.FIX_EVERY_M), prepend=np.nan) != 0)
    texts = [] if times is None else times.take(rows).to_pylist()
    is_fix, timed = positions.is_fix(track), _in_order_of_time(track_s)
    found = np.full((len(driven), 2), np.nan)
    if any(texts) and is_fix[timed].sum() > 1 and np.isfinite(track_s).mean() > 0.5:
        scan_s = _scan_seconds(path, texts, time_units, track_s[timed[[0, -1]]])
        kept = timed[is_fix[timed]]
        found[rows], spikes = _by_time(path, track[kept], track_s[kept], driven[rows], scan_s)
        repeats = (np.diff(track_s) == 0).sum()  # Several fixes in one second are no fault.
    else:
        kept, repeats = np.flatnonzero(is_fix), 0
        found[rows], spikes = _by_distance(path, track[kept], driven[rows], driven[[0, -1]])
    if (count := len(track) - len(kept) - repeats + spikes) > 0:
        _log.warning("%s: left out %d fixes with a wrong place or time.", path, count)
    return found


def _by_time(path: Path, track: Any, track_s: Any, driven: Any, scan_s: Any) -> tuple[Any, int]:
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
    gained_m = is_beyond * steps_s * np.minimum(steps_s, _TOP_SPEED)
    is_steady = _is_steady(track, steps_s, abs(np.diff(odometer_m)) + gained_m)
    found = _between(scan_s, track_s[is_steady], track[is_steady])

    # Measured where the scan moved, so that a fix that wanders at a stop adds nothing.
    placed = np.flatnonzero(np.isfinite(found[:, 0]))
    placed = np.union1d(placed[::5], placed[-1:])
    ours_m = np.ptp(driven[placed if len(placed) > 1 else known])
    remedy = "in that time; check that it is of this drive, and the scan's time zone"
    _check_lengths(path, ours_m, _along_m(found[placed])[-1], remedy)
    return found, (~is_steady).sum()


def _by_distance(path: Path, track: Any, driven: Any, ends_m: Any) -> tuple[Any, int]:
    """A long step may be a spike or a straight road, and the scan's length tells which."""
    steady = track[_is_steady(track, np.ones(len(track) - 1), 0)]
    kept = min(track, steady, key=lambda x: abs(_along_m(x)[-1] - np.ptp(ends_m)))
    kept_m = _along_m(kept)
    remedy = "in all; give the scan a time column, or cut the track to the drive"
    _check_lengths(path, np.ptp(ends_m), kept_m[-1], remedy)
    _log.info("%s is matched to the scan by distance, for want of times.", path)
    reached_m = np.interp(driven, ends_m, kept_m[[0, -1]])
    return _between(reached_m, kept_m, kept), len(track) - len(kept)


def _points(path: Path) -> tuple[Any, Any]:
    """`points 2`, and their times in seconds or NaN."""
    storage.check_size(path, 256, "a track")
    text = decode(path.read_bytes()).text.replace("\0", "")
    try:
        # The declaration names the encoding that the bytes had.
        document = gpxpy.parse(re.sub(r"^\s*<\?xml[^>]*>", "", text))
    except (gpxpy.gpx.GPXException, ValueError, RecursionError) as error:
        raise TsrError(f"{path} is not a GPX file ({error}); export it again.") from error
    points = [point for point, *_ in document.walk()]
    track = np.array([(x.latitude, x.longitude) for x in points], float).reshape(-1, 2)
    if positions.is_fix(track).sum() < 2:
        raise TsrError(f"{path} holds no track; export the track, not a route or waypoints.")
    return track, np.array([_seconds(x.time) if x.time else np.nan for x in points])


def _in_order_of_time(track_s: Any) -> Any:
    """One point for each time, and none whose time lies far outside its neighbours'."""
    timed = np.flatnonzero(np.isfinite(track_s))
    if len(timed) > 4:
        middle_s = np.sort(track_s[timed])[len(timed) // 2]
        timed = timed[abs(track_s[timed] - middle_s) < _YEAR_S]
        among_s = ndimage.median_filter(track_s[timed], 3, mode="nearest")
        timed = timed[abs(track_s[timed] - among_s) < _LONGEST_SLIP_S]
    return timed[np.unique(track_s[timed], return_index=True)[1]]


def _is_steady(track: Any, steps_s: Any, driven_m: Any) -> Any:
    """False for a fix that lies further than was driven, or than the speed around it reaches."""
    speeds = positions.lengths_m(track[:-1], track[1:]) / steps_s
    usual = ndimage.median_filter(speeds, min(_SPEED_WINDOW, (len(speeds) - 1) | 1), mode="reflect")
    reach_m = np.cumsum(np.maximum(steps_s * usual, driven_m))
    return positions.reachable(np.append(0, reach_m), track, _JITTER_M)


def _along_m(track: Any) -> Any:
    return np.append(0, np.cumsum(positions.lengths_m(track[:-1], track[1:])))


def _between(wanted: Any, at: Any, track: Any) -> Any:
    """NaN beyond the ends. Longitudes are interpolated the short way round."""
    whole = np.unwrap(track, period=360, axis=0)
    found = np.stack([np.interp(wanted, at, x, np.nan, np.nan) for x in whole.T], -1)
    return np.where(abs(found) > 180, (found + 180) % 360 - 180, found)


def _scan_seconds(path: Path, texts: Sequence[str], stated: Sequence[str], span_s: Any) -> Any:
    """Of the ways to read a date such as 03/04, takes the one that falls within the track."""
    try:
        numbers = np.array([x.replace(",", ".").strip() or "nan" for x in texts], float)
    except ValueError:
        start = datetime.datetime.fromtimestamp(span_s[0], _stated_zone(stated))
        day = start.replace(hour=0, minute=0, second=0, microsecond=0)
        named = [x for x in stated if _NAMED_ZONE.search(x) and not _OFFSET.search(x)]
        readings = (_dates(path, texts, day, named, day_first) for day_first in (False, True))
    else:
        stated = [x for x in stated if not re.search("utc|gmt|unix|epoch|posix", x, re.I)]
        origin, how = f"The time column of the scan of {path}", "write s, ms, min or h there"
        numbers *= units.agreed(origin, stated, units.seconds, None, how)
        if np.nanmin(numbers) < _FIRST_EPOCH_S:
            numbers += span_s[0]
        readings = (numbers / unit for unit in ((1,) if stated else (1, 1000)))
    for seconds in readings:
        if ((seconds >= span_s[0]) & (seconds <= span_s[-1])).mean() >= 0.5:
            return seconds
    span = [f"{datetime.datetime.fromtimestamp(x, datetime.UTC):%F %T}" for x in span_s]
    raise TsrError(
        f"{path} runs from {span[0]} to {span[1]} UTC, and the scan from {texts[0]} to "
        f"{texts[-1]}; give the right track, or add the zone to the scan's times."
    )


def _stated_zone(stated: Sequence[str]) -> datetime.tzinfo | None:
    offset = _OFFSET.search(" ".join(stated))
    return dateutil.parser.parse(f"0:00{offset[0]}").tzinfo if offset else datetime.UTC


def _dates(
    path: Path, texts: Sequence[str], day: datetime.datetime, zones: Sequence[str], day_first: bool
) -> Any:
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


def _seconds(time: Any) -> float:
    return float((time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp())


def _check_lengths(path: Path, ours: float, theirs: float, remedy: str) -> None:
    if abs(ours - theirs) > _LENGTH_TOLERANCE * ours + 30:
        raise TsrError(f"The scan covers {ours:,.0f} m and {path} {theirs:,.0f} m {remedy}.")
