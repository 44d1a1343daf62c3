"""The shipped detector on made-up photos and videos."""

import csv
import io
import json
import os
import signal

import numpy as np
import pytest
from PIL import Image

import tsr_jax
from tests import samples, scenes
from tests.processes import wait_for
from tsr_jax.cli.main import main
from tsr_jax.data.media import video
from tsr_jax.detection import boxes
from tsr_jax.detection.output.harvest import CropFolder
from tsr_jax.detection.output.recording import Recording
from tsr_jax.signs.catalogue import svg

SIZE = (250, 120)
# A blue disc with a mark that no sign has.
STRANGE = svg.document(
    '<circle r="48" fill="#1456b0" stroke="white" stroke-width="3"/>'
    '<path d="M-22,-22 22,22 M22,-22 -22,22 M-30,0 30,0" stroke="white" stroke-width="7"/>'
)


def drive(left, right, frames=8):
    """Two signs come nearer."""
    places = [(5 * n, 40 - n, 30 + 2 * n) for n in range(frames)]
    return [
        scenes.road(*SIZE, (left, 70 - x, *more), (right, 140 + x, *more)) for x, *more in places
    ]


def detect(capsys, *arguments, code=0):
    assert main(["detect", *map(str, arguments)]) == code
    printed = capsys.readouterr()
    return list(csv.DictReader(io.StringIO(printed.out))), printed.err


def overlap(found, left, top, side):
    return boxes.iou(np.array(found, float), np.array([left, top, left + side, top + side]))


def test_signs_from_16_to_700_px_come_back_in_a_large_frame_s_own_pixels():
    signs = [("no_entry", 1900, 700, 16), ("turn_left", 1000, 60, 90), ("stop", 100, 40, 700)]
    found = tsr_jax.load("detector").detect(scenes.road(2048, 768, *signs))
    assert len(found) == 3
    for meaning, *place in signs:
        (each,) = (x for x in found if x.label == meaning)
        assert overlap(each.box_xyxy, *place) > 0.65


def test_photos_are_upright_and_a_bad_one_does_not_stop_the_rest(tmp_path, capsys):
    upright, exif = scenes.road(*SIZE, ("turn_right", 180, 20, 44)), Image.Exif()
    exif[0x0112] = 6
    for folder in ("in/a", "in/b"):
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(np.rot90(upright)).save(tmp_path / folder / "x.jpg", exif=exif, quality=95)
    (tmp_path / "in/a/empty.png").touch()
    before = samples.contents(tmp_path / "in")
    rows, log = detect(capsys, tmp_path / "in", f"--out={tmp_path / 'out'}", code=1)
    assert list(rows[0]) == "path frame label confidence x1 y1 x2 y2".split()
    assert [x["label"] for x in rows] == ["turn_right"] * 2
    assert overlap(list(rows[0].values())[4:], 180, 20, 44) > 0.8
    assert "empty.png" in log
    assert [Image.open(x).size for x in (tmp_path / "out").glob("*.jpg")] == [SIZE] * 2
    assert len(json.loads((tmp_path / "out/detections.json").read_text())["annotations"]) == 2
    assert samples.contents(tmp_path / "in") == before

    assert "not an empty folder" in detect(capsys, tmp_path / "in", f"--out={tmp_path}", code=1)[1]
    with pytest.raises(tsr_jax.TsrError, match="a model's detections"):
        tsr_jax.evaluate("detector", tmp_path / "out/detections.json")


