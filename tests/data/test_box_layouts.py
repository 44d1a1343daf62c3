"""Whatever a data set says of its splits, its pictures and its shapes is followed or refused."""

import json
from pathlib import Path

import pytest
from PIL import Image

import tsr_jax
from tests import samples
from tests.box_files import BOX, ROW, coco, cvat, labelme, voc, write, yolo
from tsr_jax import TsrError
from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.readers import open_dataset
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.jobs.training import choose_recipe


def names(root, file=""):
    """Each split's images."""
    data = open_scenes(root / file)
    found = {split: data.read(split).examples for split in data.splits}
    return {
        split: [Path(x.name).resolve().relative_to(root).as_posix() for x in scenes]
        for split, scenes in found.items()
    }


def boxes(root):
    return [x.boxes_xyxy.round(2).tolist() for x in open_scenes(root).read("train").examples]


def coco_of(*images):
    content = json.loads(coco())
    content["images"] = [{"id": number, **image} for number, image in enumerate(images)]
    return json.dumps(content)


A, B = "images/a.png", "images/b.png"
HEADER = "path,label,xmin,ymin,xmax,ymax"
FORMATS = {
    "voc": {"xml/a.xml": voc(), "xml/b.xml": voc()},
    "labelme": {"json/a.json": labelme(), "json/b.json": labelme()},
    "yolo": {"labels/a.txt": ROW, "labels/b.txt": ROW},
    "coco": {"all.json": coco_of({"file_name": "a.png"}, {"file_name": "b.png"})},
    "cvat": {"annotations.xml": cvat(images=('name="a.png"', 'name="b.png"'))},
    "table": {"all.csv": f"{HEADER}\na.png,stop,40,20,80,50\nb.png,stop,40,20,80,50"},
}
LISTS = {
    "voc's": {"ImageSets/Main/train.txt": "a", "ImageSets/Main/test.txt": "b"},
    "a class's": {"ImageSets/Main/stop_train.txt": "a  1", "ImageSets/Main/stop_test.txt": "b -1"},
    "darknet's": {"train.txt": "/home/me/images/a.png", "test.txt": "C:\\me\\images\\B.PNG\r\n"},
    "darknet's, by a description": {"x.data": "train = 1.txt\ntest=2.txt", "1.txt": A, "2.txt": B},
    "test alone": {"splits/test_list.txt": "b.png"},
    "json": {"split.json": '{"train": ["a"], "test": ["b.png"]}'},
    "yaml": {"set.yaml": f"train: [{A}]\ntest-dev: 2.txt", "2.txt": B},
    "a table": {"about.csv": "file;Usage\na.png;Training\nb.png;Test"},
    "any heading": {"about.csv": "file,kind,part of\na.png,x,train\nb.png,y,test"},
    "two columns": {"train_test_split.txt": "a.png train\nb.png test"},
}


@pytest.mark.parametrize("lists", LISTS)
@pytest.mark.parametrize("labels", FORMATS)
def test_lists_divide_every_format(tmp_path, labels, lists):
    write(tmp_path, FORMATS[labels] | LISTS[lists] | {A: None, B: None})
    assert names(tmp_path) == {"train": [A], "test": [B]}


@pytest.mark.parametrize(
    "folder",
    [
        "{}_img",
        "{}2017",
        "images/{}",
        "{}Set",
        "Scenes-{}/day",
        "{}/train_station",
        "{}/test_drive",
    ],
)
@pytest.mark.parametrize("labels", FORMATS)
def test_the_images_folders_divide_every_format(tmp_path, labels, folder):
    first, second = f"{folder.format('train')}/a.png", f"{folder.format('Test')}/b.png"
    write(tmp_path, FORMATS[labels] | {first: None, second: None})
    assert names(tmp_path) == {"train": [first], "test": [second]}


