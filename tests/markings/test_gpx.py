"""A drive of 600 m due north at 20 m/s, with a fix a second."""

import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import roads
from tsr_jax import TsrError
from tsr_jax.geo.geodesy import geodesic_m
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.markings.scans.files import read_readings

SCAN = roads.readings([(0, 600)], 600, channels=4, origin=roads.PARIS)._replace(luminance=None)
START = datetime.datetime(2026, 5, 4, 10)


def at(seconds):
    return (START + datetime.timedelta(seconds=float(seconds))).isoformat()


def clean(seconds=range(-2, 33)):
    return [[48.85 + 20 * x / 111_200, 2.35, at(x)] for x in seconds]


def error_m(folder, points, heading="time", time=at, encoding="UTF-8", name="Route"):
    """The worst of the scan's positions."""
    body = "".join(f'<trkpt lat="{y}" lon="{x}"><time>{t}Z</time></trkpt>' for y, x, t in points)
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<gpx><trk><name>{name}</name>'
    (folder / "a.gpx").write_text(f"{text}<trkseg>{body}</trkseg></trk></gpx>", encoding)
    times = [heading, *(str(time(x / 20)) for x in SCAN.distance_m)]
    rows = [
        [x, *y] for x, y in zip(times, roads.as_rows(SCAN._replace(position=None)), strict=True)
    ]
    found = read_readings(roads.write(folder / "a.csv", rows), Columns())
    return geodesic_m(found.position, SCAN.position).max()


def test_one_spike_is_left_out_and_counted(tmp_path, log):
    points = clean()
    points[17][1] += 0.002
    assert error_m(tmp_path, points) < 4
    assert "left out 1 fixes" in log.text


FAULTS = {
    "sideways": lambda y, x, t: [y, x + 0.001, t],
    "ahead": lambda y, x, t: [y + 0.002, x, t],
    "abroad": lambda y, x, t: [-y, x + 100, t],
    "zeros": lambda y, x, t: [0, 0, t],
    "not a number": lambda y, x, t: ["NaN", "NaN", t],
    "1970": lambda y, x, t: [y, x, "1970-01-01T00:00:00"],
    "an hour early": lambda y, x, t: [y, x, t.replace("T10", "T09").replace("T09:59", "T08:59")],
    "no time": lambda y, x, t: [y, x, "?"],
}


@given(
    st.dictionaries(
        st.integers(2, 32) | st.sampled_from([0, 34]), st.sampled_from(list(FAULTS)), max_size=4
    )
)
def test_bad_fixes_anywhere_change_no_position(tmp_path_factory, faults):
    points = [FAULTS[faults[i]](*x) if i in faults else x for i, x in enumerate(clean())]
    assert error_m(tmp_path_factory.getbasetemp(), points) < 4


def test_a_spike_is_left_out_of_a_track_that_is_matched_by_distance(tmp_path):
    points = clean(range(31))
    points[9][1] += 0.002
    assert error_m(tmp_path, points, time=lambda _: "") < 4


def test_a_long_straight_step_is_no_spike(tmp_path):
    points = clean([*range(12), *range(25, 31)])
    assert error_m(tmp_path, points) < 4
    assert error_m(tmp_path, points, time=lambda _: "") < 4


def test_a_burst_of_speed_between_sparse_fixes_is_no_spike(tmp_path, log):
    times_s, reached_m = [*range(21), 28, 35, *range(36, 56)], [*range(0, 105, 5), 300, 500]
    reached_m += range(505, 605, 5)
    points = [[48.85 + x / 111_200, 2.35, at(t)] for x, t in zip(reached_m, times_s, strict=True)]
    assert error_m(tmp_path, points, time=lambda x: at(np.interp(20 * x, reached_m, times_s))) < 4
    assert "left out" not in log.text


def test_a_fix_that_wanders_at_a_stop_adds_no_length(tmp_path):
    wander = np.random.default_rng(0).normal(0, 1e-5, (201, 2))
    stop = [[clean([15])[0][0] + y, 2.35 + x, at(15 + i)] for i, (y, x) in enumerate(wander)]
    later = [[y, x, at(216 + i)] for i, (y, x, _) in enumerate(clean(range(16, 33)))]
    points = clean(range(-2, 15)) + stop + later
    assert error_m(tmp_path, points, time=lambda x: at(x + 200 * (x > 15))) < 5


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("ISO-8859-1", "Départementale"),
        ("windows-1251", "Дорога"),
        ("Shift_JIS", "国道、一号"),
        ("UTF-16", "Straße"),
    ],
)
def test_a_track_is_read_in_the_encoding_that_it_declares(tmp_path, encoding, name):
    assert error_m(tmp_path, clean(), encoding=encoding, name=name) < 4


@pytest.mark.parametrize(
    ("heading", "time"),
    [
        ("time_ms", lambda x: round(x * 1000)),
        ("Time (min)", lambda x: x / 60),
        ("Time (UTC+2)", lambda x: at(x + 7200)),
        ("Time (hh:mm:ss)", lambda x: at(x)[11:]),
        ("Time (local)", lambda x: at(x + 3600) + "+01:00"),
    ],
)
def test_the_unit_or_zone_in_the_heading_of_the_time_is_used(tmp_path, heading, time):
    assert error_m(tmp_path, clean(range(33)), heading, time) < 4


@pytest.mark.parametrize(("heading", "time"), [("Time (local)", at), ("Time (ticks)", float)])
def test_a_time_of_unknown_zone_or_unit_is_refused(tmp_path, heading, time):
    with pytest.raises(TsrError, match=heading[6:-1]):
        error_m(tmp_path, clean(), heading, time)
