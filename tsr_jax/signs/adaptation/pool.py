"""The unlabelled pool, deduplicated and ordered by digest so that file names do not matter."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Int

from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.data.splitting import splits
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Pool:
    """Distinct crops.

    Attributes:
        tracks: Equal for the frames of one sign, and numbered from zero.
        checked: The label that a person gave another frame of the track, or "".
        repeats: How many files were copies of another, or of a labelled crop.
    """

    name: str
    crops: ImageCache
    tracks: Int[np.ndarray, " n"]
    checked: Sequence[str]
    repeats: int

    def __len__(self) -> int:
        return len(self.crops)

    @classmethod
    def of(cls, name: str, files: ImageCache, labelled: ImageCache) -> Self:
        digests, first = np.unique(files.digests, return_index=True)
        kept = first[~np.isin(digests, labelled.digests)]
        if not len(kept):
            raise TsrError(
                f"Every crop of {name} is labelled or rejected, so nothing is left to label; "
                "use `tsr train --init` to learn from labels alone."
            )
        groups = splits.group_ids(files)
        given = dict(zip(labelled.digests.tolist(), labelled.labels, strict=True))
        named = {
            group: given[digest]
            for group, digest in zip(groups.tolist(), files.digests.tolist(), strict=True)
            if digest in given
        }
        checked = [named.get(group, "") for group in groups[kept].tolist()]
        _, starts, group = np.unique(groups[kept], return_index=True, return_inverse=True)
        tracks = np.argsort(np.argsort(starts))[group]
        pool = cls(name, files.select(kept), tracks, checked, len(files) - len(kept))
        known = f"in {len(starts)} tracks" if len(starts) < len(pool) else "with no tracks known"
        _log.info("%s: %d crops to label, %s.", name, len(pool), known)
        if pool.repeats:
            _log.info("%d more are copies, or have a label already.", pool.repeats)
        return pool

    def fingerprint(self) -> str:
        both = np.concatenate([self.crops.digests, self.tracks.astype(np.uint64)])
        return hashlib.sha256(both.astype("<u8").tobytes()).hexdigest()[:16]
