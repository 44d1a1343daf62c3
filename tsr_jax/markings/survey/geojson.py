"""Tables of stretches of road, as GeoJSON."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tsr_jax import storage
from tsr_jax.markings.scans.scan import Scan

_POINT_EVERY_M = 20


def paths(scan: Scan, spans_m: Any) -> list[Any]:
    """For each span along the drive, `n 2` longitudes and latitudes. It is empty without GPS."""
    counts = 2 + (np.diff(spans_m)[:, 0] // _POINT_EVERY_M).astype(int)
    span = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(span)) - np.searchsorted(span, span)) / (counts[span] - 1)
    points = scan.position_at(spans_m[span, 0] + share * np.diff(spans_m)[span, 0])[:, ::-1].round(
        7
    )
    return [x[np.isfinite(x[:, 0])] for x in np.split(points, np.cumsum(counts))[:-1]]


def write_geojson(path: Path, table: Any, lines: Sequence[Any]) -> None:
    rows: Iterable[Any] = (x for batch in table.to_batches(4096) for x in batch.to_pylist())
    with storage.replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, (row, line) in enumerate(zip(rows, lines, strict=True)):
            geometry = (
                {"type": "LineString", "coordinates": line.tolist()} if len(line) > 1 else None
            )
            feature = {"type": "Feature", "geometry": geometry, "properties": row}
            file.write(("," if number else "") + "\n" + json.dumps(feature, allow_nan=False))
        file.write("\n]}\n")
