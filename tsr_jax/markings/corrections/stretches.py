"""Writes stretches of a corrected scan as labelled scans, which `train` and `evaluate` read."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from tsr_jax import storage
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.datasets import labels
from tsr_jax.markings.datasets.label_files import COLUMNS_SUFFIX, beside
from tsr_jax.markings.scans.files import write_readings
from tsr_jax.markings.scans.scan import HALF, WIDTH_M, Readings

_FEWEST_ROWS = 8


def runs(is_chosen: Any) -> list[slice]:
    bounds = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))
    return [slice(*x) for x in bounds.reshape(-1, 2).tolist()]


def settled(coverage: Any) -> Any:
    """An operator vouches for paint or road. Only at their border does a share mean more."""
    is_paint = coverage >= HALF
    is_border = ndimage.maximum_filter(is_paint, 3) != ndimage.minimum_filter(is_paint, 3)
    return np.where(is_border, coverage, is_paint).astype(np.float32)


def write_stretches(
    folder: Path,
    corrected: Corrected,
    checker: Checker | None,
    is_chosen: Any,
    *,
    is_labelled: Any = None,
    settle: bool = True,
) -> int:
    """Writes a scan for each run of chosen rows, and counts them.

    Args:
        folder: Where they go.
        corrected: The whole scan.
        checker: Its alarms that still stand are the faults.
        is_chosen: For each row.
        is_labelled: For each row. By default, all that are written.
        settle: Drops the model's doubts, which a checker needs and a U-Net must not learn.
    """
    scan, written = corrected.scan, 0
    is_labelled = is_chosen if is_labelled is None else is_labelled
    for rows in runs(is_chosen & scan.is_measured):
        if is_labelled[rows].sum() < _FEWEST_ROWS:
            continue
        coverage = corrected.coverage[rows].astype(np.float32)
        paint = np.where(is_labelled[rows, None], settled(coverage) if settle else coverage, np.nan)
        part = scan.part(rows)
        readings = Readings(part.distance_m, part.rl, part.luminance, part.position, paint)
        written += 1
        path = folder / f"{Path(scan.name).stem}_{written:03}.csv"
        write_readings(path, readings)
        labels.write_labels(path, readings, _truth(corrected, checker, rows))
        if scan.width_m != WIDTH_M:
            storage.write_text(beside(path, COLUMNS_SUFFIX), f"width_m: {scan.width_m}\n")
    return written


def _truth(corrected: Corrected, checker: Checker | None, rows: slice) -> labels.Truth:
    findings = corrected.findings(checker, corrected.around(rows))
    segments, scan = findings.found.segments, findings.scan
    low_m, high_m = scan.to_along(corrected.scan.distance_m[[rows.start, rows.stop - 1]])
    spans_m = np.reshape([x[:2] for x in segments], (-1, 2))
    is_fault = np.isin(np.arange(len(segments)), list(findings.faults or {}))
    # A fault is left out if the gap before it, which may be its cause, is cut off.
    columns = (
        *np.sort(scan.to_distance(spans_m.clip(low_m, high_m))).T,
        np.array([x.kind for x in segments], str),
        findings.found.offsets_m(),
        np.full(len(segments), np.nan),
        is_fault
        & (np.array([x.start_m - (x.gap_m if x.gap.is_known else 0) for x in segments]) > low_m),
    )
    is_shown = (spans_m[:, 1] > low_m) & (spans_m[:, 0] < high_m)
    return labels.Truth(*(x[is_shown] for x in columns))
