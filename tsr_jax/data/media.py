"""Lists the photos and videos in a folder, and names the files there that are not read."""

import collections
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from tsr_jax.data import files, video
from tsr_jax.errors import TsrError
from tsr_jax.storage import Location

# These hold no picture. Anything else may, such as a raw photo or a 360-degree video.
_SIDECARS = frozenset(
    """.txt .csv .tsv .xlsx .json .geojson .xml .xmp .yaml .yml .md .html .gpx .kml .nmea .srt .log
    .ini .db .aae""".split()
)
_log = logging.getLogger(__name__)


def media_at(given: Location, out: Location | None = None) -> Iterator[Path]:
    """The file itself, or the photos and videos under a folder, but for those in `out`."""
    path = Path(os.path.expanduser(given))
    if not os.path.isdir(path):
        return iter([path])
    skipped = None if out is None else Path(out).expanduser().resolve()
    skipped = skipped if skipped and path.resolve() in skipped.parents else None
    found: list[Path] = []
    unread: dict[str, list[Path]] = collections.defaultdict(list)
    for each in files.find_files(path, lambda x: x.suffix.lower() not in _SIDECARS):
        if skipped and each.parent.resolve().is_relative_to(skipped):
            continue
        is_read = files.is_image(each) or video.is_video(each)
        (found if is_read else unread[each.suffix.lower()]).append(each)
    for first, *others in unread.values():
        more = f", nor {len(others):,} more like it" if others else ""
        _log.warning("%s is not read%s: it is no kind of photo or video that we know.", first, more)
    if not found:
        raise TsrError(f"{path} holds no photos or videos; give JPEG, PNG, HEIC or MP4 files.")
    return iter(found)