@pytest.mark.parametrize(
    "labels",
    [
        {"x.json": coco_of({"file_name": A, "split": "train"}, {"file_name": B, "split": "Test"})},
        {"x.json": coco_of({"file_name": A, "is_train": 1}, {"file_name": B, "is_train": 0})},
        {"train.json": coco_of({"file_name": A}, {"file_name": B, "usage": "test"})},
        {"trainval.json": coco_of({"file_name": A}, {"file_name": B}), "test.txt": "b"}
        | {"train.txt": "a"},
        {"TrainSet.json": coco_of({"file_name": A}), "eval.json": coco_of({"file_name": B})},
        {"x.xml": cvat(images=('name="a.png" subset="Train"', 'name="b.png" subset="Test"'))},
        {"x.csv": f"{HEADER},set\n{A},stop,40,20,80,50,train\n{B},,,,,,test"},
    ],
)
def test_fields_and_the_label_files_names_divide(tmp_path, labels):
    assert names(write(tmp_path, labels | {A: None, B: None})) == {"train": [A], "test": [B]}


def test_lists_tell_frames_of_one_name_apart_by_their_folders(tmp_path):
    for day, split in (("monday", "train"), ("friday", "test")):
        frames = [f"{day}/frame_{x}" for x in range(3)]
        write(tmp_path, {f"ImageSets/Main/{split}.txt": "\n".join(frames)})
        write(tmp_path, {f"Annotations/{x}.xml": voc() for x in frames})
        write(tmp_path, {f"JPEGImages/{x}.jpg": None for x in frames})
    assert names(tmp_path) == {
        "train": [f"JPEGImages/monday/frame_{x}.jpg" for x in range(3)],
        "test": [f"JPEGImages/friday/frame_{x}.jpg" for x in range(3)],
    }
    (tmp_path / "JPEGImages/monday/frame_0.jpg").unlink()
    assert names(tmp_path)["train"] == [f"JPEGImages/monday/frame_{x}.jpg" for x in (1, 2)]


def test_the_files_own_names_divide(tmp_path):
    stems = ("train_1", "test_1")
    write(tmp_path, {f"{x}.xml": voc() for x in stems} | {f"{x}.png": None for x in stems})
    assert names(tmp_path) == {"train": ["train_1.png"], "test": ["test_1.png"]}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"train.txt": "a\nb", "test.txt": "b"}, r"b\.png is a training image by .* test image by"),
        ({"test.txt": "17\n18"}, r"test\.txt seems to divide the images"),
        ({"split.mat": b"\1"}, r"split\.mat seems to divide the images"),
        ({"x.csv": "path,split\na.png,0\nb.png,1"}, "line 2: the split is '0'"),
        ({"xml/c.xml": voc(), "test/c.png": None}, "is in no train, validation or test split"),
        ({"xml/c.xml": voc(), "test/c.png": None, "train.txt": "a\nc"}, "test image by its folder"),
        ({"old/a.xml": voc("<difficult>1</difficult>")}, r"are both for .*a\.png"),
    ],
)
def test_a_split_that_cannot_be_followed_is_refused(tmp_path, more, message):
    with pytest.raises(TsrError, match=message):
        names(write(tmp_path, FORMATS["voc"] | {A: None, B: None} | more))


@pytest.mark.parametrize(
    "other",
    ["AnnotationsVisualization/a.png", "SegmentationClass/a.png", "a_copies/a.png", "xml/a.png"],
)
@pytest.mark.parametrize("labels", FORMATS)
def test_previews_and_masks_are_not_the_scenes(tmp_path, labels, other):
    scenes = ["JPEGImages/a.png", "JPEGImages/b.png"]
    write(tmp_path, FORMATS[labels] | dict.fromkeys([*scenes, other, "JPEGImages/a_mask.png"]))
    assert names(tmp_path) == {"all": scenes}


def test_of_two_pictures_the_labels_may_name_one_or_neither(tmp_path):
    write(tmp_path, {"a.xml": voc(), "one/a.png": None, "one/a.jpg": None})
    assert names(tmp_path) == {"all": ["one/a.jpg"]}
    (tmp_path / "two").mkdir()
    Image.new("RGB", (200, 100), "red").save(tmp_path / "two/a.jpg")
    with pytest.raises(TsrError, match=r"could be for .*one/a\.jpg or for .*two/a\.jpg"):
        names(tmp_path)


