"""A part of GTSRB's training split of about the paper's size, divided by track."""

import os
from pathlib import Path

import numpy as np

from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.splitting.splits import choose_validation
from tsr_jax.data.tabular import tables
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Architecture

_IMAGES = {"validation": 2157, "train": 8514}
_SHRINKS = np.linspace(0.8, 1, 21)


def write_table(data: str, table: Path) -> None:
    """Writes a table that `--data` takes. Every class is in both parts."""
    rest = decode_all(
        open_dataset(data).read("train"), Preprocessing.of(Architecture()).stored_size
    )
    rows = [["path", "label", "track", "split"]]
    for split, count in _IMAGES.items():
        # Whole tracks and rare classes round a share up, so the nearest of a few is taken.
        choices = [choose_validation(rest, x * count / len(rest), seed=0) for x in _SHRINKS]
        taken = choices[np.argmin(abs(np.sum(choices, 1) - count))]
        for name, label, track in rest.select(taken).examples:
            rows.append([os.path.abspath(name), label, track, split])
        rest = rest.select(~taken)
    tables.write_table(table, rows)
