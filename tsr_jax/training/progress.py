"""A progress bar that is lively on a terminal and sparse in a log."""

import sys

from tqdm import tqdm

from tsr_jax.parallel import cluster


def progress_bar(doing: str, unit: str, done: int, total: int) -> "tqdm[None]":
    interval_s = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        disable=not cluster.is_leader(),
        desc=doing,
        total=total,
        initial=done,
        unit=unit,
        smoothing=0.05,
        mininterval=interval_s,
        maxinterval=2 * interval_s + 10,
    )