def test_a_label_file_finds_the_images_beside_its_folder(tmp_path):
    write(tmp_path, {"annot-json/train.json": coco(), "JPEGImages/a.png": None})
    assert names(tmp_path, "annot-json/train.json") == {"all": ["JPEGImages/a.png"]}


def in_voc(shape):
    return {"a.xml": f"<annotation><object><name>stop</name>{shape}</object></annotation>"}


def tags(parent, **values):
    return f"<{parent}>{''.join(f'<{x}>{y}</{x}>' for x, y in values.items())}</{parent}>"


def in_yolo(row, description=""):
    return {"a.txt": row, "data.yaml": f"names: [no, stop]\n{description}"}


# `BOX` on its side, which a quarter turn brings back.
SIDEWAYS = [45, 15, 30, 40]
CORNERS = [[40, 20], [80, 20], [80, 50], [40, 50]]
QUARTER = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
SHAPES = {
    "keypoints": in_yolo(f"{ROW} 0.3 0.3 0.3 0.9", "kpt_shape: [2, 2]"),
    "visible keypoints": in_yolo(f"{ROW} 0.3 0.3 2 0 0 0", "kpt_shape: [2, 3]"),
    "undeclared keypoints": in_yolo(f"{ROW} 0.2 0.2 0.4 0.2 0.4 0.5 0.2 0.5"),
    "undeclared visible keypoints": in_yolo(f"{ROW} 0.3 0.3 2 0.3 0.9 1"),
    "an oriented box": in_yolo("1 0.3 0.2 0.4 0.35 0.3 0.5 0.2 0.35", "task: obb"),
    "coco's rotation": {"x.json": coco(bbox=SIDEWAYS, attributes={"rotation": 90.0})},
    "coco's corners": {"x.json": coco(bbox=BOX, bbox_mode=0)},
    "coco's outline": {"x.json": coco(bbox=[], segmentation=[[40, 20, 80, 30, 50, 50]])},
    "coco's angle and outline": {
        "x.json": coco(bbox=[*SIDEWAYS, 1.57], segmentation=[[40, 20, 80, 20, 80, 50, 40, 50]])
    },
    "coco's keypoints": {"x.json": coco(keypoints=[1, 1, 2], attributes={"rotation": 0})},
    "robndbox": in_voc(tags("robndbox", cx=60, cy=35, w=30, h=40, angle=1.570796)),
    "voc's rotation": in_voc(tags("bndbox", xmin=46, ymin=16, xmax=75, ymax=55) + QUARTER),
    "voc's polygon": in_voc(tags("polygon", x1=40, y1=20, x2=80, y2=30, x3=50, y3=50)),
    "voc's part": {"a.xml": voc(f"<part>{tags('bndbox', xmin=1, ymin=1, xmax=9, ymax=9)}</part>")},
    "labelme's corners": {"a.json": labelme(("rotation", CORNERS, {"direction": 0.3}))},
    "labelme's keypoint": {"a.json": labelme(("rectangle", CORNERS), ("point", [[1, 1]]))},
    "labelme's parts": {
        "a.json": labelme(*(("polygon", x, {"group_id": 0}) for x in (CORNERS[:2], CORNERS[2:])))
    },
    "cvat's rotation": {
        "x.xml": cvat('<box label="stop" xtl="45" ytl="15" xbr="75" ybr="55" rotation="90"/>')
    },
    "cvat's ellipse": {
        "x.xml": cvat('<ellipse label="stop" cx="60" cy="35" rx="15" ry="20" rotation="270"/>')
    },
    "cvat's polygon": {"x.xml": cvat('<polygon label="stop" points="40,20;80,30;50,50"/>')},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_its_upright_box(tmp_path, shape):
    assert boxes(write(tmp_path, SHAPES[shape] | {"a.png": None})) == [[BOX]]


def test_a_circle_and_a_box_at_an_angle(tmp_path):
    write(tmp_path, {"c/a.json": labelme(("circle", [[60, 35], [66, 43]])), "c/a.png": None})
    assert boxes(tmp_path / "c") == [[[50, 25, 70, 45]]]
    # The sides of a 3-4-5 triangle: 40 * 0.8 + 30 * 0.6 across, and 40 * 0.6 + 30 * 0.8 down.
    write(tmp_path, {"r/x.json": coco(attributes={"rotation": 36.8699}), "r/a.png": None})
    assert boxes(tmp_path / "r") == [[[35, 11, 85, 59]]]


def test_a_small_polygon_near_the_middle_is_no_box_with_keypoints(tmp_path):
    assert boxes(write(tmp_path, yolo("1 0.5 0.5 0.55 0.5 0.55 0.6 0.5 0.6"))) == [
        [[100, 50, 110, 60]]
    ]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (in_yolo(f"{ROW} 30"), "line 1: the last number, 30, is no confidence"),
        (in_yolo(f"{ROW} 0.5", "task: obb"), "line 1: its last number, 0.5, turns the box"),
        ({"x.json": coco(bbox=[*SIDEWAYS, 1.57])}, "its fifth number, 1.57, turns the box"),
        ({"x.json": coco(angle=30)}, "its angle, 30, turns the box"),
        ({"x.json": coco(bbox_mode="XYWHA_ABS")}, "its bbox is not left, top, width and height"),
        ({"x.json": coco(bbox=[0.2, 0.2, 0.2, 0.3])}, "give the boxes in the image's pixels"),
        ({"a.xml": voc("<rotation>30</rotation>")}, "its rotation, 30, turns the box"),
        ({"a.json": labelme(("cuboid", CORNERS))}, "shape 1: a cuboid is not read"),
        ({"x.csv": f"{HEADER},angle\na.png,stop,40,20,80,50,9"}, "line 2: its angle, 9, turns"),
    ],
)
def test_a_shape_that_is_left_open_is_refused(tmp_path, labels, message):
    with pytest.raises(TsrError, match=message):
        boxes(write(tmp_path, labels | {"a.png": None}))


