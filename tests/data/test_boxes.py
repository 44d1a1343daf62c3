import json

import numpy as np
import pytest
from PIL import Image

from tsr_jax import TsrError
from tsr_jax.data import images
from tsr_jax.data.boxes import has_boxes, open_scenes
from tsr_jax.data.boxes.store import store_all

BOX = [40, 20, 80, 50]
ROW = "1 0.3 0.35 0.2 0.3"


def write(root, files):
    """Text, or for `None` an image of 200x100."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (200, 100), "grey").save(root / name)
        else:
            (root / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def read(root, split="train"):
    scenes = open_scenes(root).read(split).examples
    return [(x.labels, x.boxes_xyxy.round(3).tolist()) for x in scenes]


def coco(name="a.png", size=(200, 100), **changes):
    image = {"id": 0, "file_name": name, "width": size[0], "height": size[1]}
    box = {"id": 0, "image_id": 0, "category_id": 1, "bbox": [40, 20, 40, 30], **changes}
    categories = [{"id": 0, "name": "signs"}, {"id": 1, "name": "stop", "supercategory": "signs"}]
    return json.dumps({"images": [image], "annotations": [box], "categories": categories})


def voc(more=""):
    edges = "<xmin>41</xmin><ymin>21.0</ymin><xmax>80</xmax><ymax>50</ymax>"
    sign = f"<object><name> stop </name>{more}<bndbox>{edges}</bndbox></object>"
    return f'\n<?xml version="1.0"?><annotation><filename>old.jpg</filename>{sign}</annotation>'


def yolo(row):
    description = "train: ../train/images\nnames: [no, stop]"
    return {"data.yaml": description, "train/images/a.png": None, "train/labels/a.txt": row}


_TT100K = {
    "category": "stop",
    "bbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True)),
}
LAYOUTS = {
    "gtsdb": {"gt.txt": "#Img;left\r\n00001.ppm;40;20;79;49;14 \r\n\r\n" * 2, "00001.png": None},
    "gtsdb in a subfolder": {
        "Full/GT.TXT": "00001.ppm,,40.0,20,79,49,14.0",
        "Full/00001.JPG": None,
    },
    "tt100k": {
        "annotations.json": json.dumps(
            {
                "types": ["stop", "ph4.5"],
                "imgs": {
                    "7": {"path": "train/7.jpg", "objects": [_TT100K]},
                    "8": {"path": "other/8.jpg"},
                },
            }
        ),
        "train/7.jpg": None,
    },
    "coco from roboflow": {"train/_annotations.coco.json": coco(), "train/a.png": None},
    "coco's own": {"annotations/instances_train2017.json": coco(), "train2017/a.png": None},
    "coco with foreign paths": {"result.json": coco("C:\\me\\A.PNG"), "images/a.png": None},
    "coco of larger images": {
        "x.json": coco(size=(400, 200), bbox=[80, 40, 80, 60]),
        "a.png": None,
    },
    "voc": {"annotations/a.xml": voc(), "images/a.png": None},
    "voc with lists": {
        "VOC/Annotations/a.xml": voc(),
        "VOC/Annotations/b.xml": voc(),
        "VOC/JPEGImages/a.jpg": None,
        "VOC/JPEGImages/b.jpg": None,
        "VOC/ImageSets/Main/train.txt": "a\n",
        "VOC/ImageSets/Main/val.txt": "b\n",
    },
    "voc with one folder of images": {
        "labels/train/a.xml": voc(),
        "labels/val/b.xml": voc(),
        "images/a.jpg": None,
        "images/b.jpg": None,
    },
    "yolo": yolo(ROW),
    "yolo, untidy": yolo("\ufeff\r\n1  0.3\t0.35 0.2 0.3 \r\n\r\n"),
    "yolo with a confidence": yolo(f"{ROW} 0.87"),
    "yolo with decimal commas": yolo(ROW.replace(".", ",")),
    "yolo with commas": yolo(ROW.replace(" ", ",")),
    "yolo polygon": yolo("1 0.2 0.2 0.4 0.3 0.3 0.5"),
    "yolo from darknet": {"classes.txt": "no\nstop\n", "a.txt": ROW, "a.png": None},
    "yolo with a list in each folder": {
        "test/classes.txt": "stop\nno",
        "test/b.png": None,
        "train/classes.txt": "no\nstop",
        "train/a.txt": ROW,
        "train/a.png": None,
    },
    "yolo with darknet's lists": {
        "signs.names": "no\nstop",
        "train.txt": "data/JPEGImages/a.png",
        "test.txt": "data/JPEGImages/b.png",
        "JPEGImages/a.png": None,
        "JPEGImages/b.png": None,
        "labels/a.txt": ROW,
    },
    "voc of two years": {
        "2007/Annotations/a.xml": voc(),
        "2007/JPEGImages/a.jpg": None,
        "2007/ImageSets/Main/trainval.txt": "day/a",
        "2012/ImageSets/Main/trainval.txt": "",
    },
    "coco named for its folder": {"train_annotations.json": coco(), "train/images/a.png": None},
    "yolo with a foreign root": {
        "signs.yml": "path: /elsewhere\ntrain: images/train\nnames:\n  0: no\n  1: stop",
        "images/train/a.png": None,
        "labels/train/a.txt": ROW,
    },
}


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
        ({"train/a.xml": voc(), "test/a.png": None}, "None of the 1 images"),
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
    (stored,) = store_all(open_scenes(tmp_path).read("train").examples)
    np.testing.assert_array_equal(stored.levels[0][20:999], images.decode(tmp_path / "1.png")[20:])
    means = pixels.reshape(30, 3, 100, 3, 3).mean((1, 3))
    np.testing.assert_allclose(stored.levels[1][:], means, atol=1)
    assert "2.png is left out" in log.text
