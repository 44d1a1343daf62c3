import json

import numpy as np
import pyarrow as pa

from tsr_jax.geo.geojson import write_line_strings
from tsr_jax.geo.gpx import read_gpx


def test_gpx_times_are_unix_seconds_in_utc_unless_they_name_a_zone(tmp_path):
    times = ["<time>1970-01-02T00:00:00</time>", "<time>1970-01-02T00:00:00+01:00</time>", ""]
    points = "".join(f'<trkpt lat="48" lon="{i + 1}">{x}</trkpt>' for i, x in enumerate(times))
    (tmp_path / "a.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    track, times_s = read_gpx(tmp_path / "a.gpx")
    assert track.tolist() == [[48, 1], [48, 2], [48, 3]]
    np.testing.assert_array_equal(times_s, [86_400, 82_800, np.nan])


def test_a_row_without_coordinates_is_a_feature_without_geometry(tmp_path):
    lines = [np.array([[2.0, 48], [3, 49]]), np.zeros((0, 2))]
    write_line_strings(tmp_path / "a.geojson", pa.table({"name": ["a", "b"]}), lines)
    first, second = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert first["geometry"] == {"type": "LineString", "coordinates": [[2, 48], [3, 49]]}
    assert (second["geometry"], second["properties"]) == (None, {"name": "b"})
