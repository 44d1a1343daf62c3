"""Writes a table as GeoJSON."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from tsr_jax import storage
from tsr_jax.geo.geodesy import LonLat


def write_line_strings(path: Path, table: pa.Table, lines: Sequence[LonLat]) -> None:
    """Writes a feature for each row. One whose line has under two points has no geometry."""
    rows = (x for batch in table.to_batches(4096) for x in batch.to_pylist())
    with storage.atomic_write(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for index, (row, xy) in enumerate(zip(rows, lines, strict=True)):
            geometry = {"type": "LineString", "coordinates": xy.tolist()} if len(xy) > 1 else None
            feature = {"type": "Feature", "geometry": geometry, "properties": row}
            file.write(("," if index else "") + "\n" + json.dumps(feature, allow_nan=False))
        file.write("\n]}\n")
