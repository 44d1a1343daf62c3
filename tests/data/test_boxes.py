import numpy as np
import pytest
from PIL import Image

from tests.box_files import BOX, LAYOUTS, ROW, coco, voc, write, yolo
from tsr_jax import TsrError
from tsr_jax.data.boxes import has_boxes, open_scenes
from tsr_jax.data.boxes.scene_cache import cache_scenes
from tsr_jax.data.media import images


def read(root, split="train"):
    scenes = open_scenes(root).read(split).examples
    return [(x.labels, x.boxes_xyxy.round(3).tolist()) for x in scenes]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_box(tmp_path, layout):
    assert read(write(tmp_path, LAYOUTS[layout])) == [(["stop"], [BOX])]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (yolo(f"{ROW}\n1 60 35 40 30"), r"a\.txt, line 2: these look like pixels"),
        (yolo("1 0.3 0.35 -0.2 0.3"), r"a\.txt, line 1: the box's size is negative"),
        (yolo("1 0.3 nan 0.2 0.3"), r"a\.txt, line 1: .* not a number"),
        (yolo("2 0.3 0.35 0.2 0.3"), r"a\.txt, line 1: there is no class 2"),
        (yolo("stop 0.3 0.35 0.2 0.3"), r"a\.txt, line 1: not a class id"),
        ({"data.yaml": "names: [a]", "images/a.png": None}, "no image has a label file"),
        ({"x.json": coco(category_id=5), "a.png": None}, "annotation 0: its category_id, 5"),
        ({"x.json": coco(size=(100, 100)), "a.png": None}, "labels are for 100x100 pixels"),
        ({"x.json": coco()[:-3], "a.png": None}, "not whole JSON"),
        ({"x.json": coco(), "y.json": coco(), "a.png": None}, "are not two splits"),
        ({"x.json": coco()}, "None of the 1 images can be read"),
        ({"gt.txt": "1.ppm;1;1;9;9;4\n1.ppm;1;1;9;9", "1.png": None}, r"gt\.txt, line 2: not"),
        ({"gt.txt": "1.ppm;1;1;9;9;43", "1.png": None}, "no class 43"),
        ({"a.xml": voc()[:-5], "a.png": None}, "not in VOC's format"),
        ({"train/a.xml": voc(), "test/a.png": None}, "test folder, but has training labels"),
        ({"stop/a.png": None, "data.yaml": "names: [stop]"}, "holds no boxes"),
    ],
)
def test_bad_labels_are_refused_with_the_place_and_the_reason(tmp_path, files, message):
    with pytest.raises(TsrError, match=message):
        read(write(tmp_path, files))


def test_empty_and_missing_label_files_are_scenes_without_signs(tmp_path, log):
    more = {"train/images/b.png": None, "train/labels/b.txt": "", "train/images/c.png": None}
    assert [labels for labels, _ in read(write(tmp_path, yolo(ROW) | more))] == [["stop"], [], []]
    assert "1 images without labels" in log.text


def test_boxes_are_cut_to_the_image_and_crowds_are_ignored(tmp_path):
    write(tmp_path, {"c/x.json": coco(bbox=[-9, 80, 30, 30], iscrowd=1), "c/a.png": None})
    write(tmp_path, {"v/a.xml": voc("<difficult>1</difficult>"), "v/a.png": None})
    crowd, difficult = (open_scenes(tmp_path / x).read("train") for x in "cv")
    assert crowd.examples[0].boxes_xyxy.tolist() == [[0, 80, 21, 100]]
    assert crowd.classes == ["stop"]
    assert crowd.examples[0].is_ignored.tolist() == difficult.examples[0].is_ignored.tolist() == [1]


def test_gtsdb_tests_on_scenes_from_600(tmp_path):
    write(tmp_path, {"gt.txt": "00600.ppm;40;20;79;49;14", "00599.png": None, "00600.png": None})
    assert (read(tmp_path), read(tmp_path, "test")) == ([([], [])], [(["stop"], [BOX])])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_are_upright_whichever_way_the_labelling_tool_held_the_photo(
    tmp_path, orientation, suffix
):
    photo, exif, name = Image.new("L", (200, 100)), Image.Exif(), f"a.{suffix}"
    photo.paste(255, BOX)
    exif[0x0112] = orientation
    photo.save(tmp_path / name, exif=exif)
    left, top, right, bottom = Image.fromarray(
        images.decode(tmp_path / name)[..., 0] > 128
    ).getbbox()
    upright = coco(name, (100, 200), bbox=[left, top, right - left, bottom - top])
    for labels in (coco(name), upright):
        assert read(write(tmp_path, {"x.json": labels})) == [
            (["stop"], [[left, top, right, bottom]])
        ]


def test_crops_with_notes_beside_them_have_no_boxes(tmp_path):
    assert not has_boxes(write(tmp_path, {"stop/a.png": None, "stop/a.txt": "a red sign"}))


def test_the_store_gives_the_decoder_s_pixels_and_names_a_truncated_scene(tmp_path, log):
    write(tmp_path, {"gt.txt": "1.ppm;1;1;9;9;4"})
    pixels = np.random.default_rng(0).integers(0, 255, (90, 300, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "1.png")
    write(tmp_path, {"2.png": (tmp_path / "1.png").read_bytes()[:999]})
    (stored,) = cache_scenes(open_scenes(tmp_path).read("train").examples)
    np.testing.assert_array_equal(stored.levels[0][20:999], images.decode(tmp_path / "1.png")[20:])
    means = pixels.reshape(30, 3, 100, 3, 3).mean((1, 3))
    np.testing.assert_allclose(stored.levels[1][:], means, atol=1)
    assert "2.png is left out" in log.text
