"""Decodes scenes once, at each level of their pyramids, into a file that is read by rows."""

import dataclasses
import hashlib
import json
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
from tqdm import tqdm

from tsr_jax import storage
from tsr_jax.data import images
from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.data.decoded import CACHE_VERSION, digest
from tsr_jax.data.listing import file_stamp
from tsr_jax.errors import TsrError

_SMALLEST_LEVEL_PX = 160
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Rows:
    """An image on disk. It is not mapped, since mapped pages count as the process's memory."""

    path: Path
    offset: int
    shape: tuple[int, int, int]

    def __getitem__(self, rows: slice) -> images.Pixels:
        start, stop, _ = rows.indices(self.shape[0])
        size = self.shape[1] * self.shape[2]
        flat = np.fromfile(
            self.path, np.uint8, (stop - start) * size, offset=self.offset + start * size
        )
        return flat.reshape(-1, *self.shape[1:])


class Stored(NamedTuple):
    """A scene with its pyramid, and a hash of its pixels that is equal for duplicates."""

    scene: Scene
    levels: Sequence[Rows | images.Pixels]
    digest: int


def store_all(scenes: Sequence[Scene]) -> list[Stored]:
    """Leaves out, and names in the log, what cannot be decoded."""
    key = hashlib.sha256(f"{CACHE_VERSION} {images.PYRAMID_STEP} {_SMALLEST_LEVEL_PX}".encode())
    for scene in scenes:
        key.update(ascii(file_stamp(scene.name)).encode())
    folder = storage.cache_folder("scenes") / key.hexdigest()[:32]
    folder.mkdir(parents=True, exist_ok=True)
    pixels, index = folder / "pixels", folder / "index.json"
    with filelock.FileLock(folder / "lock"):
        if not (pixels.exists() and index.exists()):
            _fill(scenes, pixels, index)
    stored = []
    for scene, entry in zip(scenes, json.loads(index.read_bytes()), strict=True):
        if "cause" in entry:
            _log.warning("%s is left out: %s.", scene.name, entry["cause"])
        else:
            levels = [Rows(pixels, offset, tuple(shape)) for offset, shape in entry["levels"]]
            stored.append(Stored(scene, levels, entry["digest"]))
    if scenes and not stored:
        raise TsrError(f"None of the {len(scenes)} images can be read; they are named above.")
    return stored


def _fill(scenes: Sequence[Scene], path: Path, index: Path) -> None:
    needed = sum(3 * x.size[0] * x.size[1] for x in scenes) / (1 - images.PYRAMID_STEP**-2)
    if needed > (free := shutil.disk_usage(path.parent).free):
        raise TsrError(
            f"The decoded scenes take {needed / 1e9:.1f} GB, and {path.parent} has "
            f"{free / 1e9:.1f} GB free; set TSR_CACHE to a folder on a larger disk."
        )
    entries: list[dict[str, object]] = []
    with storage.replacing(path) as scratch, scratch.open("wb") as file:
        for scene in tqdm(scenes, "Decoding", unit=" scenes", disable=None, leave=False):
            try:
                pixels = images.decode(scene.name)
            except images.UnreadableImageError as error:
                entries.append({"cause": str(error)})
                continue
            levels = []
            for level in images.pyramid(pixels, _SMALLEST_LEVEL_PX):
                levels.append((file.tell(), level.shape))
                file.write(level.tobytes())
            entries.append({"levels": levels, "digest": digest(pixels)})
    storage.write_text(index, json.dumps(entries))
