"""Encodes a scan for the page: its metadata as JSON, and its pixels as binary tiles."""

import numpy as np

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.geo.geodesy import to_local_km
from tsr_jax.markings.survey.pictures import type_colours
from tsr_jax.review.model.photos import Photo
from tsr_jax.review.model.scan_review import ScanReview

TILE_ROWS = 1024
_MAP_POINTS = 4000


def metadata(review: ScanReview, photos: list[Photo]) -> dict[str, object]:
    scan, country, place = review.scan, review.corrected.country, review.place
    count, channels = scan.rl.shape
    colours, photo_rows = type_colours(country), [x.row for x in photos]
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
        "interval_m": review.surveyor.config.interval_m,
        "threshold": review.surveyor.threshold,
        "has_l": scan.luminance is not None,
        "types": [{"name": x, "text": country.describe(x), "rgb": y} for x, y in colours.items()],
        "route": _route(review),
        "photos": [
            {"row": x.row, "name": storage.as_text(x.path.name), "at_m": at_m}
            for x, at_m in zip(photos, review.chainage(photo_rows).tolist(), strict=True)
        ],
    }


def readings(review: ScanReview, tile: int) -> bytes:
    """The rows' chainages as float64, then R_L and any L as float32, with NaN in a gap."""
    scan, rows = review.scan, _rows(tile)
    layers = (x[rows] for x in (scan.rl, scan.luminance) if x is not None)
    images = (np.where(scan.is_measured[rows, None], x, np.nan) for x in layers)
    arrays = review.chainage(rows).astype("<f8"), *(x.astype("<f4") for x in images)
    return b"".join(x.tobytes() for x in arrays)


def kinds(review: ScanReview, tile: int) -> bytes:
    with review.history.lock:
        return review.overview.kinds[_rows(tile)].tobytes()


def row_at(review: ScanReview, chainage_m: float) -> int:
    low_m, high_m = sorted(review.chainage([0, -1]))
    if not low_m - 1 <= chainage_m <= high_m + 1:
        raise TsrError(f"This scan runs from {low_m:,.0f} m to {high_m:,.0f} m.")
    return int(abs(review.chainage(slice(None)) - chainage_m).argmin())


def _rows(tile: int) -> slice:
    return slice(tile * TILE_ROWS, (tile + 1) * TILE_ROWS)


def _route(review: ScanReview) -> list[tuple[int, float, float]] | None:
    """Rows with their metres east and north. Without GPS there is none."""
    scan = review.scan
    if scan.position is None:
        return None
    known = np.flatnonzero(np.isfinite(scan.position[:, 0]))
    rows = np.unique(known[np.linspace(0, len(known) - 1, _MAP_POINTS).astype(int)])
    points = scan.position[rows, ::-1]
    offsets_m = 1000 * to_local_km(points[len(points) // 2], points)
    east_m, north_m = offsets_m.round(1).T.tolist()
    return list(zip(rows.tolist(), east_m, north_m, strict=True))
