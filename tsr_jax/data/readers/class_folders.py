"""Reads a folder that has a subfolder for each class."""

import logging
import os
import re
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.class_names import class_key
from tsr_jax.data.listing import Example, Listing
from tsr_jax.data.splitting.split_names import plain_split
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)
# GTSRB's CLASS_TRACK_FRAME and TRACK_FRAME, and BTSC's POLE_VIEW.
_FRAME_NAME = re.compile(r"((?:\d{5}_)?\d{5})_\d{5}")
_NOT_TRACKS = ("images", "img", "photos", "crops")


def track_in_name(name: str) -> str:
    frame = _FRAME_NAME.fullmatch(os.path.splitext(name)[0])
    return frame[1] if frame else ""


def track_of(label: str, home: Path, name: str) -> str:
    """An image's track, from a benchmark-style file name or from a subfolder of its class."""
    key = class_key(label)
    if track := track_in_name(name):
        return f"{key}/{track}"  # The numbers restart in each class.
    folder = class_key(home.name)
    nested = folder != key and key in map(class_key, home.parts[-3:-1])
    return str(home) if nested and folder not in _NOT_TRACKS else ""


def read(folder: Path) -> Listing:
    examples = []
    for class_folder in files.subfolders(folder):
        label = class_folder.name
        found = list(files.supported(files.walk(class_folder)))
        for home in dict.fromkeys(home for home, _ in found):
            if {"validation", "test"} & set(map(plain_split, home.relative_to(class_folder).parts)):
                raise TsrError(
                    f"{home} looks like a split inside a class; give the folder that holds train "
                    "and test, with the class folders inside those."
                )
        examples += [Example(os.path.join(*x), label, track_of(label, *x)) for x in found]
    loose = sum(map(files.is_image, files.entries(folder)))
    if loose and not examples:
        raise TsrError(
            f"{folder}: the images have no labels; move them into a subfolder for each class, "
            "or add labels.csv with the columns path and label. For a harvest, `tsr review` does."
        )
    if loose:
        _log.warning("%s: %d images are in no class folder, and are left out.", folder, loose)
    return Listing(examples)
