import sys

import pytest
import tensorflow_datasets as tfds

from tests.samples import write_images
from tsr_jax import TsrError
from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.tfds import builders


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "prepared"))


def content(data, split):
    decoded = decode_all(open_dataset(data).read(split), 4)
    pairs = zip(decoded.examples, decoded.digests, strict=True)
    return {
        (example.label, example.track, digest) for example, digest in pairs
    }, decoded.tracks_withheld


@pytest.mark.parametrize(
    ("name", "images", "texts"),
    [
        (
            "gtsrb",
            ["Final_Training/Images/00014/00003_00000.ppm", "Final_Test/Images/00000.ppm"],
            {"GT-final_test.csv": "Filename;ClassId\n00000.ppm;1"},
        ),
        (
            "btsc",
            ["Training/00061/00003_00000.ppm", "Testing/00001/00004_00000.ppm"],
            {"Training/Readme.txt": "BelgiumTSC", "Testing/Readme.txt": "BelgiumTSC"},
        ),
        ("tsrd", ["tsrd-train/000_0001.png", "tsrd-test/057_0001_j.png"], {}),
    ],
)
def test_a_prepared_benchmark_equals_its_folder(tmp_path, name, images, texts):
    source = tmp_path / "source"
    write_images(source, *images)
    for path, text in texts.items():
        (source / path).write_text(text)
    builders.prepare(name, source)
    for split in ("train", "test"):
        assert content(f"tfds:{name}", split) == content(source, split)
    assert "tensorflow" not in sys.modules


def test_any_image_classification_set_is_read(tmp_path):
    write_images(tmp_path, "a.png")

    class Pets(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("2.0.0")

        def _info(self):
            features = {
                "photo": tfds.features.Image(),
                "kind": tfds.features.ClassLabel(names=["cat", "dog"]),
                "mood": tfds.features.ClassLabel(num_classes=3),
            }
            return self.dataset_info_from_configs(
                features=tfds.features.FeaturesDict(features), supervised_keys=("photo", "kind")
            )

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples(1), "test": self._generate_examples(-1)}

        def _generate_examples(self, kind):
            yield 0, {"photo": tmp_path / "a.png", "kind": kind, "mood": 0}

    Pets(data_dir=tmp_path / "prepared", file_format="array_record").download_and_prepare()
    pets = open_dataset("tfds:pets")
    assert decode_all(pets.read("train"), 4).labels == ["dog"]
    with pytest.raises(TsrError, match="test split has no labels"):
        pets.read("test")


def test_unprepared_and_mistaken_data_are_errors(tmp_path):
    with pytest.raises(TsrError, match="not prepared"):
        open_dataset("tfds:gtsrb")
    write_images(tmp_path, "tsrd-train/000_0001.png")
    with pytest.raises(TsrError, match="not a copy of gtsrb"):
        builders.prepare("gtsrb", tmp_path)