def test_a_turned_video_that_breaks_keeps_its_tracks_and_says_where(tmp_path, capsys):
    path, frames = tmp_path / "drive.mp4", drive("speed_limit_50", STRANGE, frames=12)
    scenes.write_video(path, [np.rot90(x, -1) for x in frames], 90, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    rows, log = detect(capsys, path, f"--out={tmp_path / 'out'}", code=1)
    count = len(list(video.Video(tmp_path / "out/drive.mp4")))
    assert 3 < count < 12
    assert f"broke at frame {count}," in log
    assert [int(x["frame"]) for x in rows] == sorted([*range(count)] * 2)
    with (tmp_path / "out/signs.csv").open() as file:
        assert sorted(x["label"] for x in csv.DictReader(file)) == ["speed_limit_50", "unknown"]


def test_from_drawings_and_footage_to_a_detector_that_names_a_new_sign(tmp_path, capsys):
    drawings, film = tmp_path / "drawings", tmp_path / "drive.mp4"
    samples.write_drawings(drawings, {"halt": "stop", "left": "turn_left", "yield": "give_way"})
    tsr_jax.train(
        tmp_path / "start",
        drawings=drawings,
        recipe="polynomial",
        samples_per_class=300,
        components=12,
    )
    (drawings / "=star.svg").write_text(STRANGE)
    nothing = [scenes.road(*SIZE)] * 7
    scenes.write_video(film, drive("stop", STRANGE) + nothing + drive("turn_left", "give_way"))

    assert main(["harvest", str(film), f"--out={tmp_path / 'crops'}", "--per_track=6"]) == 0
    with (tmp_path / "crops/crops.csv").open() as file:
        crops = list(csv.DictReader(file))
    assert {x["proposed"] for x in crops} == {"stop", "unknown", "turn_left", "give_way"}
    assert (len(crops), len({x["track"] for x in crops})) == (24, 4)
    for data in ("crops", "crops/crops.csv"):
        with pytest.raises(tsr_jax.TsrError, match=r"no labels|label is empty"):
            tsr_jax.train(tmp_path / "wrong", tmp_path / data)

    adapted = tsr_jax.adapt(
        tmp_path / "start", tmp_path / "crops", tmp_path / "adapted", drawings=drawings, rounds=1
    )
    assert adapted.rounds[-1].pseudo_labels.taken.sum() > 12
    assert len(set(adapted.pool.tracks)) == 4
    capsys.readouterr()
    rows, _ = detect(capsys, film, f"--classifier={tmp_path / 'adapted'}")
    assert {x["label"] for x in rows} == {"halt", "'=star", "left", "yield"}


def test_close_signs_against_the_sky_get_one_box_each_and_the_frame_none():
    names = ["speed_limit_80", "no_stopping", "pedestrian_crossing"]
    detector = tsr_jax.load("detector")
    for count, side in [(3, 80), (3, 100), (2, 60), (1, 90), (0, 0)]:
        signs = [(x, 70, 40 + (side + 8) * n, side) for n, x in enumerate(names[:count])]
        found = detector.detect(scenes.road(300, 400, *signs))
        assert [x.label for x in sorted(found, key=lambda x: x.box_xyxy[1])] == names[:count]


def test_a_time_lapse_gives_one_track_for_each_sign(tmp_path):
    names, places = ["no_entry", "give_way"], [(120, 80, 27), (150, 55, 40), (174, 5, 74)]
    nothing = [scenes.road(*SIZE)] * 2
    frames = [
        x for name in names for x in [scenes.road(*SIZE, (name, *y)) for y in places] + nothing
    ]
    scenes.write_video(tmp_path / "a.mp4", frames)
    found = tsr_jax.load("detector").detect(tmp_path / "a.mp4")
    assert [(x.track, x.label) for x in found] == [(1, names[0])] * 3 + [(2, names[1])] * 3


def test_photos_are_harvested_beside_a_video(tmp_path):
    scenes.write_video(tmp_path / "a.mp4", drive("stop", "give_way"))
    photo = scenes.road(*SIZE, ("turn_left", 20, 20, 44), ("no_entry", 120, 30, 50))
    Image.fromarray(photo).save(tmp_path / "b.png")
    for _ in range(2):  # The second finds the crops in the folder, and must not harvest those.
        proposed, crops, unreadable = tsr_jax.harvest(tmp_path, tmp_path / "crops", per_track=3)
        assert sorted(proposed) == ["give_way", "no_entry", "stop", "turn_left"]
        assert (crops, len(list(tmp_path.glob("crops/*.png"))), unreadable) == (8, 8, [])


@pytest.mark.parametrize(("command", "folder"), [("detect", Recording), ("harvest", CropFolder)])
def test_tables_are_not_written_again_until_another_input_is_finished(
    tmp_path, monkeypatch, command, folder
):
    Image.fromarray(scenes.road(*SIZE, ("stop", 20, 20, 44))).save(tmp_path / "a.png")
    writes, write = [], folder._write_tables
    monkeypatch.setattr(folder, "_write_tables", lambda self: writes.append(write(self)))
    assert main([command, str(tmp_path / "a.png"), f"--out={tmp_path / 'out'}"]) == 0
    assert len(writes) == 1


@pytest.mark.parametrize(
    ("command", "table", "how"),
    [("detect", "signs.csv", signal.SIGKILL), ("harvest", "crops.csv", signal.SIGTERM)],
)
def test_a_killed_run_keeps_its_finished_videos_and_resumes(
    tmp_path, start_tsr, capsys, monkeypatch, command, table, how
):
    first, second, out = tmp_path / "a.mp4", tmp_path / "b.mp4", tmp_path / "out"
    scenes.write_video(first, drive("stop", "give_way"))
    os.mkfifo(second)  # The command waits there.
    arguments = [command, str(first), str(second)]
    process = start_tsr(*arguments, f"--out={out}")
    wait_for(out, table, process)
    assert main([*arguments[:2], f"--out={out}"]) == 1
    assert "Another command is writing" in capsys.readouterr().err
    process.send_signal(how)
    process.wait()
    assert "give_way" in (out / table).read_text()
    assert (out / "UNFINISHED.txt").exists()

    second.unlink()
    scenes.write_video(second, drive("turn_left", "no_entry"))
    opened, original = [], video.Video
    monkeypatch.setattr(video, "Video", lambda path: opened.append(path) or original(path))
    assert main([*arguments, f"--out={out}"]) == 0
    assert opened == [second]
    resumed = capsys.readouterr().out
    assert main([*arguments, f"--out={tmp_path / 'unbroken'}"]) == 0
    assert capsys.readouterr().out.replace("unbroken", "out") == resumed
    files = [
        {x.name: x.read_bytes() for x in y.glob("[!.]*")} for y in (out, tmp_path / "unbroken")
    ]
    assert files[0].keys() == files[1].keys()
    assert files[0][table] == files[1][table]
    assert main([command, str(second), f"--out={out}"]) == 1
    assert "on other inputs" in capsys.readouterr().err
