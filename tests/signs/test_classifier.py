import numpy as np
import pytest
from PIL import Image

import tsr_jax
from tests import samples
from tsr_jax.data.batches import BatchSpec
from tsr_jax.inference import open_set
from tsr_jax.signs import training_data
from tsr_jax.signs.task import SignTask
from tsr_jax.training.kind import Plan


@pytest.fixture(scope="module")
def model(trained):
    return tsr_jax.load(trained)


def test_files_folders_arrays_and_pillow_images_agree(model, signs):
    folder = signs / "test" / "Überholverbot"
    paths = sorted(folder.iterdir())
    arrays = np.stack([Image.open(path) for path in paths])
    expected = model.predict(folder)
    assert [result.label for result in expected] == ["Überholverbot"] * 5
    for given in (paths, arrays, list(arrays), arrays / 255, map(Image.open, paths)):
        got = model.predict(given)
        assert [result.confidence for result in got] == [result.confidence for result in expected]
    assert model.predict(arrays[0], reject=False)[0].probabilities.sum() == pytest.approx(
        1, abs=1e-5
    )
    assert model.predict([]) == []


def test_bad_images_keep_their_place_across_batches(model, signs):
    good = signs / "test" / "=1+1" / "0.png"
    given = [b"", *[good] * 70, b"", good, b""]
    assert [hasattr(result, "cause") for result in model.stream(given)] == [x == b"" for x in given]
    with pytest.raises(tsr_jax.TsrError, match="image 0"):
        model.predict(given)


def test_training_evaluation_and_prediction_get_the_same_array(model, tmp_path, monkeypatch):
    for name in samples.CLASSES[:2]:
        (tmp_path / name).mkdir()
        Image.new("RGB", (31, 17), (255, 0, 0)).save(tmp_path / name / "red.png")
    red = np.full((20, 20, 3), (255, 0, 0), np.uint8)
    data = training_data.load(Plan(model.recipe, tmp_path), model.preprocessing)
    (batch,) = SignTask(model.recipe, model.preprocessing, data).batches(BatchSpec(2, 0, 0, 1))
    np.testing.assert_array_equal(batch.image, [red, red])
    np.testing.assert_array_equal(
        open_set.probabilities(model.logits(data.train), model.threshold)[:, :-1],
        [result.probabilities for result in model.predict([red, tmp_path / "=1+1"])],
    )
