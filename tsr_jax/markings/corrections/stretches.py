"""Writes stretches of a corrected scan as labelled scans, which `train` and `evaluate` read."""

from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from tsr_jax import storage
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.datasets import labels
from tsr_jax.markings.datasets.label_files import COLUMNS_SUFFIX, beside
from tsr_jax.markings.scans.files import write_readings
from tsr_jax.markings.scans.scan import HALF, WIDTH_M, Readings

_MIN_ROWS = 8


def true_runs(mask: Bool[np.ndarray, " rows"]) -> list[slice]:
    bounds = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(*x) for x in bounds.reshape(-1, 2).tolist()]


def binarise_interior(coverage: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
    """Rounds to 0 or 1, which is all that an operator checks, except at the border of paint."""
    is_paint = coverage >= HALF
    is_border = ndimage.maximum_filter(is_paint, 3) != ndimage.minimum_filter(is_paint, 3)
    return np.where(is_border, coverage, is_paint).astype(np.float32)


def write_stretches(
    folder: Path,
    corrected: Corrected,
    checker: Checker | None,
    is_chosen: Bool[np.ndarray, " rows"],
    *,
    is_labelled: Bool[np.ndarray, " rows"] | None = None,
    binarise: bool = True,
) -> int:
    """Writes a scan for each run of chosen rows, and counts them.

    The checker's undismissed alarms become the faults. `is_labelled` defaults to `is_chosen`.
    `binarise` drops the model's uncertainty, which a checker needs and a U-Net must not learn.
    """
    scan, written = corrected.scan, 0
    is_labelled = is_chosen if is_labelled is None else is_labelled
    for rows in true_runs(is_chosen & scan.is_measured):
        if is_labelled[rows].sum() < _MIN_ROWS:
            continue
        coverage = corrected.coverage[rows].astype(np.float32)
        paint = binarise_interior(coverage) if binarise else coverage
        paint = np.where(is_labelled[rows, None], paint, np.nan)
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
    findings = corrected.findings(checker, corrected.expand(rows))
    segments, scan = findings.found.segments, findings.scan
    low_m, high_m = scan.to_along(corrected.scan.distance_m[[rows.start, rows.stop - 1]])
    spans_m = np.reshape([x[:2] for x in segments], (-1, 2))
    is_fault = np.isin(np.arange(len(segments)), list(findings.faults or {}))
    # A fault is left out if the gap before it, which may be its cause, is cut off.
    gap_starts_m = np.array([x.start_m - (x.gap_m if x.gap.is_known else 0) for x in segments])
    columns = (
        *np.sort(scan.to_distance(spans_m.clip(low_m, high_m))).T,
        np.array([x.kind for x in segments], str),
        findings.found.offsets_m(),
        np.full(len(segments), np.nan),
        is_fault & (gap_starts_m > low_m),
    )
    is_shown = (spans_m[:, 1] > low_m) & (spans_m[:, 0] < high_m)
    return labels.Truth(*(x[is_shown] for x in columns))
