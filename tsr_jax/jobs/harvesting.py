"""Harvests crops from footage with a stored detector."""

import os
from collections.abc import Iterable
from pathlib import Path

from tsr_jax.detection.output import harvest as crops
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD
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
) -> crops.Harvest:
    """Writes crops of every sign in videos and photos to `out`, by track. The same call resumes."""
    given = [videos] if isinstance(videos, str | os.PathLike) else videos
    detector, folder = load_detector(model, classifier=classifier), Path(out).expanduser()
    return crops.harvest(detector, given, folder, threshold=threshold, per_track=per_track)
