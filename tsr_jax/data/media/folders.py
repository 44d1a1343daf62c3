"""Lists the photos and videos in a folder."""

import functools
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.media import video
from tsr_jax.errors import TsrError
from tsr_jax.outputs import locks
from tsr_jax.storage import Location

_log = logging.getLogger(__name__)


def media_at(given: Location) -> Iterator[Path]:
    """The file itself, or the photos and videos under a folder, skipping our output folders."""
    path = Path(os.path.expanduser(given))
    if not os.path.isdir(path):
        return iter([path])

    @functools.cache
    def is_ours(folder: Path) -> bool:
        if is_output := folder != path and locks.is_output(folder):
            _log.info("%s is passed over, since it holds a command's results.", folder)
        return is_output

    walked = (x for x in files.walk(path) if not is_ours(x[0]))
    media = files.supported(walked, lambda x: files.is_image(x) or video.is_video(Path(x)))
    found = [home / name for home, name in media]
    if not found:
        raise TsrError(f"{path} holds no photos or videos; give JPEG, PNG, HEIC or MP4 files.")
    return iter(found)
