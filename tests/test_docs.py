"""The manual's commands and Python examples, run on stand-ins for the user's files."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

import tsr_jax
from tests import samples, scenes
from tsr_jax.cli.main import main
from tsr_jax.config import Config
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.markings.country import load_country
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.review.controller import app
from tsr_jax.signs.catalogue.designs import designs
from tsr_jax.signs.catalogue.style import Style
from tsr_jax.signs.synthesis import source

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CAPS = {
    "steps": 2,
    "validations": 1,
    "batch_size": 8,
    "trials": 2,
    "rounds": 1,
    "km": 0.3,
    "simulated_km": 0.6,
    "scout_share": 0,
    "samples_per_class": 60,
}
FEWER = {
    "synthesis.samples._VALIDATION_IMAGES": 60,
    "synthesis.source._INVENTED_SIGNS": 20,
    "adaptation.supervised._REFERENCES_PER_CLASS": 2,
    "polynomial.samples._GARBAGE_SAMPLES": 200,
}
SHIPPED = Path(tsr_jax.__file__).parent / "jobs/shipped/signs.safetensors"
SOURCE_PATH = re.compile(r"`([\w/]+/\w+\.py|(?:tsr_jax|experiments|tests)/[\w/.]+)`")
MEANINGS = ("stop", "give_way", "turn_left")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


def examples(page):
    """Python blocks, and `tsr` commands. tests/launch runs the launchers."""
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            yield text, None
            continue
        for line in text.replace("\\\n", "").splitlines():
            words = shlex.split(line.removeprefix("uv run "), comments=True)
            if words[0] == "tsr" and "..." not in words:
                yield line, words[1:]


def write_crops(folder, name, count, seed):
    """Three signs in tracks of two frames. `name` gives a path for a class and a number."""
    for kind, meaning in enumerate(MEANINGS):
        for number in range(count):
            sign = meaning, 2 + number % 4, 2 + seed, 30 + number
            path = folder / name(kind, number)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(scenes.road(40 + number, 40 + number, sign)).save(path)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    root, ids = tmp_path_factory.mktemp("stand_ins"), (14, 13, 34)

    def frame(kind, number):
        return f"{ids[kind]:05}/{number // 2:05}_{number % 2:05}.ppm"

    write_crops(root / "gtsrb/Final_Training/Images", frame, 20, 0)
    write_crops(root / "gtsrb/Final_Test/Images", lambda kind, _: f"{kind:05}.ppm", 1, 1)
    rows = "".join(f"{kind:05}.ppm;{label}\n" for kind, label in enumerate(ids))
    (root / "gtsrb/GT-final_test.csv").write_text(f"Filename;ClassId\n{rows}")
    for seed, split in enumerate(("train", "test")):
        write_crops(root / "btsc" / split, lambda x, y: f"{MEANINGS[x]}/{y}.png", 12, 2 + seed)
    for name in ("tsrd", "checked_photos", "photos", "crops"):
        shutil.copytree(root / "btsc/test", root / name)
    rows = "".join(f"{x}/{y}.png,{x}{y},,{x},0.9\n" for x in MEANINGS for y in range(12))
    (root / "crops/crops.csv").write_text(f"path,track,label,proposed,confidence\n{rows}")
    shutil.copy(root / "photos/stop/0.png", root / "photo.jpg")
    for name in ("my_drawings", "drawings/BE"):
        samples.write_drawings(root / name, {x: x for x in MEANINGS})
    scenes.write_coco(root / "my_boxes", 4, seed=0)
    (root / "gtsdb").mkdir()
    for number in range(10):
        scene = scenes.road(128, 64, ("stop", 5 * number, 10, 30))
        Image.fromarray(scene).save(root / f"gtsdb/{number:05}.ppm")
    rows = "".join(f"{x:05}.ppm;{5 * x};10;{5 * x + 29};39;14\n" for x in range(10))
    (root / "gtsdb/gt.txt").write_text(rows)
    for name in ("roads/1.png", "road_photos/cam_20m.png"):
        (root / name).parent.mkdir()
        Image.fromarray(scenes.road(256, 192)).save(root / name)
    frames = [scenes.road(320, 192, ("stop", 150 + 3 * x, 40, 40)) for x in range(6)]
    (root / "more_drives").mkdir()
    for name in ("drive.mp4", "more_drives/1.mp4"):
        scenes.write_video(root / name, frames)
    for seed, name in enumerate(("scan.csv", "my_scans", "other_scans")):
        tsr_jax.simulate(root / name, km=0.3, seed=seed)
    (root / "my.yaml").write_text(blocks(ROOT / "docs/surveying.md", "yaml")[1][1])
    for name in ("de", "cn", "mine"):
        (root / "runs" / name).mkdir(parents=True)
        shutil.copy(SHIPPED, root / "runs" / name / "model.safetensors")
    return root


@pytest.fixture
def shortened(monkeypatch, tmp_path):
    override = Config.override

    def capped(self, values):
        wanted = self.to_dict() | dict(values)
        return override(self, wanted | {x: min(wanted[x], CAPS[x]) for x in wanted.keys() & CAPS})

    monkeypatch.setitem(RECIPES, "yolov5s", RECIPES["yolov5s"].override({"width": 0.05}))
    monkeypatch.setattr(Config, "override", capped)
    for name, count in FEWER.items():
        monkeypatch.setattr(f"tsr_jax.signs.{name}", count)
    monkeypatch.setattr(app, "serve", lambda *_: None)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.delenv("TSR_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    yield
    source._invented.cache_clear()


@pytest.mark.docs
@pytest.mark.parametrize("page", [x for x in PAGES if any(examples(x))], ids=lambda x: x.stem)
def test_a_page_runs_from_top_to_bottom(page, stand_ins, shortened, capsys):
    if page.stem == "using":  # It scores a run on what that held out.
        tsr_jax.train("runs/de", stand_ins / "gtsrb")
    for text, words in examples(page):
        read = re.sub(r"--(workdir|out)=\S+|#.*|tsr \w+", "", text)
        for name in set(re.findall(r"[\w./]+", read)) - {"runs"}:
            kept = stand_ins / name
            if kept.is_relative_to(stand_ins) and kept.exists() and not Path(name).exists():
                Path(name).parent.mkdir(exist_ok=True)
                (shutil.copytree if kept.is_dir() else shutil.copy)(kept, name)
        if words is None:
            exec(text, {})
            continue
        arguments, saved = (words[:-2], words[-1]) if ">" in words else (words, None)
        capsys.readouterr()
        code, printed = main(arguments), capsys.readouterr()
        assert code == 0, f"{text}\n{printed.err}"
        if saved:
            Path(saved).write_text(printed.out)
        if page.stem == "README" and "--workdir=runs/mine" in arguments:  # As if run in full.
            shutil.copy(SHIPPED, "runs/mine/model.safetensors")
        if arguments == ["review", "crops"]:  # What the operator would then do.
            Path("crops/labels.csv").write_text(
                "path,label\nstop/0.png,stop\ngive_way/0.png,give_way"
            )


def test_the_catalogue_s_names_are_listed():
    ((_, listed),) = blocks(ROOT / "docs/drawings.md", "text")
    assert listed.split() == sorted(x for x in designs(Style()) if not x.startswith("speed_limit_"))


def test_the_yaml_examples_are_read(tmp_path):
    paths = tmp_path / "columns.yaml", tmp_path / "country.yaml"
    for path, (_, text) in zip(paths, blocks(ROOT / "docs/surveying.md", "yaml"), strict=True):
        path.write_text(text)
    assert Columns.read(paths[0]).width_m == 1.2
    assert list(load_country(paths[1]).lines) == ["lane", "warning"]


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.stem)
def test_links_and_named_files_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
    for name in SOURCE_PATH.findall(page.read_text()):
        assert (ROOT / name).exists() or (ROOT / "tsr_jax" / name).exists(), name
    for name in re.findall(r"python -m (experiments[\w.]+)", page.read_text()):
        assert any(ROOT.glob(name.replace(".", "/") + "*")), name
