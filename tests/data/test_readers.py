from pathlib import Path

import pytest

from tests.box_files import write
from tests.data.test_tables import workbook
from tests.samples import write_images
from tsr_jax import TsrError
from tsr_jax.data import class_names
from tsr_jax.data.readers import open_dataset, unlabelled


def labels(data, split="train"):
    return {Path(name).name: label for name, label, _ in open_dataset(data).read(split).examples}


def tracks(data):
    return [example.track for example in open_dataset(data).read("train").examples]


@pytest.fixture
def official(tmp_path):
    root = tmp_path / "GTSRB"
    frames = ["00001/00000_00000", "00001/00000_00001", "00014/00000_00000"]
    write_images(root, *(f"Final_Training/Images/{frame}.ppm" for frame in frames))
    write_images(root, "Final_Test/Images/00000.png")
    (root / "Final_Test/Images/GT-final_test.test.csv").write_text("Filename;Width\n00000.ppm;4")
    return root


def test_official_gtsrb_has_meanings_and_tracks_that_restart_in_each_class(official):
    for data in (official, official.parent, official / "Final_Training/Images"):
        examples = open_dataset(data).read("train").examples
        assert [example.label for example in examples] == ["speed_limit_30"] * 2 + ["stop"]
        assert examples[0].track == examples[1].track != examples[2].track


def test_a_test_table_without_labels_names_the_file_needed(official):
    with pytest.raises(TsrError, match=r"unpack GT-final_test\.csv"):
        labels(official, "test")
    (official.parent / "GT-final_test.csv").write_text("Filename;ClassId\r\n00000.ppm;13\r\n")
    assert labels(official, "test") == {"00000.png": "give_way"}
    assert open_dataset(official).read("test").tracks_withheld


def test_kaggle_gtsrb_whole_or_by_split(tmp_path):
    write_images(tmp_path, "train/10/00010_00000_00000.png", "test/00000.png", "Meta/10.png")
    (tmp_path / "Train.csv").write_text("ClassId,Path\n10,Train/10/00010_00000_00000.png")
    (tmp_path / "Test.csv").write_text("ClassId,Path\n2,Test/00000.png")
    assert labels(tmp_path) == {"00010_00000_00000.png": "no_overtaking_trucks"}
    for data in (tmp_path, tmp_path / "test", tmp_path / "Test.csv"):
        assert labels(data, "test") == {"00000.png": "speed_limit_50"}


def test_btsc_is_named_but_a_look_alike_is_not(tmp_path):
    write_images(tmp_path, "Training/00021/00017_00000.ppm", "Training/00021/00017_00001.ppm")
    (tmp_path / "Training/00022").mkdir()
    assert set(labels(tmp_path).values()) == {"00021"}
    (tmp_path / "Training/Readme.txt").write_text("BelgiumTSC")
    assert set(labels(tmp_path).values()) == {"stop"}
    assert len(set(tracks(tmp_path))) == 1


def test_tsrd_takes_the_class_from_the_name(tmp_path):
    write_images(tmp_path, "tsrd-train/052_0001.png", "TSRD-Test/004_1_0001_1_j.png")
    assert labels(tmp_path) == {"052_0001.png": "stop"}
    assert labels(tmp_path, "test") == {"004_1_0001_1_j.png": "speed_limit_50"}


def test_benchmarks_have_their_number_of_distinct_classes():
    sizes = [len(set(names)) for names in (class_names.GTSRB, class_names.BTSC, class_names.TSRD)]
    assert sizes == [43, 62, 58]


def test_numeric_folders_match_numeric_labels(tmp_path):
    write_images(tmp_path, *(f"train/{i}/{i}.png" for i in range(12)), "test/a.png", "test/b.png")
    (tmp_path / "test.csv").write_text("filename;label\na.png;10\nb.png;2,0")
    classes = class_names.distinct_classes(labels(tmp_path).values())
    assert classes == tuple(map(str, range(12)))
    assert class_names.class_indices([*labels(tmp_path, "test").values()], classes).tolist() == [
        10,
        2,
    ]


