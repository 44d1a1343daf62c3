"""Each parser that we wrote, on damaged files and on files past its limits."""

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from PIL import Image

import tsr_jax
from tests import roads
from tests.box_files import LAYOUTS, ROW, coco, voc, write, yolo
from tsr_jax import TsrError
from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.media import drawings
from tsr_jax.data.readers import open_dataset
from tsr_jax.markings.country import load_country
from tsr_jax.markings.datasets import labels
from tsr_jax.markings.scans import gpx_matching
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.markings.scans.files import read_readings
from tsr_jax.markings.survey import places
from tsr_jax.search.study import Study

FRANCE = (Path(tsr_jax.__file__).parent / "markings/countries/fr.yaml").read_text()
SCAN = "distance_m,rl_0,rl_1,rl_2,rl_3,lat,lon\n" + "".join(
    f"{0.4 * x:.1f},20,200,30,{x},48.85,2.35\n" for x in range(4)
)
POINTS = "".join(f'<trkpt lat="48.85{x}" lon="2.35"></trkpt>' for x in range(2))
SEARCH = {"format_version": 1, "space": {"ranges": [{"name": "m1", "low": 1, "high": 2}]}}


def boxes(path):
    root = next(x for x in path.parents if x.name == "root")
    for scene in open_scenes(root).read("train").examples:
        assert (np.diff(scene.boxes_xyxy.reshape(-1, 2, 2), axis=1) >= 1).all()
        assert (scene.boxes_xyxy >= 0).all()
        assert (scene.boxes_xyxy <= (200, 100, 200, 100)).all()


def scan(path):
    assert np.isfinite(read_readings(path, Columns()).distance_m).all()


def paint(path):
    shares = labels.read_paint(path, roads.readings([], 2)._replace(rl=np.zeros((5, 4))))
    assert not ((shares < 0) | (shares > 1)).any()


# The files that a parser needs, the first of which is the one to damage.
PARSERS = {
    "coco": (boxes, {"a.json": coco(), "a.png": None}),
    "tt100k": (boxes, LAYOUTS["tt100k"]),
    "voc": (boxes, LAYOUTS["voc"]),
    "labelme": (boxes, LAYOUTS["labelme"]),
    "cvat": (boxes, LAYOUTS["cvat"]),
    "table of boxes": (boxes, LAYOUTS["table"]),
    "list of a split": (boxes, {"train.txt": "images/a.png\n"} | LAYOUTS["voc"]),
    "lists in json": (boxes, {"splits.json": '{"train": ["a.png"]}'} | LAYOUTS["voc"]),
    "gtsdb": (boxes, LAYOUTS["gtsdb"]),
    "yolo's description": (boxes, yolo(ROW)),
    "yolo's rows": (boxes, {"train/labels/a.txt": ROW} | yolo(ROW)),
    "labels": (
        lambda x: open_dataset(x).read("train"),
        {"labels.csv": "path,label,track,split\na.png,stop,1,train\n", "a.png": None},
    ),
    "svg": (
        drawings.read,
        {"a.svg": '<svg xmlns="http://www.w3.org/2000/svg"><circle cx="9" cy="9" r="8"/></svg>'},
    ),
    "scan": (scan, {"a.csv": SCAN}),
    "paint": (paint, {"a.csv": "distance_m,paint_0,paint_1,paint_2,paint_3\n0,0,1,0.5,0\n"}),
    "segments": (labels.read_truth, {"a.csv": "start_m,end_m,type,consistent\n1,4,T1,true\n"}),
    "columns": (Columns.read, {"a.yaml": "distance: PK\nrl: [a, b]\nl: Lum {}\nwidth_m: 1.2"}),
    "country": (load_country, {"a.yaml": FRANCE}),
    "gpx": (
        lambda x: gpx_matching.fixes(x, np.arange(0, 111, 0.4), None),
        {"a.gpx": f'<gpx version="1.1"><trk><trkseg>{POINTS}</trkseg></trk></gpx>'},
    ),
    "listing": (
        lambda x: places.read_places(x, places.Place(Path())),
        {"a.csv": "path,road,chainage\na.csv,N7,12+340\n"},
    ),
    "search": (Study.read, {"a.json": json.dumps(SEARCH | {"terms": {}, "trials": []})}),
}
SCRAPS = [*"\"'\n\0,;:.-#&*[]{}<>/ é", "", "null", "nan", "1e999", "9" * 400, "[]", "{}", "-1"]
damage = st.tuples(st.floats(0, 1), st.integers(0, 8), st.sampled_from(SCRAPS))


def written(folder, name, content=None):
    parse, files = PARSERS[name]
    first = next(iter(files))
    return parse, write(Path(folder, "root"), files | {first: content or files[first]}) / first


@pytest.mark.parametrize("name", PARSERS)
@hypothesis.given(st.lists(damage, max_size=3))
@hypothesis.example([])
def test_a_damaged_file_is_read_or_refused_in_one_line(name, changes):
    text = next(iter(PARSERS[name][1].values()))
    for share, length, scrap in changes:
        place = int(share * len(text))
        text = text[:place] + scrap + text[place + length :]
    with tempfile.TemporaryDirectory() as folder:
        parse, path = written(folder, name, text)
        with contextlib.suppress(*[TsrError] * bool(changes)):
            parse(path)


ALIASES = "names: [a]\nk0: &k0 [a, a]\n" + "".join(
    f"k{x + 1}: &k{x + 1} [*k{x}, *k{x}, *k{x}]\n" for x in range(40)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("coco", coco()[:-1] + ', "x": ' + "[" * 10**5 + "]" * 10**5 + "}", "nested"),
        ("country", "lines: " + "[" * 10**5, "20 levels"),
        ("yolo's description", ALIASES + "train: [*k40]", "10 aliases"),
        ("columns", "rl: a{}\nrl: b{}", "rl is given twice"),
        ("yolo's rows", f"{ROW}\n" * 10_001, "10,000 boxes"),
        ("voc", voc("<a>" * 10**5), "not in VOC's format"),
        ("search", "[" * 10**5, "damaged"),
    ],
    ids=lambda x: x[:20],
)
def test_too_deep_or_too_many_is_refused(tmp_path, name, content, message):
    parse, path = written(tmp_path, name, content)
    with pytest.raises(TsrError, match=message):
        parse(path)


UNDER_A_CAP = """
import os, resource, sys
from pathlib import Path
from tests import test_parsers
from tsr_jax import TsrError
from tsr_jax.data.media import images

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20),) * 2)
cases = [(images.decode, Path(sys.argv[1], "vast.png"))]
for number, name in enumerate(sys.argv[2:]):
    cases.append(test_parsers.written(Path(sys.argv[1], str(number)), name))
    os.truncate(cases[-1][1], 5 << 30)
for parse, path in cases:
    try:
        parse(path)
    except TsrError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and sparse files")
def test_a_vast_file_is_refused_with_little_memory(tmp_path):
    Image.new("1", (14_000, 14_000)).save(tmp_path / "vast.png", compress_level=1)
    names = [x for x in PARSERS if x != "search"]
    command = [sys.executable, "-c", UNDER_A_CAP, tmp_path, *names]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    assert ["over the limit of" in x for x in done.stdout.splitlines()] == [True] * (1 + len(names))
