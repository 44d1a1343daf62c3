from pathlib import Path

import pytest

from tests import samples
from tsr_jax.data.media.image_cache import concatenate_caches, decode_all
from tsr_jax.data.readers import unlabelled
from tsr_jax.errors import TsrError


def read(path):
    listed = unlabelled.read(path).examples
    assert {example.label for example in listed} == {""}
    tracks = list(dict.fromkeys(x.track for x in listed if x.track))
    return {Path(x.name).name: tracks.index(x.track) if x.track else None for x in listed}


def test_a_frame_name_gives_a_track_and_a_folder_gives_nothing(tmp_path):
    frames = ("a/00001_00000.png", "a/00001_00001.png", "b/00001_00002.png")
    samples.write_images(tmp_path, *frames, "stop/x.png", "stop/y.png")
    assert list(read(tmp_path).values()) == [0, 0, 1, None, None]


def test_a_test_split_is_never_in_the_pool(tmp_path):
    paths = ("set/Final_Training/0/a.png", "set/Final_Test/b.png", "Meta/c.png")
    samples.write_images(tmp_path, *paths)
    assert list(read(tmp_path)) == ["a.png"]
    assert list(read(tmp_path / "set/Final_Test")) == ["b.png"]  # Unless it is asked for.
    (tmp_path / "all.csv").write_text("\n".join(["path", *paths]))
    assert list(read(tmp_path / "all.csv")) == ["a.png"]

    samples.write_images(tmp_path / "flat", "d.png", "e.png", "f.png")
    (tmp_path / "flat/labels.csv").write_text("path,label,split\nd.png,x,Train\ne.png,x,holdout\n")
    assert list(read(tmp_path / "flat")) == ["d.png", "f.png"]


def test_a_table_gives_tracks_however_it_was_saved(tmp_path):
    samples.write_images(tmp_path, *(f"crops/{name}.png" for name in "acd"), "next/b.png")
    rows = "Drive 7\r\n\r\nTrack ID;File;Label\r\n7;crops\\A.png;stop\r\n7,0;next/b.png;\r\n"
    rows += "n/a;crops/c.png;\r\n8;crops/d.png;\r\n;;\r\n"
    (tmp_path / "pool.csv").write_text(rows, encoding="utf-8-sig")
    assert read(tmp_path / "pool.csv") == {"a.png": 0, "b.png": 0, "c.png": None, "d.png": 1}


def test_an_empty_pool_is_refused(tmp_path):
    (tmp_path / "pool.csv").write_text("path\n")
    for path, message in ((tmp_path, "holds no images"), (tmp_path / "pool.csv", "lists no")):
        with pytest.raises(TsrError, match=message):
            unlabelled.read(path)


def test_joined_sets_keep_their_pixels(tmp_path):
    samples.write_images(tmp_path, "a/0.png", "a/1.png", "b/2.png", "b/3.png")
    first, second = (decode_all(unlabelled.read(tmp_path / name), 4) for name in "ab")
    both = concatenate_caches(first.select([1]), second)
    expected = [second.store[1], first.store[1], second.store[0]]
    assert both.pixels([2, 0, 1]).tolist() == [pixels.tolist() for pixels in expected]
    assert both.pixels(0).tolist() == first.store[1].tolist()
