"""Copies and runs of frames stay on one side of a split, whatever their names."""

import hashlib
import io
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests import samples
from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.splitting import frame_names, similarity, splits
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.detection.training import training_data as on_scenes
from tsr_jax.signs import training_data
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Architecture, SignRecipe
from tsr_jax.training.kind import Plan

NAMES = {
    "frames": lambda sign, frame: f"sign{sign}_frame{frame:03d}",
    "running numbers": lambda sign, frame: f"IMG_{100 * sign + frame:04d}",
    "hashes": lambda sign, frame: hashlib.md5(b"%d %d" % (sign, frame)).hexdigest(),
}


def frames(seed, count, size=(48, 48), step=1.0):
    """A red disc before a backdrop of its own, ever nearer, with shake, noise and JPEG's loss."""
    rng = np.random.default_rng(seed)
    view = Image.fromarray(rng.integers(30, 220, (7, 7, 3), np.uint8)).resize((100, 100), 3)
    ImageDraw.Draw(view).ellipse((28, 28, 72, 72), "white", "red", 6)
    for frame in range(count):
        margins = 6 + step * frame + np.tile(rng.uniform(-2, 2, 2), 2) * [1, 1, -1, -1]
        seen = view.resize(size, box=(*margins[:2], *(100 - margins[2:])))
        noisy = rng.normal(np.asarray(seen) * rng.uniform(0.9, 1.1), 4).clip(0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(file := io.BytesIO(), "JPEG")
        yield file.getvalue()


def write_crops(root, name, signs, count):
    """Gives the sign that each file shows."""
    shown = {}
    for sign in signs:
        (folder := root / "ab"[sign % 2]).mkdir(parents=True, exist_ok=True)
        for frame, content in enumerate(frames(sign, count)):
            (path := folder / f"{name(sign, frame)}.jpg").write_bytes(content)
            shown[str(path)] = sign
    return shown


def write_scenes(root, name, clips, count, step=1.0):
    root.mkdir(exist_ok=True)
    shown = {}
    for clip in clips:
        for frame, content in enumerate(frames(clip, count, (96, 64), step)):
            (path := root / f"{name(clip, frame)}.jpg").write_bytes(content)
            shown[str(path)] = clip
    images = [{"id": x, "file_name": x} for x in shown]
    boxes = [{"image_id": x, "category_id": 0, "bbox": [30, 20, 36, 24]} for x in shown]
    content = {"images": images, "annotations": boxes, "categories": [{"id": 0, "name": "a"}]}
    (root / "boxes.json").write_text(json.dumps(content))
    return shown


def crops(root, size=32, begun_on=""):
    preprocessing = Preprocessing.of(Architecture(image_size=size))
    return training_data.load(Plan(SignRecipe(), root, resumed_fingerprint=begun_on), preprocessing)


def sides(data, shown):
    if isinstance(data, on_scenes.DetectionData):
        return ([shown[x.scene.name] for x in part] for part in (data.train, data.validation))
    return ([shown[x.name] for x in part.examples] for part in (data.train, data.validation))


@pytest.mark.parametrize("name", NAMES)
def test_frames_of_a_sign_stay_on_one_side(tmp_path, name):
    shown = write_crops(tmp_path, NAMES[name], range(20), 8)
    train, validation = sides(crops(tmp_path), shown)
    assert not set(train) & set(validation)
    assert {sign % 2 for sign in validation} == {0, 1}
    assert 16 <= len(validation) <= 48
    assert len(train) + len(validation) == 160


@pytest.mark.parametrize("name", NAMES)
def test_frames_of_a_clip_stay_on_one_side(tmp_path, name):
    shown = write_scenes(tmp_path, NAMES[name], range(8), 8)
    train, validation = sides(on_scenes.load(Plan(DetectorRecipe(), tmp_path)), shown)
    assert not set(train) & set(validation)
    assert (len(train), len(validation)) == (56, 8)


@pytest.mark.parametrize("name", ["{:03d}", "IMG_{:04d}", "frame_{:06d}", "2024_{}", "a ({})"])
def test_running_numbers_on_different_signs_are_no_run(tmp_path, name):
    shown = write_crops(tmp_path, lambda sign, _: name.format(sign), range(120), 1)
    _, validation = sides(crops(tmp_path), shown)
    assert 8 <= len(validation) <= 24


def test_a_class_of_two_signs_gives_none(tmp_path):
    shown = write_crops(tmp_path, NAMES["hashes"], [0, 2, *range(1, 12, 2)], 12)
    _, validation = sides(crops(tmp_path), shown)
    assert len(validation) == 12
    assert validation[0] % 2 == 1


def test_of_one_long_drive_a_part_is_held_out(tmp_path):
    shown = write_scenes(tmp_path, lambda view, x: f"drive_frame{4 * view + x}", range(15), 4)
    train, validation = sides(on_scenes.load(Plan(DetectorRecipe(), tmp_path)), shown)
    assert 3 <= len(validation) <= 12
    assert not set(train) & set(validation)


@pytest.mark.parametrize("name", ["s{}_frame{}", "{}_jpg.rf.a{}", "{}_aug{}", "pole{}_{}"])
def test_names_join_what_pixels_do_not(tmp_path, name):
    paths = {f"{c}/{name.format(x, y)}.png": (c, x) for c in "ab" for x in range(9) for y in (1, 2)}
    samples.write_images(tmp_path, *paths)
    train, validation = sides(crops(tmp_path), {str(tmp_path / x): y for x, y in paths.items()})
    assert validation
    assert not set(train) & set(validation)


def test_a_gap_in_the_frames_starts_another_run():
    names = [f"drive_frame{x}" for x in (12, 10, 11, 500, 501)]
    assert [x.members.tolist() for x in frame_names.series(names)] == [[1, 2, 0], [3, 4]]


def test_the_split_is_the_same_at_every_image_size(tmp_path):
    write_crops(tmp_path, NAMES["hashes"], range(60), 2)
    assert crops(tmp_path, 16).fingerprint() == crops(tmp_path, 32).fingerprint()


def test_near_duplicates_of_training_images_leave_a_given_validation_split(tmp_path, log):
    def with_a_copy(root, shown):
        first, last = (min(x for x in shown if shown[x] == sign) for sign in (0, 10))
        Image.open(first).save(last, quality=60)
        return root

    name = NAMES["running numbers"]
    (tmp_path / "scenes").mkdir()
    for kind, write in (("crops", write_crops), ("scenes", write_scenes)):
        root = tmp_path / kind
        shown = write(root / "train", name, range(10), 1) | write(
            root / "val", name, range(10, 14), 1
        )
        with_a_copy(root, shown)
        data = crops(root) if kind == "crops" else on_scenes.load(Plan(DetectorRecipe(), root))
        assert sorted(list(sides(data, shown))[1]) == [11, 12, 13]
    assert log.text.count("Left out: 1 validation images that nearly repeat") == 2


def test_a_run_that_was_split_by_equal_pixels_alone_keeps_its_split(tmp_path):
    write_crops(tmp_path, NAMES["frames"], range(8), 8)
    whole = decode_all(open_dataset(tmp_path).read("train"), 40)
    held = splits.choose_validation(whole, 0.1, 0)
    begun = training_data.SignData("", ("a", "b"), whole.select(~held), whole.select(held))
    assert crops(tmp_path).fingerprint() != begun.fingerprint()
    assert crops(tmp_path, begun_on=begun.fingerprint()[:16]).fingerprint() == begun.fingerprint()
    assert crops(tmp_path, begun_on="other").fingerprint() == crops(tmp_path).fingerprint()


def test_among_many_the_trees_find_nearly_every_twin():
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(0, 20, (2500, 32)), 2, 0) + rng.normal(0, 1, (5000, 32))
    ours, theirs = similarity.neighbours(vectors.astype(np.int8))
    assert len(np.unique(ours[ours // 2 == theirs // 2])) >= 0.99 * 5000
