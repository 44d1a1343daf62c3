"""Decodes scenes once into image pyramids in the cache, from which rows are read on demand."""

import dataclasses
import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from tsr_jax import cache, storage
from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.data.listing import file_stamp
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import cache_entry, digest
from tsr_jax.errors import TsrError
from tsr_jax.outputs.guard import file_digest

_SMALLEST_LEVEL_PX = 160
_SETTINGS = f"{images.PYRAMID_STEP} {_SMALLEST_LEVEL_PX}"
_PIXELS, _INDEX = "pixels", "index.json"
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class DiskImage:
    """An image on disk, sliced by rows. A memmap's pages would count as the process's memory."""

    entry: cache.CacheEntry
    offset: int
    shape: tuple[int, int, int]

    def __getitem__(self, rows: slice) -> images.Pixels:
        start, stop, _ = rows.indices(self.shape[0])
        size = self.shape[1] * self.shape[2]
        path, offset = self.entry.path / _PIXELS, self.offset + start * size
        flat = np.fromfile(path, np.uint8, (stop - start) * size, offset=offset)
        return flat.reshape(-1, *self.shape[1:])


class CachedScene(NamedTuple):
    """A scene with its pyramid, and a hash of its pixels that is equal for duplicates."""

    scene: Scene
    levels: Sequence[DiskImage | images.Pixels]
    digest: int


def cache_scenes(scenes: Sequence[Scene]) -> list[CachedScene]:
    """Decodes the scenes unless they are cached. Unreadable ones are logged and left out."""
    contents = _content_digests(scenes)
    distinct = dict(sorted(zip(contents, scenes, strict=True), key=lambda x: x[0]))
    entry = cache_entry("scenes", _SETTINGS, distinct)
    with entry.filling():
        if not all((entry.path / name).exists() for name in (_PIXELS, _INDEX)):
            _fill(distinct, entry)
    index, stored = json.loads((entry.path / _INDEX).read_bytes()), []
    for scene, content in zip(scenes, contents, strict=True):
        if "cause" in (found := index[content]):
            _log.warning("%s is left out: %s.", scene.name, found["cause"])
        else:
            levels = [DiskImage(entry, offset, tuple(shape)) for offset, shape in found["levels"]]
            stored.append(CachedScene(scene, levels, found["digest"]))
    if scenes and not stored:
        raise TsrError(f"None of the {len(scenes)} images can be read; they are named above.")
    return stored


def _content_digests(scenes: Sequence[Scene]) -> list[str]:
    """Hashes of the files' bytes, so that a touched, moved or copied file is not decoded again."""
    entry = cache_entry("scenes", _SETTINGS, (file_stamp(x.name) for x in scenes))
    path = entry.path / "contents.json"
    if not path.exists():
        storage.write_text(path, json.dumps([file_digest(Path(x.name)) for x in scenes]))
    return list(json.loads(path.read_bytes()))


def _fill(scenes: Mapping[str, Scene], entry: cache.CacheEntry) -> None:
    needed = sum(3 * x.size[0] * x.size[1] for x in scenes.values()) / (1 - images.PYRAMID_STEP**-2)
    entry.make_room(needed)
    if needed > (free := shutil.disk_usage(entry.path).free):
        raise TsrError(
            f"The decoded scenes take {needed / 1e9:.1f} GB, and {entry.path} has "
            f"{free / 1e9:.1f} GB free; set TSR_CACHE to a folder on a larger disk."
        )
    index: dict[str, dict[str, object]] = {}
    progress = tqdm(scenes.items(), "Decoding", unit=" scenes", disable=None, leave=False)
    with storage.atomic_write(entry.path / _PIXELS) as scratch, scratch.open("wb") as file:
        for content, scene in progress:
            try:
                pixels = images.decode(scene.name)
            except images.UnreadableImageError as error:
                error.raise_if_transient(scene.name)
                index[content] = {"cause": str(error)}
                continue
            levels = []
            for level in images.pyramid(pixels, _SMALLEST_LEVEL_PX):
                levels.append((file.tell(), level.shape))
                file.write(level.tobytes())
            index[content] = {"levels": levels, "digest": digest(pixels)}
    storage.write_text(entry.path / _INDEX, json.dumps(index))