def test_spellings_of_a_class_are_one_class():
    typed = ["stop", "Stop", "Stop", "3.1", "3.10", "U\u0308", "Ü", "007", "7"]
    assert class_names.distinct_classes(typed) == ("3.1", "3.10", "007", "Stop", "Ü")


def test_a_class_named_train_is_not_a_split(tmp_path):
    write_images(tmp_path, "train/a.png", "stop/b.png")
    assert labels(tmp_path) == {"a.png": "train", "b.png": "stop"}


def test_predictions_beside_class_folders_are_not_labels(tmp_path):
    write_images(tmp_path, "stop/a.png", "yield/b.png")
    (tmp_path / "out.csv").write_text("path,label,confidence\nstop/a.png,yield,0.5")
    assert labels(tmp_path) == {"a.png": "stop", "b.png": "yield"}


def test_subfolders_of_a_class_are_tracks(tmp_path):
    write_images(tmp_path, "a/1/x.png", "a/1/y.png", "b/1/x.png", "b/z.png")
    first, second, third, fourth = tracks(tmp_path)
    assert first == second != third
    assert fourth == ""


def test_a_table_with_splits_tracks_repeats_and_windows_paths(tmp_path):
    write_images(tmp_path, "img/a.png", "img/b.png", "img/c.png")
    (tmp_path / "labels.csv").write_text(
        "path,label,track,split\nIMG\\A.PNG,x,7,Training\nimg/a.png,x,7,train\n"
        "img/b.png,y,7,train\nimg/c.png,y,8,val\n"
    )
    assert labels(tmp_path) == {"a.png": "x", "b.png": "y"}
    assert tracks(tmp_path) == ["x/7", "y/7"]
    assert labels(tmp_path, "validation") == {"c.png": "y"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "no rows"),
        ("a.png,,train", "line 2: the label is empty"),
        ("a.png,x,train\na.png,y,train", "line 3: a.png is labelled both x and y"),
        ("a.png,x,later", "line 2: the split"),
        ("elsewhere.png,x,train", "elsewhere.png is not found"),
        ("a.png,x,test", "no train split"),
    ],
)
def test_bad_tables_name_the_line(tmp_path, rows, message):
    write_images(tmp_path, "a.png")
    (tmp_path / "t.csv").write_text(f"path,label,split\n{rows}")
    with pytest.raises(TsrError, match=message):
        labels(tmp_path / "t.csv")


def test_missing_empty_and_unlabelled_folders_are_errors(tmp_path):
    with pytest.raises(TsrError, match="no such folder"):
        labels(tmp_path / "missing")
    with pytest.raises(TsrError, match="no labelled images"):
        labels(tmp_path)
    write_images(tmp_path, "a.png")
    with pytest.raises(TsrError, match="have no labels"):
        labels(tmp_path)


def test_a_name_is_looked_up_under_tsr_data(tmp_path, monkeypatch):
    write_images(tmp_path, "mine/stop/a.png")
    monkeypatch.setenv("TSR_DATA", str(tmp_path))
    assert labels("mine") == {"a.png": "stop"}


def test_split_folders_are_never_taken_for_classes(tmp_path):
    write_images(tmp_path / "flat", "train/a.png", "test/b.png")
    with pytest.raises(TsrError, match="have no labels"):
        labels(tmp_path / "flat")
    write_images(tmp_path / "prefixed", "seg_train/stop/a.png", "seg_test/stop/b.png")
    assert labels(tmp_path / "prefixed") == {"a.png": "stop"}
    write_images(tmp_path / "inside", "stop/train/a.png", "stop/test/b.png")
    with pytest.raises(TsrError, match="a split inside a class"):
        labels(tmp_path / "inside")


@pytest.mark.parametrize(
    "table",
    [
        "path,label\ntrain/a.png,stop\ntest/b.png,stop",
        "path,label,set\na.png,stop,train\nb.png,,test",
    ],
)
def test_one_table_for_all_splits_keeps_test_images_out_of_training(tmp_path, table):
    write_images(tmp_path, "train/a.png", "test/b.png")
    (tmp_path / "labels.csv").write_text(table)
    assert labels(tmp_path) == {"a.png": "stop"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path,label,split\na.png,stop,test", "in a table named for train"),
        ("filename,class,xmin,ymin,xmax,ymax\na.png,stop,0,0,2,2", "gives boxes"),
    ],
)
def test_a_table_that_means_something_else_is_refused(tmp_path, table, message):
    write_images(tmp_path, "a.png")
    (tmp_path / "train.csv").write_text(table)
    with pytest.raises(TsrError, match=message):
        labels(tmp_path)


