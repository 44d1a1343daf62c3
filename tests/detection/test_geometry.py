"""Boxes, tiles, targets and training crops."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax.data.boxes.scene_cache import CachedScene
from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.data.media.images import pyramid
from tsr_jax.detection import boxes
from tsr_jax.detection.inference import tiles
from tsr_jax.detection.inference.detections import Detections
from tsr_jax.detection.recipe import Camera, DetectorRecipe
from tsr_jax.detection.training import copy_paste, targets
from tsr_jax.detection.training.crop_sampler import Crop, CropSampler, Mined
from tsr_jax.detection.training.training_data import DetectionData
from tsr_jax.models import detector

_nms = jax.jit(lambda x: boxes.nms(x, np.ones(20, bool), max_iou=0.4))


def test_overlaps_by_hand():
    one, other = np.float32([[0, 0, 4, 4], [2, 0, 6, 4]])
    assert boxes.iou(one, other) == pytest.approx(1 / 3)
    assert boxes.ciou(one, other) == pytest.approx(1 / 3 - 4 / (36 + 16), abs=1e-5)


@given(st.integers(0, 1000))
def test_nms_is_greedy(seed):
    corners, sides = np.random.default_rng(seed).uniform(5, 40, (2, 20, 2)).astype("f")
    found, kept = np.hstack([corners, corners + sides]), []
    for index, box in enumerate(found):
        if not (boxes.iou(box, found[kept]) > 0.4).any():
            kept.append(index)
    assert np.flatnonzero(_nms(found)).tolist() == kept


@given(
    st.integers(20, 3300), st.integers(20, 1700), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1)
)
def test_some_tile_sees_any_sign_whole_and_at_a_size_that_was_taught(width, height, size, x, y):
    side = 12 * (min(width, height) / 12) ** size
    corner = np.array([x * (width - side), y * (height - side)])
    box, views = np.concatenate([corner, corner + side]), 0
    for tile in tiles.cover(np.zeros((height, width, 3), np.uint8), 64):
        assert max(tile.pixels.shape) <= 1536
        seen = (box / tile.scale - np.tile(tile.corner_xy, 2))[None]
        if tile.is_responsible(seen)[0]:
            views += 1
            assert 12 - 1e-6 <= side / tile.scale <= 77
            assert (seen >= 0).all()
            assert (seen[0, 2:] <= np.add(tile.pixels.shape[1::-1], 1e-6)).all()
            np.testing.assert_allclose(tile.in_frame(seen)[0], box, atol=0.01)
    assert views


def test_targets_by_hand():
    grid = detector.build("compact", 1, 5, None).grid(128, 128)
    given = {
        (3, 8, 35, 32): 4,  # Its centre is (19, 20), in column 2 and row 2.
        (120, 60, 150, 90): 1,  # Mostly out of view.
        (60, 100, 70, 110): 2,  # Tiny.
        (0, 0, 300, 300): 3,  # Left to a smaller level.
        (60, 60, 90, 90): targets.EMPTY,
    }
    target = jax.jit(lambda *x: targets.assign(*x, grid, 128, 64))(
        np.float32(list(given)), np.array(list(given.values()))
    )
    positive, negative = (np.reshape(x, (16, 16)) for x in target[:2])
    assert np.argwhere(positive).tolist() == [[2, 1], [2, 2]]
    assert target.labels[2 * 16 + 1] == 4
    assert not negative[[9, 13], [15, 8]].any()
    assert negative[9, 9]
    assert negative.sum() == 256 - 2 - 5 - 4


def test_crops_keep_boxes_on_their_signs_unmirrored_and_carry_ignore_regions():
    pixels = np.zeros((500, 700, 3), np.uint8)
    pixels[100:250, 300:375, 0] = pixels[100:250, 375:450, 1] = pixels[400:430, 50:80, 2] = 255
    scene = Scene("", np.float32([[300, 100, 450, 250]]), ["left"], np.zeros(1, bool), (700, 500))
    mined = Detections(
        np.float32([[50, 400, 80, 430]]), np.ones(1), np.ones((1, 0)), *np.zeros((2, 1))
    )
    stored, seen = CachedScene(scene, pyramid(pixels, 160), 0), set()
    data = DetectionData("", ("left",), train=[stored], validation=[])
    sample = CropSampler(DetectorRecipe(), data, Mined(mined, mined))
    for seed in range(60):
        crop = sample(np.random.default_rng(seed))
        for box, label in zip(crop.boxes_xyxy, crop.labels, strict=True):
            if label != targets.EMPTY and box.min() >= 0 and box.max() <= 128:
                masks = [
                    crop.image[..., channel] > 150 for channel in ((0, 1) if label == 0 else (2,))
                ]
                rows, columns = np.nonzero(np.any(masks, 0))
                extent = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                np.testing.assert_allclose(box, extent, atol=2)
                middles = [np.nonzero(mask)[1].mean() for mask in masks]
                assert all(a < b for a, b in itertools.pairwise(middles))
                seen.add(label)
    assert seen == {0, targets.IGNORED}


def test_a_painted_drawing_fills_its_box_and_is_not_mirrored():
    drawing = np.zeros((1, 24, 24, 4), np.uint8)
    drawing[:, 1:-1, 1:12], drawing[:, 1:-1, 12:-1] = (255, 0, 0, 255), (0, 0, 255, 255)
    nothing, place = (np.zeros((0, 4)), np.zeros(0, int)), np.float32([[20, 10, 50, 40]])
    crop = Crop(np.zeros((64, 64, 3), np.uint8), *nothing, drawing, place, np.array([3]))
    paint = jax.jit(jax.vmap(lambda key: copy_paste.augment_crop(key, crop, Camera(noise=0))))
    for image, (box,), (label,) in zip(
        *jax.device_get(paint(jax.random.split(jax.random.key(0), 12)))[:3], strict=True
    ):
        rows, columns = np.nonzero(image.max(-1) > 0.15 * image.max())
        assert (
            boxes.iou(
                box, np.float32([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            )
            > 0.7
        )
        redness = (image[..., 0] - image[..., 2]).sum(0)
        assert redness[:35].sum() > redness[35:].sum()
        assert label == 3
