"""Reads the workbench's decisions on crops. An edit lists each one's name, digest and label."""

import hashlib
import os
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.edits import edit_log

CROPS = "crops"


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def rejected(place: Path) -> set[str]:
    """The real paths of the rejected crops. `place` is their folder, or a table in it."""
    folder, finder = place if place.is_dir() else place.parent, files.PathFinder()
    log = edit_log.existing_log(folder)
    rows = (row for entry in (log.done() if log else ()) for row in entry.fields.get(CROPS, ()))
    return {
        os.path.realpath(path)
        for name, stored, label in {row[0]: row for row in rows}.values()
        if not label and (path := finder.find(folder, name)) and digest(path) == stored
    }
