"""The effects of the detector's copy-paste, against arithmetic."""

import jax
import numpy as np
import pytest
from scipy import ndimage

from tests.augment.scripted import assert_close, flat, with_draws
from tsr_jax.detection.recipe import Camera
from tsr_jax.detection.training import copy_paste
from tsr_jax.detection.training.crop_sampler import Crop

NOTHING = Camera().override(dict.fromkeys(Camera().to_dict(), 0))
# Draws at which `random_paint`, the wear and `random_homography` change nothing.
PAINT, WEAR, STILL = [0.5, 0.5, 0.5, 2 / 3, 0.5], [0, 0, 0, 0], 0
COLOUR = np.array([0.6, 0.4, 0.2])
DRAWING = np.zeros((12, 12, 4), "f")
DRAWING[2:10, 5:10] = *COLOUR, 1


def test_darken_scales_the_chosen_drawings_by_their_chroma():
    drawings = np.uint8([[[[255, 51, 51, 200], [90, 90, 90, 200]]]] * 2)
    draws = np.reshape([[0.4, 0.6], [0.4, 0.4]], (2, 2, 1, 1, 1))
    dark, kept = with_draws([draws], copy_paste._darken, drawings, chance=0.5)
    assert_close(dark, [[148.92, 29.784, 29.784, 200], [90, 90, 90, 200]])
    assert_close(kept, drawings[1])


@pytest.mark.parametrize(
    ("is_decoy", "colour"), [(False, COLOUR), (True, np.array([0.4125, 0.2875, 0.1625]) + 0.125)]
)
def test_a_drawing_is_shrunk_lit_unevenly_and_blanked_if_a_decoy(is_decoy, colour):
    own = [1, 1, 1, 0.5, 0.5, 1, 0.5, 0, 0.5, 0.5]
    draws = [own, PAINT, *WEAR, np.reshape([0, 0.75], (2, 1, 1)), STILL]
    face, box = with_draws(draws, copy_paste._augment_drawing, DRAWING, is_decoy)
    where = 5.5 + 1.2 * (np.indices((12, 12)) - 5.5)
    alpha = ndimage.map_coordinates(DRAWING[..., 3], where, order=1)[..., None]
    assert_close(face, alpha * [*0.85 * colour, 1])
    assert_close(box, np.array([-1, -3, 3, 3]) / 6)


def test_a_pole_runs_down_from_the_sign_and_a_board_lies_behind_it():
    def mounted(draws, is_used=True):
        place = np.float32([30.5, 20.5]), np.float32([20, 10])
        image = jax.jit(copy_paste._add_mounting)(flat(0.1, 64), *place, draws, is_used, 0.25)
        return np.asarray(image[..., 0])

    pole = np.float32([0.625, 1, 0, 0.5, 0, 0, 1, 0])  # 2 px to each side, from row 10 down.
    assert_close(mounted(pole)[40, 27:34], [0.1, 0.175, 0.25, 0.25, 0.25, 0.175, 0.1])
    assert_close(mounted(pole)[9:12, 30], [0.1, 0.175, 0.25])
    assert_close(mounted(pole, is_used=False), 0.1)
    board = mounted(np.float32([0, 0, 1, 0, 0.2, 1, 0, 0.64]))  # Columns 6 to 54, rows 5 to 45.
    assert_close(board[20, [5, 6, 7, 53, 54, 55]], [0.1, 0.3, 0.5, 0.5, 0.3, 0.1])
    assert_close(board[[4, 5, 6, 44, 45, 46], 30], [0.1, 0.3, 0.5, 0.5, 0.3, 0.1])


def test_a_face_is_lit_blurred_and_put_in_its_place():
    draws = np.float32([0.5, 0.1, 0.5, 1, 0.5, 1, 0.5, 0])
    centre, half = np.float32([20, 12]), np.float32([5, 5])  # A pixel for each of the face's.
    result = jax.jit(copy_paste._paste)(flat(0.1, 32), DRAWING, centre, half, draws, 0.25)
    lit = (COLOUR + 0.06375) * np.exp(0.425) * 0.75 * np.exp([0.15, 0, -0.195])
    alpha = np.zeros((32, 32, 1))
    alpha[8:16, 19:24] = 1
    alpha = ndimage.gaussian_filter(alpha, (0.68125, 1.525, 0))
    assert_close(result, 0.1 * (1 - alpha) + alpha * lit, atol=1e-3)


def test_a_pasted_drawing_adds_its_own_box_and_label():
    box, place = np.float32([[1, 2, 3, 4]]), np.float32([[10, 4, 20, 24]])
    crop = Crop(flat(0, 32), box, np.array([7]), 255 * DRAWING[None], place, np.array([3]))
    draws = [np.r_[1, 1, 1, np.zeros(7)], PAINT, *WEAR, 0.5, STILL, 0.9]
    result = with_draws(draws, copy_paste._paste_all, crop)
    assert_close(result.boxes_xyxy, [[1, 2, 3, 4], [14, 8, 18, 20]])
    assert result.labels.tolist() == [7, 3]
    assert_close(ndimage.center_of_mass(result.image[..., 0]), [13.5, 15.75], atol=0.05)


@pytest.mark.parametrize(
    ("setting", "draws", "expected"),
    [
        ("shadow", [0, [0, -1, 2, 0, 0.5]], 0.65 * COLOUR),
        ("colour", [0, 7 / 11, 1], np.exp(0.1) * COLOUR),
        ("exposure", [0, [1, 0.5]], COLOUR ** np.exp(0.42)),
        ("noise", [0, 1, 1], COLOUR + 0.15 * COLOUR.std() * 3**0.5),
        ("noise", [0.6, 1, 1], COLOUR),
        ("bad_light", [0, 0.4, [0, 0, 1, 0.2], 0], 1.5 * COLOUR),
        ("bad_light", [0, 0.6, [0, 0, 1, 0.2], 0], COLOUR),
    ],
)
def test_each_camera_setting_is_the_chance_of_its_effect(setting, draws, expected):
    crop = Crop(flat(255 * COLOUR), np.zeros((0, 4)), np.zeros(0, int))
    camera = NOTHING.override({setting: 0.5})
    assert_close(with_draws(draws, copy_paste.augment_crop, crop, camera=camera).image, expected)
