import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tsr_jax
from tests import roads
from tests.roads import dashes
from tsr_jax.markings.survey.overlaps import Drive, find_overlaps
from tsr_jax.markings.survey.places import Place


def survey(tmp_path, *scans, origins=(None, None)):
    """A scan is 300 m of T1 that lacks a dash: its R_L, and then its cells in the listing."""
    rows = ["path,road,line,direction,chainage"]
    for name, (rl, cells), origin in zip("ab", scans, origins, strict=True):
        marks = dashes(5, 11, 3, 10) + dashes(161, 11, 3, 10)
        roads.write(tmp_path / f"{name}.csv", roads.readings(marks, 300.2, rl=rl, origin=origin))
        rows.append(f"{name}.csv,{cells}")
    (tmp_path / "list.txt").write_text("\n".join(rows))
    return tsr_jax.survey(listing=tmp_path / "list.txt", out=tmp_path / "out")


@pytest.mark.parametrize("line", ["Center line", "axe"])
def test_two_scans_of_one_line_count_once(tmp_path, line):
    found = survey(tmp_path, (90, "D1,centre,,0"), (90, f"d 1,{line},,0"))
    assert 2 * found.segment_count == len(found.segments)
    assert sum(found.km_by_result().values()) == pytest.approx(0.3)
    assert found.repaint["length_m"].to_pylist() == [300]
    assert len(found.faults) == 1
    (overlap,) = found.overlaps.to_pylist()
    assert [overlap[x] for x in ("scan", "other_scan", "length_m")] == ["a.csv", "b.csv", 300]
    assert "a.csv, b.csv<td>once" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def count_once(*lines):
    """Whether two drives over the same 100 m, in opposite directions, are taken for one line."""
    row = {"chainage_from_m": 0.0, "chainage_to_m": 100.0, "type": "T1", "result": "pass"}
    intervals = pa.Table.from_pylist([row | {"latitude": 48.0, "longitude": 2.0}])
    places = [Place(Path(), "D1", line=x) for x in lines]
    drives = [Drive("", x, sign, intervals) for x, sign in zip(places, (1, -1), strict=True)]
    return bool(find_overlaps(drives).same)


@pytest.mark.parametrize(
    "line", "centerline,central,centrale,CL,middle,axe,axis,Achse,Mitte,Mittellinie,eje".split(",")
)
def test_the_centre_line_has_many_names(line):
    assert count_once("centre", line)


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        ("axis 1", "axis 1", True),
        ("axis 1", "Achse 1", True),
        ("Mittelstreifen", "mittelstreifen", True),
        ("axis 1", "axis 2", False),
        ("axe1", "axe2", False),
        ("axis 1", "axis", False),
        ("Mittelstreifen", "Mittellinie", False),
        ("centre left", "centre right", False),
        ("taxi", "taxi", False),
    ],
)
def test_what_follows_a_word_for_the_centre_tells_lines_apart(first, second, is_one):
    assert count_once(first, second) == is_one


@pytest.mark.parametrize("cells", ["D1,centre,increasing,150", "D1,centre,decreasing,450"])
@pytest.mark.parametrize("way", [1, -1])
def test_a_fail_stands_over_a_pass_in_any_order_and_direction(tmp_path, cells, way):
    found = survey(tmp_path, *[(300, "D1,centre,increasing,0"), (90, cells)][::way])
    km = found.km_by_result()
    assert (km["pass"], km["fail"]) == pytest.approx((0.15, 0.3))
    passed = found.intervals.filter(np.array(found.intervals["result"]) == "pass")
    assert passed["end_m"].to_pylist() == passed["chainage_to_m"].to_pylist() == [100, 150]
    assert found.overlaps["disagree_m"].to_pylist() == [150]


def test_a_cut_interval_is_cut_on_the_map_too(tmp_path):
    origins = roads.PARIS, (roads.PARIS[0] + 150 / 111_200, roads.PARIS[1])
    survey(tmp_path, (300, "D1,,,0"), (90, "D1,,,150"), origins=origins)
    cut = json.loads((tmp_path / "out/intervals.geojson").read_text())["features"][1]
    assert cut["geometry"]["coordinates"][-1] == pytest.approx(origins[1][::-1], abs=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "origins", "notes"),
    [
        ("D1,left,,0", "D1,right,,0", (None, None), []),
        ("D1,,,0", "D1,,,300", (None, None), []),
        ("D1,,,", "D1,,,", (roads.PARIS, (48.9, 2.35)), []),
        ("D1,,,0", "D1,,,0", (roads.PARIS, (48.9, 2.35)), ["their GPS shows different places"]),
        ("D1,,,", "D1,,,", (None, None), ["they name no line and no chainage"]),
        ("D1,edge,,0", "D1,,,0", (None, None), ["only one names its line"]),
        (",,,", ",,,", (None, None), []),
        (",,,", ",,,", (roads.PARIS,) * 2, ["they name no road"]),
        (
            "D1,edge,increasing,0",
            "D1,edge,decreasing,300",
            (None, None),
            ["their directions differ"],
        ),
    ],
)
def test_scans_that_may_be_of_other_lines_both_count(tmp_path, first, second, origins, notes):
    found = survey(tmp_path, (90, first), (90, second), origins=origins)
    assert found.km_by_result()["fail"] == pytest.approx(0.6)
    assert [x.split(";")[0] for x in found.overlaps["note"].to_pylist()] == notes
