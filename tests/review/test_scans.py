import contextlib
import shutil
import sqlite3
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import tsr_jax
from tests import roads
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings.corrections.dismissal import Dismissal
from tsr_jax.markings.corrections.overview import Overview
from tsr_jax.markings.survey.places import Place
from tsr_jax.review.model.photos import place_photos
from tsr_jax.review.model.scan_review import ScanReview


def row(metres):
    return round(metres / 0.4)


def pixel(metres):
    return {"row": row(metres), "channel": 15}


def span(from_m, to_m):
    return {"start": row(from_m), "stop": row(to_m)}


def dash(from_m, to_m, erase=False):
    pixels = [(x, y) for x in range(row(from_m), row(to_m)) for y in range(14, 18)]
    return {"pixels": pixels, "erase": erase}


def post(api, path, **body):
    response = api.post(path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def refusal(api, path, **body):
    response = api.post(path, json=body)
    assert response.status_code == 400
    return response.json()["detail"]


def alarms(state):
    return [round(x["at_m"]) for x in state["alarms"] if not x["is_dismissed"]]


def finished(api):
    while "running" in (job := api.get("heartbeat").json()["job"]):
        time.sleep(0.02)
    return job


def column(scan, name, **options):
    return tsr_jax.survey(scan, **options).segments[name].to_pylist()


def test_consistency_follows_edits_and_so_does_the_survey(scan, workbench):
    before = scan.read_bytes()
    with workbench(scan) as api:
        assert alarms(api.get("state").json()) == [96]
        assert alarms(post(api, "brush", **dash(83, 86))) == []
        state = post(api, "fill", **pixel(32), **span(0, 90), erase=True, by_daylight=False)
        assert alarms(state) == [44]
        assert alarms(post(api, "undo_or_redo", undo=True, revision=state["revision"])) == []
        assert "Another tab" in refusal(api, "undo_or_redo", undo=True, revision=state["revision"])
    assert column(scan, "consistent") == [True] * 26
    with workbench(scan) as api:
        state = api.get("state").json()
        assert alarms(post(api, "undo_or_redo", undo=False, revision=state["revision"])) == [44]
    assert scan.read_bytes() == before


def test_fill_paints_a_dash_again_and_not_the_road(scan, workbench):
    with workbench(scan) as api:
        click = span(0, 90) | {"by_daylight": False, "erase": False}
        for erase in (True, True, False, False):
            post(api, "fill", **pixel(32.5), **click | {"erase": erase})
        assert api.get("segment", params=pixel(32)).json()["length_m"] == pytest.approx(3, abs=0.3)
        assert "stands out" in refusal(api, "fill", **pixel(26), **click)
        assert "outside the scan" in refusal(api, "brush", **dash(399, 402))


def test_types_and_dismissals_reach_the_tables(scan, workbench):
    with workbench(scan) as api:
        assert alarms(post(api, "dismiss", **pixel(97), is_false=True)) == []
        post(api, "type_range", **span(0, 40), kind="T2")
        post(api, "type_segment", **pixel(19), kind="ARROW")
        post(api, "type_segment", **pixel(300), kind="UNK")
        post(api, "type_segment", **pixel(300), kind="")
        assert "does not have" in refusal(api, "type_segment", **pixel(19), kind="T9")
    segments = tsr_jax.survey(scan).segments.to_pylist()
    assert [x["type"] for x in segments[:4] + segments[-1:]] == ["T2", "ARROW", "T2", "T1", "LC"]
    assert [x["review"] for x in segments[:7]] == ["typed"] * 3 + [""] * 3 + ["dismissed"]
    assert segments[6]["consistent"]
    with pytest.raises(tsr_jax.TsrError, match="--country that it was reviewed with"):
        tsr_jax.survey(scan, country="de")


def test_a_range_s_type_spares_the_other_half_of_a_mixed_line(tmp_path, workbench):
    marks = [(2, 118, -0.12), *roads.dashes(10, 8, 3, 10, 0.12)]
    scan = roads.write(tmp_path / "mixed.csv", roads.readings(marks, 120))
    with workbench(scan) as api:
        post(api, "type_range", **span(0, 120), kind="T2")
    assert column(scan, "type") == ["LC"] + ["T2"] * 8


def test_a_long_line_is_typed_whole_or_not_at_all(tmp_path, workbench):
    scan = roads.write(tmp_path / "long.csv", roads.readings([(2, 1590)], 1600))
    with workbench(scan) as api:
        assert "mostly" in refusal(api, "type_range", **span(400, 410), kind="UNK")
        post(api, "type_segment", **pixel(20), kind="UNK")
        assert set(api.get("kinds/3").content) == {0, 9}
        post(api, "type_range", **span(400, 410), kind="")
        assert set(api.get("kinds/3").content) == {0, 8}


def test_retraining_says_what_it_lacks(scan, workbench):
    with workbench(scan) as api:
        post(api, "check", **span(0, 300), is_checked=True)
        assert post(api, "check", **span(60, 400), is_checked=False)["checked"] == [[0, row(60)]]
        post(api, "retrain")
        assert "at least 160 m" in finished(api)["error"]


def test_no_model_overwrites_a_correction(scan, workbench, monkeypatch):
    with workbench(scan) as api:
        post(api, "check", **span(0, 40), is_checked=True)
        post(api, "type_segment", **pixel(110), kind="T2")
        post(api, "brush", **dash(83, 86))
        post(api, "check", **span(150, 400), is_checked=False)
    segmenter = type(tsr_jax.load("markings"))
    monkeypatch.setattr(segmenter, "segment", lambda _, x: np.zeros(x.rl.shape, np.float16))
    assert column(scan, "start_m") == pytest.approx([5, 18, 31, 83, 109], abs=0.3)


def test_a_changed_scan_is_noticed_and_one_saved_again_is_not(scan, workbench):
    with workbench(scan) as api:
        post(api, "brush", **dash(83, 86))
        lines = scan.read_text().splitlines()
        scan.write_text("\r\n".join(lines).replace(",", ";"))
        assert api.get("heartbeat").json()["has_changed"]
    assert all(column(scan, "consistent"))

    scan.write_text("\n".join(lines[:1] + lines[30:]))
    with pytest.raises(tsr_jax.TsrError, match="has changed since the corrections"):
        tsr_jax.survey(scan)
    with pytest.raises(tsr_jax.TsrError, match="--keep_corrections"), workbench(scan):
        pass
    with workbench(scan, keep_corrections=True) as api:
        assert alarms(api.get("state").json()) == []
    assert all(column(scan, "consistent"))


def test_a_renamed_scan_does_not_lose_its_corrections(scan, workbench):
    with workbench(scan) as api:
        post(api, "brush", **dash(83, 86))
    copy = Path(shutil.copy(scan, scan.with_name("D1.csv")))
    assert not all(column(copy, "consistent"))
    scan.unlink()
    message = r"rename .*scan\.review to D1\.review"
    for options in ({}, {"corrections": scan.with_suffix(".review")}):
        with pytest.raises(tsr_jax.TsrError, match=message):
            tsr_jax.survey(copy, **options)
    with pytest.raises(tsr_jax.TsrError, match=message), workbench(copy):
        pass
    scan.with_suffix(".review").rename(copy.with_suffix(".review"))
    assert all(column(copy, "consistent"))


def test_corrections_can_live_elsewhere_and_have_one_writer(scan, workbench, tmp_path):
    with workbench(scan, corrections=tmp_path / "mine") as api:
        post(api, "brush", **dash(83, 86))
        second = workbench(scan, corrections=tmp_path / "mine/scan.review")
        with pytest.raises(tsr_jax.TsrError, match="Another `tsr review`"), second:
            pass
    assert not scan.with_suffix(".review").exists()
    assert all(column(scan, "consistent", corrections=tmp_path / "mine"))


def test_corrections_of_format_1_open_and_a_newer_format_is_named(scan):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), scan.with_suffix(".review"))
    segments = tsr_jax.survey(scan).segments.to_pylist()
    assert [x["review"] for x in segments[:5]] == ["checked", "checked", "dismissed", "", "typed"]
    assert (len(segments), segments[2]["type"]) == (26, "T2")

    database = sqlite3.connect(folder / "corrections.db")
    database.execute("PRAGMA user_version = 3")
    database.close()
    with pytest.raises(tsr_jax.TsrError, match="upgrade tsr_jax"):
        tsr_jax.survey(scan)