UNREAD = {
    "Create ML": {"x.json": '[{"image": "a.png", "annotations": [{"coordinates": {"x": 1}}]}]'},
    "Label Studio": {"x.json": '[{"annotations": [{"result": [{"type": "rectanglelabels"}]}]}]'},
    "VIA": {"via.csv": "filename,region_shape_attributes\na.png,{}"},
    "Supervisely": {"monday/ann/a.png.json": '{"objects": [{"points": {"exterior": []}}]}'},
    "KITTI": {"monday/a.txt": "stop 0.00 0 -1.5 40.0 20.0 80.0 50.0 1 1 1 0 0 9 0.1"},
    "unknown format": {"x.jsonl": '{"image": "a.png", "objects": {"bbox": [[40, 20, 40, 30]]}}'},
    "unknown table": {"x.csv": "image,x,y,width,height,label\na.png,40,20,40,30,stop"},
    "headerless": {"x.txt": "monday/a.png 40,20,80,50,0"},
    "tracks": {"x.xml": '<annotations><track><box frame="0"/></track></annotations>'},
}
DAYS = {"monday/a.png": None, "friday/b.png": None}


@pytest.mark.parametrize("name", UNREAD)
def test_boxes_that_have_no_reader_are_refused_by_name(tmp_path, name):
    with pytest.raises(TsrError, match=name):
        tsr_jax.train(tmp_path / "run", write(tmp_path / "data", UNREAD[name] | DAYS))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_rows_of_boxes_are_recognised_in_any_encoding(tmp_path, encoding):
    samples.write_classes(tmp_path, samples.CLASSES[:1], count=1, seed=0)
    (image,) = tmp_path.glob("*/*")
    image.with_suffix(".txt").write_text("10 20 30 40\n", encoding=encoding)
    with pytest.raises(TsrError, match="an unknown text format"):
        open_scenes(tmp_path)


