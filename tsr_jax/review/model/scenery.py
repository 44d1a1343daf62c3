"""What the page draws of a scan and no edit changes: its readings, its route and its photos."""

from typing import Any

import numpy as np

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import positions
from tsr_jax.markings.survey.pictures import type_colours
from tsr_jax.review.model.photos import Photo
from tsr_jax.review.model.scan_bench import ScanBench

TILE_ROWS = 1024
_MAP_POINTS = 4000


def outline(bench: ScanBench, photos: list[Photo]) -> dict[str, Any]:
    scan, country, place = bench.scan, bench.corrected.country, bench.place
    count, channels = scan.rl.shape
    colours, photo_rows = type_colours(country), np.array([x.row for x in photos], int)
    return {
        "name": scan.name,
        "place": [x for x in (place.road, place.direction, place.line) if x],
        "country": country.name,
        "has_rules": country.rules is not None,
        "rows": count,
        "channels": channels,
        "tile_rows": TILE_ROWS,
        "width_m": scan.width_m,
        "length_m": float(scan.along_m[-1]),
        "interval_m": bench.surveyor.config.interval_m,
        "threshold": bench.surveyor.threshold,
        "has_l": scan.luminance is not None,
        "types": [{"name": x, "text": country.describe(x), "rgb": y} for x, y in colours.items()],
        "route": _route(bench),
        "photos": [
            {"row": x.row, "name": storage.as_text(x.path.name), "at_m": at_m}
            for x, at_m in zip(photos, bench.chainage(photo_rows).tolist(), strict=True)
        ],
    }


def readings(bench: ScanBench, tile: int) -> bytes:
    """The rows' chainages as float64, then R_L and any L as float32, with NaN in a gap."""
    scan, rows = bench.scan, _rows(tile)
    is_measured = scan.is_measured[rows, None]
    images = (
        np.where(is_measured, x[rows], np.nan) for x in (scan.rl, scan.luminance) if x is not None
    )
    arrays = bench.chainage(rows).astype("<f8"), *(x.astype("<f4") for x in images)
    return b"".join(x.tobytes() for x in arrays)


def kinds(bench: ScanBench, tile: int) -> bytes:
    with bench.history.lock:
        return bytes(bench.overview.kinds[_rows(tile)].tobytes())


def row_at(bench: ScanBench, chainage_m: float) -> int:
    low_m, high_m = sorted(bench.chainage([0, -1]))
    if not low_m - 1 <= chainage_m <= high_m + 1:
        raise TsrError(f"This scan runs from {low_m:,.0f} m to {high_m:,.0f} m.")
    return int(abs(bench.chainage(slice(None)) - chainage_m).argmin())


def _rows(tile: int) -> slice:
    return slice(tile * TILE_ROWS, (tile + 1) * TILE_ROWS)


def _route(bench: ScanBench) -> list[Any] | None:
    """Rows with their metres east and north. Without GPS there is none."""
    scan = bench.scan
    if scan.position is None:
        return None
    known = np.flatnonzero(np.isfinite(scan.position[:, 0]))
    rows = np.unique(known[np.linspace(0, len(known) - 1, _MAP_POINTS).astype(int)])
    points = scan.position[rows, ::-1]
    east_m, north_m = (
        (1000 * positions.km_from(points[len(points) // 2], points)).round(1).T.tolist()
    )
    return list(zip(rows.tolist(), east_m, north_m, strict=True))
