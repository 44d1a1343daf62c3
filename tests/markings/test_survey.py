import csv
import json
from pathlib import Path

import numpy as np
import pytest

import tsr_jax
from tests import roads
from tests.roads import dashes
from tsr_jax.cli.main import main
from tsr_jax.markings.survey.places import Place

MARKS = roads.WITH_A_FAULT
TYPES = ["T1"] * 12 + ["T3"] * 12 + ["LC"]


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def survey(tmp_path, readings, **options):
    return tsr_jax.survey(roads.write(tmp_path / "scan.csv", readings), **options)


def test_a_scan_becomes_a_report(tmp_path, capsys):
    readings = roads.readings(
        MARKS, 400, rl=lambda x: np.where(x < 300, 320, 90), origin=roads.PARIS
    )
    scan, out = roads.write(tmp_path / "=a.csv", readings), tmp_path / "report"
    flags = ["--road=<b>D1</b>", "--chainage=12+000", "--direction=decreasing", "--pixels"]
    assert main(["survey", str(scan), f"--out={out}", *flags]) == 0
    assert "25 segments" in capsys.readouterr().out

    segments = rows(out / "segments.csv")
    assert [x["type"] for x in segments] == TYPES
    assert [float(x["start_m"]) for x in segments] == pytest.approx([x for x, _ in MARKS], abs=0.15)
    assert [float(x["rl_mean"]) for x in segments[:-1]] == pytest.approx([320] * 24, rel=0.07)
    assert [x["consistent"] for x in segments] == ["true"] * 6 + ["false"] + ["true"] * 18
    first = segments[0]
    assert (first["scan"], first["en1436_class"]) == ("'=a.csv", "R5")
    assert float(first["rl_paint_over_road"]) == pytest.approx(320 / 12, rel=0.1)
    assert float(first["chainage_to_m"]) == pytest.approx(11_995, abs=0.15)
    assert [x["result"] for x in rows(out / "intervals.csv")] == ["pass"] * 3 + ["fail"]
    (repaint,) = rows(out / "repaint.csv")
    assert (repaint["start_m"], repaint["chainage_to_m"], repaint["type"]) == ("300", "11700", "LC")
    assert len(rows(out / "pixels.csv")) == pytest.approx((readings.paint >= 0.5).sum(), rel=0.15)
    feature = json.loads((out / "intervals.geojson").read_text())["features"][0]
    assert feature["geometry"]["coordinates"][0] == pytest.approx(roads.PARIS[::-1])
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;D1" in page
    assert "1 dash is missing" in page
    assert str(tmp_path) not in page

    assert main(["survey", str(scan), f"--out={out}"]) == 1
    assert "choose a new --out" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options", [{"channels": 16}, {"channels": 48}, {"pitch_m": 0.1}, {"pitch_m": 0.8}]
)
def test_other_instruments_give_the_same_types_by_night(tmp_path, options):
    segments = survey(
        tmp_path, roads.readings(MARKS, 400, **options)._replace(luminance=None)
    ).segments
    assert segments["type"].to_pylist() == TYPES
    assert segments["l_mean"].null_count == len(TYPES)


def test_a_falling_distance_keeps_the_direction_of_driving(tmp_path):
    readings = roads.readings(MARKS, 400)
    segments = survey(tmp_path, readings._replace(distance_m=900 - readings.distance_m)).segments
    assert segments["type"].to_pylist() == TYPES[::-1]
    assert segments["end_m"][-1].as_py() == pytest.approx(895, abs=0.15)
    assert segments["consistent"].to_pylist().count(False) == 1


def test_worn_away_is_a_failure_and_a_gap_in_the_log_is_not(tmp_path):
    readings = roads.readings(dashes(5, 8, 3, 10) + dashes(200, 23, 3, 10), 500)
    kept = (readings.distance_m < 300) | (readings.distance_m >= 400)
    found = survey(tmp_path, type(readings)(*(x[kept] for x in readings[:3])))
    assert found.intervals["result"].to_pylist() == ["pass", "fail", "pass", "not_measured", "pass"]
    assert found.repaint["reason"].to_pylist() == ["line not visible"]


def test_a_new_dash_among_old_ones_counts_and_a_stud_does_not(tmp_path):
    readings = roads.readings(
        dashes(5, 15, 2.4, 10.6), 200, rl=lambda x: np.where(x // 13 % 3 == 1, 400, 100)
    )
    readings.rl[round(45.2 / 0.4), 14:18] += 900
    found = survey(tmp_path, readings)
    assert found.segments["rl_mean"].to_pylist() == pytest.approx([100, 400, 100] * 5, rel=0.1)
    assert found.intervals["result"].to_pylist() == ["pass"] * 2


@pytest.mark.parametrize(
    ("direction", "end_m"),
    [("Décroissant", 900), ("sens decroissant", 900), ("absteigend", 900), ("croissant", 1100)],
)
def test_a_direction_in_the_road_s_own_language(direction, end_m):
    place = Place.of(Path(), direction=direction, chainage="1+000")
    assert place.chainage(roads.scan([], 120), 100) == end_m


def test_bare_road_gives_no_markings(tmp_path):
    found = survey(tmp_path, roads.readings([], 200), out=tmp_path / "report")
    assert found.intervals["result"].to_pylist() == ["no_marking"] * 2
    assert rows(tmp_path / "report/segments.csv") == []


def test_a_scan_from_abroad_must_name_its_country(tmp_path):
    readings = roads.readings(dashes(5, 9, 4, 8), 110, origin=(48.57, 7.83))  # Over the Rhine.
    with pytest.raises(tsr_jax.TsrError, match=r"outside France.*--country"):
        survey(tmp_path, readings)
    assert set(survey(tmp_path, readings, country="DE").segments["type"].to_pylist()) == {
        "lane_4_8"
    }

    (tmp_path / "own.yaml").write_text("lines: {mine: {dash_m: 4, gap_m: 8}}")
    segments = survey(tmp_path, readings, country=tmp_path / "own.yaml").segments
    assert (
        segments.select(["type", "consistent"]).to_pylist()
        == [{"type": "mine", "consistent": None}] * 9
    )


def test_several_scans_make_one_report(tmp_path):
    for name in "ab":
        roads.write(tmp_path / f"{name}.csv", roads.readings(dashes(5, 6, 3, 10), 80))
    (tmp_path / "list.csv").write_text("Scan;Road;Chainage\na.csv;D1;1+050\nB.CSV;D2;\n")
    intervals = tsr_jax.survey(
        listing=tmp_path / "list.csv", interval_m=50, threshold=400
    ).intervals
    assert intervals["road"].to_pylist() == ["D1", "D1", "D2", "D2"]
    assert intervals["chainage_from_m"].to_pylist() == [1050, 1100, 0, 50]
    assert set(intervals["result"].to_pylist()) == {"fail"}


def test_a_mapping_beside_the_scan_is_used(tmp_path):
    path = roads.write(tmp_path / "a.csv", roads.readings(roads.dashes(5, 9, 3, 10), 130))
    path.write_text(path.read_text().replace("distance_m", "PK"))
    (tmp_path / "A.columns.yaml").write_text("distance: PK")
    assert tsr_jax.survey(path).segments["type"].to_pylist() == ["T1"] * 9
