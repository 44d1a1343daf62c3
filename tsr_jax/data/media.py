"""Lists the photos and videos in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from tsr_jax.data import files, video
from tsr_jax.errors import TsrError
from tsr_jax.storage import Location


def media_at(given: Location, out: Location | None = None) -> Iterator[Path]:
    """The file itself, or the photos and videos under a folder, but for those in `out`."""
    path = Path(os.path.expanduser(given))
    if not os.path.isdir(path):
        return iter([path])
    skipped = None if out is None else Path(out).expanduser().resolve()
    skipped = skipped if skipped and path.resolve() in skipped.parents else None
    walked = (
        x for x in files.walk(path) if not (skipped and x[0].resolve().is_relative_to(skipped))
    )
    found = [home / name for home, name in files.readable(walked, _is_media)]
    if not found:
        raise TsrError(f"{path} holds no photos or videos; give JPEG, PNG, HEIC or MP4 files.")
    return iter(found)


def _is_media(name: str) -> bool:
    return files.is_image(name) or video.is_video(Path(name))