@pytest.mark.parametrize("format_", ["format_1", "format_2"])
def test_a_stored_dismissal_covers_its_alarm_and_no_other(scan, workbench, format_):
    """The dash at 31 m is typed T2, and its alarm as a stray is dismissed."""
    folder = shutil.copytree(Path(__file__).with_name(format_), scan.with_suffix(".review"))
    stored = (folder / "corrections.db").read_bytes()
    with workbench(scan) as api:
        assert [round(x["at_m"]) for x in api.get("state").json()["alarms"]] == [31]
        assert alarms(api.get("state").json()) == []
        assert (folder / "corrections.db").read_bytes() == stored
        assert alarms(post(api, "type_segment", **pixel(32), kind="T3")) == [31]
    assert column(scan, "consistent")[2] is False
    with workbench(scan) as api:
        assert alarms(state := api.get("state").json()) == [31]
        assert alarms(post(api, "undo_or_redo", undo=True, revision=state["revision"])) == []
    assert column(scan, "review")[2] == "dismissed"
    with contextlib.closing(sqlite3.connect(folder / "corrections.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


@pytest.mark.parametrize(
    ("kind", "expected", "is_covered"),
    [
        ("T1", "a gap of 10 m, not 23.0 m: 1 dash is missing", True),
        ("T1", "a gap of 10 m, not 23.4 m: 1 dash is missing", True),
        ("T1", "a gap of 10 m, not 25.0 m: 1 dash is missing", False),
        ("T1", "a dash of 3 m, not 23.0 m", False),
        ("T2", "a gap of 10 m, not 23.0 m: 1 dash is missing", False),
    ],
)
def test_an_alarm_is_the_same_if_only_a_row_s_length_differs(kind, expected, is_covered):
    dismissal = Dismissal("T1", "a gap of 10 m, not 23.0 m: 1 dash is missing")
    assert dismissal.covers(kind, expected) == is_covered


def test_a_request_that_comes_again_or_late_is_not_applied(scan, workbench):
    def send(number, path, **body):
        return api.post(path, json=body, headers={"Idempotency-Key": f"tab:{number}"})

    with workbench(scan) as api:
        first = send(1, "brush", **dash(83, 86)).json()
        assert alarms(post(api, "brush", **dash(82, 87, erase=True))) == [96]
        assert send(1, "brush", **dash(83, 86)).json() == first
        send(2, "check", **span(0, 10), is_checked=True)
        assert "overtaken" in send(1, "brush", **dash(83, 86)).json()["detail"]
        assert alarms(api.get("state").json()) == [96]


def test_a_model_on_offer_goes_only_when_it_is_discarded(scan, workbench):
    result = scan.with_suffix(".review") / "retraining/result.json"
    result.parent.mkdir(parents=True)
    result.write_text('{"paint": {}}')
    with workbench(scan) as api:
        post(api, "stop")
        assert "on offer" in refusal(api, "retrain")
        assert result.exists()
        post(api, "discard")
    assert not result.exists()


def test_exports_hold_the_corrections(scan, workbench):
    with workbench(scan) as api:
        post(api, "export_stretches")
        assert "checked first" in finished(api)["error"]
        post(api, "type_range", **span(170, 225), kind="T2")
        post(api, "check", **span(50, 240), is_checked=True)
        post(api, "export_report", interval_m=50, pixels=True)
        assert "pixels.csv" in finished(api)["result"]["files"]
        assert len(api.get("exported/intervals.csv").text.splitlines()) == 1 + 8
        assert api.get("exported/segments.csv").text.count('"T2"') == 12
        post(api, "export_stretches")
        folder = finished(api)["result"]["folder"]
    scores = tsr_jax.evaluate("markings", folder).to_dict()
    assert (scores["km"], scores["pixel_f1"]) == (0.19, pytest.approx(1, abs=0.01))
    assert scores["confusion"]["T2"]["T3"] == 12


def test_incremental_updates_equal_a_full_recomputation(tmp_path):
    rng, path = np.random.default_rng(0), tsr_jax.simulate(tmp_path, km=4, seed=1, fault_share=0.1)
    review = ScanReview(Surveyor.of(), Place(path))
    for turn in range(16):
        rows, channels = np.nonzero(review.overview.kinds % 255)
        y, x = rng.choice(np.stack([rows, channels], -1)).tolist()
        edits = [
            lambda tools, y=y, x=x: tools.fill(
                y, x, slice(y - 20, y + 20), erase=True, by_daylight=False
            ),
            lambda tools, y=y, x=x: tools.type_of_segment(y, x, "T3"),
            lambda tools, y=y, x=x: tools.brush(
                [(y - i, x) for i in range(min(y, 20))], erase=False
            ),
        ]
        if turn % 4 == 3:
            review.undo_or_redo(undo=True, revision=review.history.revision)
        else:
            review.edit(edits[turn % 4])
    whole = Overview.of(review.corrected, review.corrected.findings(review.surveyor.checker), {})
    review.close()
    assert review.overview.alarms == whole.alarms
    np.testing.assert_array_equal(review.overview.kinds, whole.kinds)


def test_only_its_own_page_is_answered(scan, workbench, tmp_path):
    with workbench(scan) as api:
        for headers in (
            {"Host": "rebound.example:8000"},
            {"Origin": "http://127.0.0.1:9000"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert api.post("brush", json=dash(83, 86), headers=headers).status_code == 403
        assert api.get("http://127.0.0.1:8000/api/state").status_code == 403
        assert api.post("brush", content=b" " * (9 << 20)).status_code == 413
        for path in ("view/%2e%2e/opening.py", "api/exported/%2e%2e%2fscan.csv", "api/photo/0"):
            assert api.get(f"http://localhost:8000/key/{path}").status_code in (400, 404)
        assert not api.get("state").json()["can_undo"]


def photo(path, position=None):
    exif = Image.Exif()
    if position:
        tags = {1: "N", 2: (position[0], 0, 0), 3: "E", 4: (position[1], 0, 0)}
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(tags)
    Image.new("RGB", (8, 6)).save(path, "JPEG", exif=exif)


@pytest.mark.parametrize(
    ("names", "table"),
    [
        (("cam_40m.jpg", "120,0 M.JPG"), None),
        (("00040.jpg", "00120.jpg"), None),
        (("IMG_0002.jpg", "IMG_0001.jpg"), None),
        (("b.jpg", "a.jpg"), "Photo;Distance (m)\nA.JPG;120\nb.jpg;40,0\n"),
    ],
)
def test_photos_are_placed_by_name_position_or_table(tmp_path, names, table):
    scan, folder = roads.scan([], 200, origin=roads.PARIS), tmp_path / "photos"
    folder.mkdir()
    for name, metres in zip(names, (40, 120), strict=True):
        photo(folder / name, scan.position[row(metres)].tolist() if "IMG" in name else None)
    photo(tmp_path / "outside.jpg")
    (folder / "80m.jpg").symlink_to(tmp_path / "outside.jpg")
    if table:
        (folder / "photos.csv").write_text(table)
    assert [(x.row, x.path.name) for x in place_photos(folder, scan)] == [
        (100, names[0]),
        (300, names[1]),
    ]


def test_frame_numbers_are_not_taken_for_distances(tmp_path):
    for number in range(3):
        photo(tmp_path / f"{number}.jpg")
    with pytest.raises(tsr_jax.TsrError, match="1250m"):
        place_photos(tmp_path, roads.scan([], 200))