@pytest.mark.parametrize("labels", [*UNREAD.values(), *FORMATS.values()])
def test_scenes_never_become_class_folders(tmp_path, labels):
    assert choose_recipe(None, write(tmp_path, labels | DAYS), {}) is RECIPES["detector"]
    with pytest.raises(TsrError, match="these are scenes"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    "beside",
    [
        {"monday/a.json": '{"flags": {"stop": true}, "shapes": [], "imagePath": "a.png"}'},
        {"monday/a.json": '{"geometry": {"coordinates": [2.35, 48.85]}, "width": 200}'},
        {"monday/GT.csv": "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2\na.png;9;9;1;1;8;8"},
        {"found.csv": "path,frame,label,confidence,x1,y1,x2,y2\na.png,0,stop,0.9,1,1,8,8"},
        {"test_notes.txt": "The crops of friday are rather dark."},
    ],
)
def test_crops_with_other_files_beside_them_stay_crops(tmp_path, beside):
    assert choose_recipe(None, write(tmp_path, beside | DAYS), {}) is RECIPES["signs"]
    assert len(open_dataset(tmp_path).read("train").examples) == 2


def test_of_two_formats_the_one_that_labels_every_image_is_read(tmp_path, log):
    write(tmp_path, FORMATS["labelme"] | {"xml/a.xml": voc(), A: None, B: None})
    assert boxes(tmp_path) == [[BOX], [BOX]]
    assert "Reading the LabelMe labels, and not others such as" in log.text
    (tmp_path / "json/a.json").unlink()
    with pytest.raises(TsrError, match="export them all in one format"):
        boxes(tmp_path)


def test_a_damaged_labelme_file_is_no_empty_scene(tmp_path):
    write(tmp_path, FORMATS["labelme"] | {"json/b.json": "", A: None, B: None})
    with pytest.raises(TsrError, match=r"b\.json is not whole JSON"):
        boxes(tmp_path)


def test_a_note_with_a_split_in_its_name_is_no_list(tmp_path):
    note = {"test_notes.txt": "TODO\nmore photos at night", "a.png": None, "b.png": None}
    write(tmp_path, next(iter(FORMATS.values())) | note)
    assert names(tmp_path) == {"all": ["a.png", "b.png"]}


def test_a_table_s_image_size_scales_its_boxes_and_any_column_may_divide(tmp_path):
    with Image.new("RGB", (200, 100)) as image:
        for name in "ab":
            image.save(tmp_path / f"{name}.png")
    rows = "a.png,stop,20,10,20,15,100,50,train\nb.png,stop,20,10,20,15,100,50,test"
    header = "image_name,label,bbox_x,bbox_y,bbox_width,bbox_height,image_width,image_height,type"
    (tmp_path / "all.csv").write_text(f"{header}\n{rows}")
    assert boxes(tmp_path) == [[[40, 20, 80, 50]]]
    assert names(tmp_path) == {"train": ["a.png"], "test": ["b.png"]}


def test_coco_s_tags_divide_and_its_areas_give_corners_away(tmp_path):
    tagged = (
        {"file_name": f"{x}.png", "tags": [y]} for x, y in zip("ab", ("train", "test"), strict=True)
    )
    content = json.loads(coco_of(*tagged))
    write(tmp_path, {"all.json": json.dumps(content), A: None, B: None})
    assert names(tmp_path) == {"train": [A], "test": [B]}
    content["annotations"][0] |= {"bbox": [40, 20, 80, 50], "area": 1200}
    (tmp_path / "all.json").write_text(json.dumps(content))
    with pytest.raises(TsrError, match="two corners"):
        boxes(tmp_path)


def test_a_list_of_classes_that_contradicts_the_description_is_refused(tmp_path):
    lists = {"data.yaml": "names: [stop, give_way]", "labels/classes.txt": "give_way\nstop"}
    write(tmp_path, FORMATS["yolo"] | lists | {A: None, B: None})
    with pytest.raises(TsrError, match="different orders"):
        boxes(tmp_path)
