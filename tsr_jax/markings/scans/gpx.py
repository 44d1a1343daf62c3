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

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import positions, regular

_LENGTH_TOLERANCE = 0.1
_FIRST_EPOCH_S = 1e9
_log = logging.getLogger(__name__)


def fixes(path: Path, distance_m: Any, times: Any) -> Any:
    """Gives `rows 2`, with NaN in most rows. `times` is an Arrow array of text, or `None`."""
    points = _points(path)
    track = np.array([(x.latitude, x.longitude) for x in points])
    track_m = np.append(0, np.cumsum(positions.lengths_m(track[:-1], track[1:])))
    driven = np.maximum.accumulate(regular.progress(distance_m))
    rows = np.flatnonzero(np.diff(driven // (2 * positions.FIX_EVERY_M), prepend=np.nan) != 0)
    texts = [] if times is None else times.take(rows).to_pylist()
    if any(texts) and all(x.time for x in points):
        track_s = np.array([_seconds(x.time) for x in points])
        order = np.argsort(track_s, kind="stable")
        scan_s = _scan_seconds(path, texts, track_s[order])
        reached_m = np.interp(scan_s, track_s[order], track_m[order], np.nan, np.nan)
        _check_lengths(path, driven[rows], reached_m, "in that time; check the scan's time zone")
    else:
        remedy = "in all; give the scan a time column, or cut the track to the drive"
        _check_lengths(path, driven[[0, -1]], track_m[[0, -1]], remedy)
        reached_m = np.interp(driven[rows], driven[[0, -1]], track_m[[0, -1]])
        _log.info("%s is matched to the scan by distance, for want of times.", path)
    found = np.full((len(driven), 2), np.nan)
    found[rows] = np.stack([np.interp(reached_m, track_m, x) for x in track.T], -1)
    return found


def _points(path: Path) -> list[Any]:
    storage.check_size(path, 256, "a track")
    try:
        document = gpxpy.parse(path.read_bytes())
    except (gpxpy.gpx.GPXException, ValueError, RecursionError) as error:
        raise TsrError(f"{path} is not a GPX file in UTF-8 ({error}); export it again.") from error
    points = [point for point, *_ in document.walk()]
    if len(points) < 2:
        raise TsrError(f"{path} holds no track; export the track, not a route or waypoints.")
    return points


def _scan_seconds(path: Path, texts: Sequence[str], track_s: Any) -> Any:
    """Of the ways to read a date such as 03/04, takes the one that falls within the track."""
    try:
        numbers = np.array([x.replace(",", ".").strip() or "nan" for x in texts], float)
    except ValueError:
        day = datetime.datetime.fromtimestamp(track_s[0] // 86_400 * 86_400, datetime.UTC)
        readings = (_dates(path, texts, day, day_first) for day_first in (False, True))
    else:
        if np.nanmin(numbers) < _FIRST_EPOCH_S:
            numbers += track_s[0]
        readings = (numbers / unit for unit in (1, 1000))
    for seconds in readings:
        if ((seconds >= track_s[0]) & (seconds <= track_s[-1])).mean() >= 0.5:
            return seconds
    span = [f"{datetime.datetime.fromtimestamp(x, datetime.UTC):%F %T}" for x in track_s[[0, -1]]]
    raise TsrError(
        f"{path} runs from {span[0]} to {span[1]} UTC, and the scan from {texts[0]} to "
        f"{texts[-1]}; give the right track, or add the zone to the scan's times."
    )


def _dates(path: Path, texts: Sequence[str], day: datetime.datetime, day_first: bool) -> Any:
    def read(text: str) -> float:
        try:
            plain = re.sub(r"(UTC|GMT) ?(?=[+-])", "", text)  # dateutil would turn the sign round.
            return _seconds(
                dateutil.parser.parse(plain, default=day, dayfirst=day_first, tzinfos=_zone)
            )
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


def _check_lengths(path: Path, driven_m: Any, track_m: Any, remedy: str) -> None:
    known = np.isfinite(track_m)
    ours, theirs = np.ptp(driven_m[known]), np.ptp(track_m[known])
    if abs(ours - theirs) > _LENGTH_TOLERANCE * ours + 30:
        raise TsrError(f"The scan covers {ours:,.0f} m and {path} {theirs:,.0f} m {remedy}.")
