"""Reads a folder that has a subfolder for each class."""

import logging
import re
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.listing import Example, Listing
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)
# GTSRB's CLASS_TRACK_FRAME and TRACK_FRAME, and BTSC's POLE_VIEW.
_FRAME_NAME = re.compile(r"((?:\d{5}_)?\d{5})_\d{5}")


def track_from_name(label: str, image: Path) -> str:
    """The track of a file named in the benchmarks' way. Their numbers restart in each class."""
    frame = _FRAME_NAME.fullmatch(image.stem)
    return f"{label}/{frame[1]}" if frame else ""


def read(folder: Path) -> Listing:
    """A subfolder inside a class is a track."""
    examples = []
    for class_folder in files.subfolders(folder):
        label = class_folder.name
        for image in files.find_images(class_folder):
            nested = str(image.parent) if image.parent != class_folder else ""
            examples.append(Example(str(image), label, track_from_name(label, image) or nested))
    loose = sum(map(files.is_image, files.entries(folder)))
    if loose and not examples:
        raise TsrError(
            f"{folder}: the images have no labels; move them into a subfolder for each class, "
            "or add labels.csv with the columns path and label."
        )
    if loose:
        _log.warning("%s: %d images are in no class folder, and are left out.", folder, loose)
    return Listing(examples)