def test_tracks_of_a_table_in_any_spelling_or_from_its_subfolders(tmp_path):
    paths = ["a.png", "b.png", "c.png", "x/t/d.png", "x/t/e.png", "x/images/f.png"]
    write_images(tmp_path, *paths)
    rows = map(",x,".join, zip(paths, ["1", "1.0", "NA", "", "", ""], strict=True))
    (tmp_path / "labels.csv").write_text("\n".join(["path,label,track", *rows]))
    folder = str(tmp_path / "x/t")
    assert tracks(tmp_path) == ["x/1", "x/1", "", folder, folder, ""]


@pytest.mark.parametrize("name", ["{}_img", "{}2017", "{}set", "Signs{}", "final_{}_images"])
def test_split_folders_in_any_spelling(tmp_path, name):
    train, test = name.format("Train"), name.format("Test")
    write_images(tmp_path, f"{train}/stop/a.png", f"{test}/stop/b.png")
    assert (labels(tmp_path), labels(tmp_path, "test")) == ({"a.png": "stop"}, {"b.png": "stop"})


@pytest.mark.parametrize(
    "paths",
    [
        ("train_img/a.png", "test_img/b.png"),
        ("train/a.png", "val/b.png"),
        ("stop/a.png", "yield/b.png", "test_images/c.png"),
        ("stop/a.png", "stop/day/test2/b.png"),
    ],
)
def test_a_split_is_no_class_and_in_no_class(tmp_path, paths):
    write_images(tmp_path, *paths)
    with pytest.raises(TsrError, match=r"no labels|no train split|inside a class"):
        labels(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "stop/a.png 0", "test.txt": "yield/a.png 1"},
        {"meta/test.txt": "yield/a"},
        {"splits.json": '{"stop/a.png": "train", "yield/a.png": "test"}'},
        {"about.csv": "path,split\nstop/a.png,train\nyield/a.png,test"},
        {"labels.csv": "path,label\nstop/a.png,stop\nyield/a.png,yield", "test.txt": "yield/a.png"},
        {"labels.csv": "path,label,is_train\nstop/a.png,stop,1\nyield/a.png,yield,0"},
        {"labels.csv": "path,label,Usage\nstop/a.png,stop,Training\nyield/a.png,yield,Test"},
        {"labels_train.csv": "path,label\nstop/a.png,stop"}
        | {"test_list.csv": "path,label\nyield/a.png,yield"},
    ],
)
def test_lists_and_columns_divide_crops(tmp_path, files):
    write_images(write(tmp_path, files), "stop/a.png", "yield/a.png")
    assert (labels(tmp_path), labels(tmp_path, "test")) == ({"a.png": "stop"}, {"a.png": "yield"})
    if "labels_train.csv" not in files:
        assert [Path(x.name).parent.name for x in unlabelled.read(tmp_path).examples] == ["stop"]


def test_a_list_of_another_folder_s_names_takes_nothing_from_training(tmp_path):
    write_images(write(tmp_path, {"test.txt": "1.png"}), "train/stop/1.png", "test/stop/1.png")
    assert labels(tmp_path) == labels(tmp_path, "test") == {"1.png": "stop"}
    assert [Path(x.name).parts[-3] for x in unlabelled.read(tmp_path).examples] == ["train"]


@pytest.mark.parametrize(("name", "given"), [("labels", ""), ("train", ""), ("list", "list.xlsx")])
def test_a_workbook_is_a_table(tmp_path, name, given):
    write_images(write(tmp_path, {f"~${name}.xlsx": "\3Zoe"}), "img/a.png", "img/b.png")
    rows = [["Path", "Label"], ["img/a.png", "Überholverbot"], ["img/b.png", 50]]
    workbook(tmp_path / f"{name}.xlsx", Crops=rows)
    assert labels(tmp_path / given) == {"a.png": "Überholverbot", "b.png": "50"}
