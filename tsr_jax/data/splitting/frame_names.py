"""Recognises copies of one image, and runs of video frames, from file names."""

import collections
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from tsr_jax.data.files import fold

# Roboflow's `NAME_jpg.rf.HASH`, and what file managers and cropping or augmenting scripts add.
_COPY = re.compile(
    r"(_[a-z]{3,4})?\.rf\.\w+$|^aug(mented)?[-_](\d+[-_])?"
    r"|[-_ ]+(copy|aug|augmented|[hv]?flip|flipped|mirror|rot|rotated)[-_ (]*\d*\)?$"
    r"|(?<=\d)[-_ ](crop|obj|object|box|det|roi)[-_ ]?\d*$"
)
_FRAME = re.compile(r"(.*)(?:frame|(?<![a-z])(?:frm|fr|f|mp4|avi|mov))[-_. ]?(\d{1,18})(?![a-z\d])")
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})\D*$")
# A gap in the numbers of this many times the median step starts another series.
_GAP = 10


class Series(NamedTuple):
    """Files whose names differ only in a number.

    Attributes:
        members: Their indices among the names, in the order of the numbers.
        are_frames: The names call the number a frame, as `frame_012` does.
        is_named: The names say which of several series this is, as `sign3_012` and
            `gate_frame012` do, and `012` and `IMG_0012` do not.
    """

    members: Int[np.ndarray, " k"]
    are_frames: bool
    is_named: bool


def original(path: str) -> str:
    """The path without its suffix, and without what marks it as a copy."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    return f"{folder}/{_COPY.sub('', _COPY.sub('', fold(name)))}"


def roboflow_source(path: str) -> str:
    """The name of the image that Roboflow augmented to make this one, or "" if it did not."""
    source, mark, _ = os.path.basename(path).partition(".rf.")
    return source if mark else ""


def series(originals: Sequence[str]) -> Iterator[Series]:
    """Finds the numbered series among paths that have been through `original`."""
    found = collections.defaultdict(list)
    for index, path in enumerate(originals):
        folder, name = os.path.split(path)
        if match := _FRAME.match(name) or _LAST_NUMBER.match(name):
            found[folder, match[1], match.re is _FRAME].append((int(match[2]), index))
    for (_, start, are_frames), numbered in found.items():
        numbers, members = np.array(sorted(numbered)).T
        if len(members) > 1:
            steps = np.diff(numbers)
            usual = np.median(steps[steps > 0]) if steps.any() else 0
            is_named = bool(re.search(r"[^\W_]" if are_frames else r"\d", start))
            for part in np.split(members, 1 + np.flatnonzero(steps > _GAP * usual)):
                yield Series(part, are_frames, is_named)
