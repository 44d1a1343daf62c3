"""Harvests crops from footage with a stored detector."""

import os
from collections.abc import Iterable
from pathlib import Path

from tsr_jax.data.media.folders import media_at
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.detection.detector import check_threshold
from tsr_jax.detection.inference.frames import Input
from tsr_jax.detection.output.harvest import CropFolder, Harvest
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import load_detector
from tsr_jax.storage import Location


def harvest(
    videos: Location | Iterable[Location],
    out: Location,
    *,
    model: Location = "detector",
    classifier: Location | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    per_track: int = 30,
) -> Harvest:
    """Writes crops of every sign in videos and photos to `out`, by track. The same call resumes."""
    given = [videos] if isinstance(videos, str | os.PathLike) else videos
    detector, out = load_detector(model, classifier=classifier), Path(out).expanduser()
    paths = list(dict.fromkeys(x for place in given for x in media_at(place)))
    if not paths:
        raise TsrError("Nothing was given to harvest; give videos, photos, or a folder of them.")
    if per_track < 1:
        raise TsrError(f"per_track must be at least 1, not {per_track}.")
    check_threshold(threshold)
    with detector.claim(out, "harvest", paths, threshold=threshold, per_track=per_track) as output:
        folder = CropFolder(output, per_track)
        pending = (Input(str(x), x) for x in paths if not folder.is_finished(str(x)))
        results = detector.run(pending, threshold, folder)
        unreadable = [x for x in results if isinstance(x, Unreadable)]
        folder.publish_tables()
        return folder.summary(unreadable)
