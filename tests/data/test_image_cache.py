import numpy as np
import pytest
from PIL import Image

from tests.samples import write_images
from tsr_jax import TsrError
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset


def decoded(folder):
    return decode_all(open_dataset(folder).read("train"), 4)


def test_images_are_decoded_once_and_stay_on_disk(tmp_path, monkeypatch):
    write_images(tmp_path, "a/1.png", "b/2.png")
    decoded(tmp_path)
    monkeypatch.delattr(images, "decode")
    again = decoded(tmp_path)
    assert isinstance(again.store, np.memmap)
    np.testing.assert_array_equal(again.pixels(np.array([1]))[0], Image.open(tmp_path / "b/2.png"))


def test_a_changed_file_is_decoded_again(tmp_path):
    write_images(tmp_path, "a/1.png")
    decoded(tmp_path)
    Image.new("RGB", (9, 9), "white").save(tmp_path / "a/1.png")
    assert (decoded(tmp_path).pixels(np.array([0])) == 255).all()


def test_unreadable_files_are_named_and_counted_on_every_run(tmp_path, log):
    write_images(tmp_path, "a/1.png", "b/2.png")
    (tmp_path / "a/empty.png").touch()
    for _ in range(2):
        log.clear()
        data = decoded(tmp_path)
        assert "empty.png" in log.text
        assert "1 of 3" in log.text
        assert data.labels == ["a", "b"]
        np.testing.assert_array_equal(data.pixels(1), Image.open(tmp_path / "b/2.png"))


def test_nothing_readable_is_an_error(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/empty.png").touch()
    with pytest.raises(TsrError, match="None of the 1 images"):
        decoded(tmp_path)
