from pathlib import Path

import pytest

from tests import roads
from tsr_jax import TsrError
from tsr_jax.markings.scans.folders import scans_at
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.survey.places import Place, read_places

READINGS = roads.readings([(0, 20)], 20)
RISING = make_regular("", READINGS)
FALLING = make_regular("", READINGS._replace(distance_m=500 - READINGS.distance_m))


@pytest.mark.parametrize("scan", [RISING, FALLING])
@pytest.mark.parametrize(
    ("direction", "end_m"),
    [(x, 990) for x in ("down", "DESC", "-", "decroissant", "north, decreasing", "PR_décroissants")]
    + [(x, 1010) for x in ("up", "asc", "+", "croissant", "Increasing")],
)
def test_a_direction_sets_the_sense_of_the_chainage(scan, direction, end_m):
    assert Place.of(Path(), direction=direction, chainage=1000).chainage(scan, 10) == end_m


@pytest.mark.parametrize("direction", ["northbound", "to Descartes", "Down Street"])
def test_another_direction_is_said_to_be_text(log, direction):
    assert Place.of(Path(), direction=direction, chainage=1000).chainage(RISING, 10) == 1010
    assert f"{direction!r} is shown as text, and the chainage rises or falls as" in log.text


def test_a_direction_against_the_distance_needs_a_chainage():
    assert Place.of(Path(), direction="decreasing").chainage(FALLING, 10) == 490
    for direction, scan in (("decreasing", RISING), ("increasing", FALLING)):
        with pytest.raises(TsrError, match="--chainage"):
            Place.of(Path(), direction=direction).chainage(scan, 10)


def listed(folder, text, encoding="utf-8"):
    (folder / "a.csv").touch()
    (folder / "list.csv").write_text(text, encoding)
    return read_places(folder / "list.csv", Place(Path()))[0]


@pytest.mark.parametrize(
    ("table", "metres"),
    [
        ("chainage_km\na.csv;12,340", 12_340),
        ("Chainage (km)\na.csv;12+340", 12_340),
        ("Chainage (km+m)\na.csv;12+340", 12_340),
        ("Chainage [ft]\na.csv;1000", 304.8),
        ("Chainage [ft]\na.csv;10+00", 304.8),
        ("chainage\n;miles\na.csv;2", 3218.688),
        ("chainage\n;-\na.csv;2", 2),
        ("chainage\na.csv;1.5 km", 1500),
    ],
)
def test_a_listing_s_chainage_has_its_unit(tmp_path, table, metres):
    assert listed(tmp_path, f"path;{table}").chainage_m == pytest.approx(metres)


@pytest.mark.parametrize(
    "table", ["Chainage (rods)\na.csv;5", "chainage\na.csv;5 rods", "chainage\na.csv;12+34"]
)
def test_a_chainage_of_unknown_unit_is_refused(tmp_path, table):
    with pytest.raises(TsrError, match=r"not known|not clear"):
        listed(tmp_path, f"path;{table}")


def test_a_windows_listing_is_read_and_its_other_columns_are_named(tmp_path, log):
    place = listed(tmp_path, "path;road;PK;country\na.csv;Départementale\xa07;12;de", "cp1252")
    assert place.road == "Départementale 7"
    assert "not used: PK, country." in log.text


def test_stray_files_are_named_and_scans_in_subfolders_are_found(tmp_path, log):
    for folder in ("monday", "a.review/train"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("a.csv", "monday/b.TXT", "a.review/train/a_001.csv", "c.dat"):
        roads.write(tmp_path / name, READINGS)
    strays = {
        "costs.csv": "road,distance,Q1,Q2,Q3,Q4\nD7,12,1,2,3,4",
        "weather.csv": "hour,t,dew,wind,rain,hpa\n1,2,3,4,5,6",
        "notes.txt": "Dry. 3 km.",
        "~$a.xlsx": "\x03Zoe",
    }
    for name, text in (strays | {"a.paint.csv": "", "a.gpx": ""}).items():
        (tmp_path / name).write_text(text)
    assert scans_at(tmp_path) == [tmp_path / "a.csv", tmp_path / "monday/b.TXT"]
    assert "R_L: c.dat, costs.csv, notes.txt, weather.csv, ~$a.xlsx." in log.text


@pytest.mark.parametrize(
    "damage",
    [
        lambda x: x.partition("\n")[2],
        lambda x: x.partition("\n")[0],
        lambda x: x.replace("distance_m", "odometer"),
        lambda x: x.replace("l_", "etro "),
        lambda x: "#" * 600 + x[600:],
        lambda x: "PK\x03\x04",
    ],
)
def test_a_damaged_scan_is_no_stray_file(tmp_path, damage):
    path = roads.write(tmp_path / "a.csv", READINGS)
    path.write_text(damage(path.read_text()))
    assert scans_at(tmp_path) == [path]


def test_a_mapping_says_which_tables_are_scans(tmp_path):
    (tmp_path / "a.csv").write_text("PK,a,b,c,d\n0,1,2,3,4")
    (tmp_path / "layout.yaml").write_text("distance: PK\nrl: [a, b, c, d]")
    assert scans_at(tmp_path, tmp_path / "layout.yaml") == [tmp_path / "a.csv"]
