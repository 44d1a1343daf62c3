import gc
import os

import numpy as np
import pytest

from tests import scenes
from tests.samples import write_images
from tsr_jax import TsrError, cache
from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.boxes.scene_cache import cache_scenes
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import decode_all
from tsr_jax.data.readers import open_dataset


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("TSR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def filled(letter, at_s=None):
    entry = cache.CacheEntry("images", letter * 32)
    with entry.filling():
        (entry.path / "records").write_bytes(bytes(1 << 20))
    if at_s:
        gc.collect()
        path, entry = entry.path, None
        os.utime(path, (at_s, at_s))
    return entry


def letters(root):
    return "".join(sorted(x.name[0] for x in (root / "images").iterdir()))


def test_past_the_limit_the_least_recently_used_go_but_none_in_use(root, monkeypatch):
    monkeypatch.setenv("TSR_CACHE_GIB", str(3.5 / 1024))
    (root / "images/mine").mkdir(parents=True)
    in_use = filled("a")
    os.utime(in_use.path, (1, 1))
    filled("b", 2), filled("c", 3)
    cache.CacheEntry("images", "b" * 32)
    filled("d")
    assert letters(root) == "abdm"


def test_an_entry_stays_while_its_pixels_are_mapped(root, tmp_path, monkeypatch):
    monkeypatch.setenv("TSR_CACHE_GIB", "0")
    write_images(tmp_path / "data", "a/1.png")
    data = decode_all(open_dataset(tmp_path / "data").read("train"), 4)
    gc.collect()
    filled("e")
    assert len(letters(root)) == 2
    del data
    gc.collect()
    filled("e")
    assert letters(root) == "e"


def test_scenes_that_are_touched_or_renamed_are_not_decoded_again(root, tmp_path, monkeypatch):
    scenes.write_coco(tmp_path / "a", 3, seed=0)
    before = cache_scenes(open_scenes(tmp_path / "a").read("train").examples)
    (tmp_path / "a/1.png").touch()
    (tmp_path / "a").rename(tmp_path / "b")
    expected = images.decode(tmp_path / "b/2.png")
    monkeypatch.delattr(images, "decode")
    after = cache_scenes(open_scenes(tmp_path / "b").read("train").examples[::-1])
    assert [x.digest for x in after] == [x.digest for x in before[::-1]]
    np.testing.assert_array_equal(after[0].levels[0][:], expected)
    assert len(list(root.rglob("pixels"))) == 1


def test_a_cache_that_cannot_be_written_names_the_remedy(root, tmp_path):
    root.touch()
    write_images(tmp_path / "data", "a/1.png")
    with pytest.raises(TsrError, match="set TSR_CACHE to a folder"):
        decode_all(open_dataset(tmp_path / "data").read("train"), 4)


def test_a_lack_of_memory_is_one_line_and_is_not_remembered(root, tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    write_images(tmp_path / "data", "a/1.png")
    listing = open_dataset(tmp_path / "data").read("train")
    with monkeypatch.context() as patch:
        patch.setattr(images, "_to_rgb", exhausted)
        with pytest.raises(TsrError, match=r"1\.png: too large for the memory .* scale it down"):
            decode_all(listing, 4)
    assert len(decode_all(listing, 4)) == 1
