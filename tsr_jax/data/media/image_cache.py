"""Decodes a split once into a memmap in the cache, so that it may be larger than memory."""

import contextlib
import dataclasses
import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np
from jaxtyping import Int, UInt8, UInt64
from tqdm import tqdm

from tsr_jax import cache, storage
from tsr_jax.data.listing import Example, Listing
from tsr_jax.data.media import images
from tsr_jax.errors import TsrError

T = TypeVar("T")
_log = logging.getLogger(__name__)
# Increment this when the decoder's output changes, so that old cache entries are not used.
_CACHE_VERSION = 2


class Unreadable(NamedTuple):
    name: str
    cause: str


def require_readable(results: Iterable[T | Unreadable]) -> list[T]:
    """The results as a list. Raises at the first that is unreadable."""
    kept = []
    for result in results:
        if isinstance(result, Unreadable):
            raise TsrError(f"{result.name}: {result.cause}.")
        kept.append(result)
    return kept


@dataclasses.dataclass(frozen=True)
class ImageCache:
    """The readable examples of a split, or some of them.

    Attributes:
        examples: Their names, labels and tracks.
        digests: A hash of each one's pixels at full size, equal for duplicates.
        sides: The shorter side of each one at full size, in pixels.
        rows: Where each one is in `store`.
        store: The pixels of the whole split, as a memmap.
        unreadable: The images of the split that could not be decoded.
        tracks_withheld: As in the listing.
    """

    examples: Sequence[Example]
    digests: UInt64[np.ndarray, " n"]
    sides: Int[np.ndarray, " n"]
    rows: Int[np.ndarray, " n"]
    store: UInt8[np.ndarray, "all size size 3"]
    unreadable: Sequence[Unreadable] = ()
    tracks_withheld: bool = False

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def labels(self) -> list[str]:
        return [example.label for example in self.examples]

    def pixels(self, indices: Int[np.ndarray, " k"]) -> UInt8[np.ndarray, "k size size 3"]:
        return np.asarray(self.store[self.rows[indices]])

    def select(self, chosen: np.ndarray) -> Self:
        """The examples at the given indices, or under the given mask."""
        indices = np.arange(len(self))[chosen]
        examples = [self.examples[index] for index in indices]
        digests, sides, rows = self.digests[indices], self.sides[indices], self.rows[indices]
        return dataclasses.replace(self, examples=examples, digests=digests, sides=sides, rows=rows)

    def relabelled(self, labels: Sequence[str]) -> Self:
        pairs = zip(self.examples, labels, strict=True)
        return dataclasses.replace(self, examples=[x._replace(label=name) for x, name in pairs])


class _ConcatenatedView:
    """Two arrays indexed as their concatenation, without copying either."""

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        self._first, self._second = first, second
        self.shape = (len(first) + len(second), *first.shape[1:])

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        pixels = np.empty((*rows.shape, *self.shape[1:]), np.uint8)
        early = rows < len(self._first)
        pixels[early] = self._first[rows[early]]
        pixels[~early] = self._second[rows[~early] - len(self._first)]
        return pixels


def concatenate_caches(first: ImageCache, second: ImageCache) -> ImageCache:
    return ImageCache(
        [*first.examples, *second.examples],
        np.concatenate([first.digests, second.digests]),
        np.concatenate([first.sides, second.sides]),
        np.concatenate([first.rows, len(first.store) + second.rows]),
        cast(np.ndarray, _ConcatenatedView(first.store, second.store)),
    )


def digest(pixels: images.Pixels) -> int:
    content = hashlib.blake2b(repr(pixels.shape).encode(), digest_size=8)
    content.update(pixels.tobytes())
    return int.from_bytes(content.digest())


def sample_digests(listing: Listing, count: int) -> UInt64[np.ndarray, " k"]:
    """The digests of about `count` evenly spaced images. Unreadable ones have none."""
    digests = []
    for row in range(0, len(listing.examples), max(1, len(listing.examples) // count)):
        with contextlib.suppress(images.UnreadableImageError):
            digests.append(digest(images.decode(listing.source(row))))
    return np.array(digests, np.uint64)


def in_memory(examples: Sequence[Example], store: UInt8[np.ndarray, "n size size 3"]) -> ImageCache:
    digests = np.array([digest(pixels) for pixels in store], np.uint64)
    count, size = store.shape[:2]
    return ImageCache(examples, digests, np.full(count, size), np.arange(count), store)


def empty_cache(size: int) -> ImageCache:
    return in_memory([], np.zeros((0, size, size, 3), np.uint8))


def cache_entry(kind: str, settings: str, parts: Iterable[str]) -> cache.CacheEntry:
    """The entry for what this version of the decoder makes of `parts`, with these settings."""
    key = hashlib.sha256(f"{_CACHE_VERSION} {settings}".encode())
    for part in parts:
        key.update(ascii(part).encode())
    return cache.CacheEntry(kind, key.hexdigest())


def decode_all(listing: Listing, size: int) -> ImageCache:
    """Decodes a split at `size` pixels a side. Unreadable images are logged and left out."""
    entry = cache_entry("images", str(size), listing.stamps())
    record = np.dtype([("digest", "<u8"), ("side", "<u4"), ("pixels", np.uint8, (size, size, 3))])
    records_path, causes_path = entry.path / "records", entry.path / "unreadable.json"
    with entry.filling():
        if not (records_path.exists() and causes_path.exists()):
            entry.make_room(len(listing.examples) * record.itemsize)
            _fill(listing, size, records_path, causes_path)
    records = np.memmap(records_path, record, "r")
    entry.keep_alive_for(records)
    causes = {int(row): cause for row, cause in json.loads(causes_path.read_bytes()).items()}
    unreadable = [Unreadable(listing.examples[row].name, cause) for row, cause in causes.items()]
    if len(unreadable) == len(records):
        name, cause = unreadable[0]
        raise TsrError(f"None of the {len(records)} images can be read. {name}: {cause}.")
    for name, cause in unreadable:
        _log.warning("%s: %s", name, cause)
    if unreadable:
        _log.warning("Left out as unreadable: %d of %d images.", len(unreadable), len(records))
    digests, sides = np.array(records["digest"]), np.array(records["side"])
    rows, pixels, withheld = np.arange(len(records)), records["pixels"], listing.tracks_withheld
    whole = ImageCache(listing.examples, digests, sides, rows, pixels, unreadable, withheld)
    return whole.select(~np.isin(rows, list(causes)))


def _fill(listing: Listing, size: int, records_path: Path, causes_path: Path) -> None:
    causes = {}
    rows = tqdm(range(len(listing.examples)), "Decoding", unit=" images", disable=None, leave=False)
    # Not through a memmap: on a full disk that kills the process, where a write raises an error.
    with storage.atomic_write(records_path) as scratch, scratch.open("wb") as file:
        for row in rows:
            try:
                pixels = images.decode(listing.source(row))
            except images.UnreadableImageError as error:
                error.raise_if_transient(listing.examples[row].name)
                causes[row], pixels = str(error), np.zeros((1, 1, 3), np.uint8)
            file.write(digest(pixels).to_bytes(8, "little"))
            file.write(min(pixels.shape[:2]).to_bytes(4, "little"))
            file.write(images.resize(pixels, size).tobytes())
    storage.write_text(causes_path, json.dumps(causes))
