"""Reads the track in a GPX file."""

import datetime
import re
from pathlib import Path

import gpxpy
import numpy as np

from tsr_jax import storage
from tsr_jax.data.tabular.text_files import decode
from tsr_jax.errors import TsrError
from tsr_jax.geo.geodesy import LatLon
from tsr_jax.geo.tracks import PerFix, is_fix


def read_gpx(path: Path) -> tuple[LatLon, PerFix]:
    """The points, and their Unix times in seconds or NaN. A time without a zone is in UTC."""
    storage.check_size(path, 256, "a track")
    text = decode(path.read_bytes()).text.replace("\0", "")
    try:
        # The text is decoded already, so the encoding in its declaration no longer holds.
        document = gpxpy.parse(re.sub(r"^\s*<\?xml[^>]*>", "", text))
    except (gpxpy.gpx.GPXException, ValueError, RecursionError) as error:
        raise TsrError(f"{path} is not a GPX file ({error}); export it again.") from error
    points = [point for point, *_ in document.walk()]
    track = np.array([(x.latitude, x.longitude) for x in points], float).reshape(-1, 2)
    if is_fix(track).sum() < 2:
        raise TsrError(f"{path} holds no track; export the track, not a route or waypoints.")
    times = (x.time and x.time.replace(tzinfo=x.time.tzinfo or datetime.UTC) for x in points)
    return track, np.array([x.timestamp() if x else np.nan for x in times])
