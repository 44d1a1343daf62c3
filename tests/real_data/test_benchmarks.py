"""The public data sets, in folders under $TSR_DATA. A test skips if its folder is not there."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pytest

import tsr_jax
from experiments.adaptation import unknown
from experiments.markings import freeway
from tsr_jax.data import class_names
from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.listing import Example
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.splitting import splits
from tsr_jax.data.tabular import tables
from tsr_jax.geo.gpx import read_gpx
from tsr_jax.signs.drawings import load_drawings

pytestmark = pytest.mark.real_data


def folder(name):
    if not (os.environ.get("TSR_DATA") and Path(os.environ["TSR_DATA"], name).is_dir()):
        pytest.skip(f"$TSR_DATA/{name} is not there")
    return Path(os.environ["TSR_DATA"], name)


def decoded(name, split):
    return decode_all(open_dataset(folder(name)).read(split), 40)


@pytest.mark.parametrize(
    ("name", "train", "test", "classes"),
    [("gtsrb", 39_209, 12_630, 43), ("btsc", 4_575, 2_520, 62), ("tsrd", 4_170, 1_994, 58)],
)
def test_published_counts(name, train, test, classes):
    data = decoded(name, "train")
    assert (len(data), len(decoded(name, "test")), len(set(data.labels))) == (train, test, classes)
    assert "stop" in data.labels


@pytest.mark.parametrize("name", ["formats/gtsrb_official", "formats/btsc_original"])
def test_the_publishers_layouts(name):
    train, test = decoded(name, "train"), decoded(name, "test")
    assert len(train) + len(test) == len(list(folder(name).rglob("*.ppm")))
    assert all(example.track for example in train.examples)
    assert not any(label.isdigit() for label in train.labels + test.labels)


def test_gtsrb_tracks_and_repeats():
    train, test = decoded("gtsrb", "train"), decoded("gtsrb", "test")
    assert len({example.track for example in train.examples}) == 1307
    assert np.isin(test.digests, train.digests).sum() == 8
    held = splits.choose_validation(train, 0.1, seed=0)
    assert held.mean() == pytest.approx(0.1, abs=0.01)
    assert len(set(train.select(held).labels)) == 43


@pytest.mark.parametrize("name", ["gtsrb", "btsc"])
@pytest.mark.parametrize(
    ("pattern", "most_with_a_mate"),
    [("sign{track}_frame{row}", 0), ("IMG_{row}", 0.25), ("{digest:x}x", 0.35)],
)
def test_renamed_tracks_stay_mostly_on_one_side(name, pattern, most_with_a_mate):
    data = decoded(name, "train")
    assert not splits.lacking_tracks(data).any()
    tracks = np.unique([x.track for x in data.examples], return_inverse=True)[1]
    renamed = [
        Example(f"{x}/{pattern.format(track=tracks[i], row=i, digest=data.digests[i])}.jpg", x)
        for i, x in enumerate(data.labels)
    ]
    data = dataclasses.replace(data, examples=renamed)
    groups = splits.inferred_groups(data, 0.1)
    choices = [splits.choose_validation(data, 0.1, seed, groups) for seed in range(5)]
    with_a_mate = np.mean([np.isin(tracks[x], tracks[~x]).mean() for x in choices])
    print(f"{np.mean(choices):.1%} held out, {with_a_mate:.1%} of them with a mate in training")
    assert with_a_mate <= most_with_a_mate
    assert 0.1 <= np.mean(choices) <= 0.14


@pytest.mark.parametrize(("name", "stated"), [("signs", 0.9957), ("signs_drawn", 0.9721)])
def test_shipped_models_score_what_the_docs_say(name, stated):
    assert tsr_jax.evaluate(name, folder("gtsrb")).accuracy == pytest.approx(stated, abs=0.003)


def test_national_drawings_load_but_for_the_malformed_one(log):
    assert set(load_drawings(str(folder("drawings/gtsrb")), 48).labels) == set(class_names.GTSRB)
    assert len(load_drawings(str(folder("drawings/FR")), 48).labels) > 50
    assert "FR_B55.svg is left out" in log.text


def test_a_short_run_learns_belgian_signs(tmp_path):
    tsr_jax.train(tmp_path, folder("btsc"), steps=250, batch_size=64)
    assert tsr_jax.evaluate(tmp_path, folder("btsc")).accuracy > 0.9


def test_a_short_adaptation_learns_chinese_signs(tmp_path):
    settings = {"drawings": "catalogue:china", "rounds": 1, "steps": 40, "batch_size": 64}
    adapted = tsr_jax.adapt("signs", folder("tsrd"), tmp_path, **settings)
    assert (len(adapted.pool), [each.kept for each in adapted.rounds]) == (1672, [True, True])
    before, after = (
        tsr_jax.evaluate(x, folder("tsrd"), split="train") for x in ("signs", tmp_path)
    )
    assert after.accuracy > before.accuracy


@pytest.mark.parametrize("name", ["btsc", "tsrd"])
def test_adapting_names_more_known_signs_and_hardly_more_others(name, tmp_path):
    paths = [x.name for x in open_dataset(folder(name)).read("train").examples[::8]]
    tables.write_table(tmp_path / "pool.csv", [("path",), *zip(map(os.path.abspath, paths))])
    classes = tsr_jax.adapt(
        "signs", tmp_path / "pool.csv", tmp_path / "out", rounds=1
    ).model.classes
    before, after = (unknown.answers(x, folder(name), classes) for x in ("signs", tmp_path / "out"))
    assert after["named_rightly"] > before["named_rightly"]
    assert after["others_named"] <= before["others_named"] + 0.1


@pytest.mark.parametrize(
    ("name", "split", "scenes", "boxes"),
    [
        ("gtsdb", "train", 600, 851),
        ("formats/yolo_roboflow", "valid", 5, 4),
        ("formats/yolo_roboflow", "train", 11, 7),
        ("formats/yolo_roboflow", "test", 3, 2),
        ("formats/coco_roboflow", "train", 11, 19),
        ("formats/coco_roboflow", "valid", 6, 6),
        ("formats/voc", "train", 8, 10),
    ],
)
def test_boxes_as_people_have_them(name, split, scenes, boxes):
    read = open_scenes(folder(name)).read(split).examples
    assert (len(read), sum(len(x.labels) for x in read)) == (scenes, boxes)


@pytest.mark.parametrize(("name", "boxes"), [("gt_urjc_train.txt", 30), ("gt_with_header.txt", 29)])
def test_other_copies_of_gtsdb_s_table(name, boxes):
    listed = open_scenes(folder("formats/gtsdb_gt") / name).splits["train"]().images
    assert sum(len(x.boxes) for x in listed) == boxes


def test_a_drive_s_clip_photos_and_track():
    drive = folder("formats/drive")
    found = tsr_jax.load("detector").detect(drive / "two_signs.mp4")
    assert len({x.track for x in found}) >= 2
    assert [bool(images.position(x)) for x in (drive / "geotagged").iterdir()] == [True] * 4
    assert len(read_gpx(drive / "car.gpx")[0]) == 104


def test_the_shipped_detector_finds_and_names_german_signs():
    scores = tsr_jax.evaluate("detector", folder("gtsdb")).to_dict()
    assert scores["ap50_any_sign"] >= 0.96
    assert scores["map50_common"] >= 0.95
    assert scores["found_and_named"] >= 0.9
    assert scores["false_alarms_per_scene"] <= 0.2


def test_the_lane_lines_of_a_dashcam_clip_are_one_line_and_its_dashes(tmp_path):
    folder("formats")
    counts = freeway.survey_lines(tmp_path)
    assert counts["solid"] == {"LC": 1}
    assert counts["dashed"] == {"broken": pytest.approx(19, abs=1)}
