import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax.data.listing import Example
from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.data.splitting import splits
from tsr_jax.data.splitting.splits import choose_validation


def data_of(rows):
    examples = [Example("", str(label), track) for label, track, _ in rows]
    digests = np.array([digest for *_, digest in rows], np.uint64)
    return ImageCache(examples, digests, np.zeros(len(rows)), np.arange(len(rows)), np.empty(0))


row = st.tuples(st.integers(0, 2), st.sampled_from(["", "", *"abcdefghijkl"]), st.integers(0, 99))


@given(st.lists(row, min_size=1, max_size=50), st.floats(0, 0.5), st.integers(0, 9))
def test_no_track_or_duplicate_is_on_both_sides_and_every_class_trains(rows, share, seed):
    held = choose_validation(data_of(rows), share, seed)
    train = [row for row, out in zip(rows, held, strict=True) if not out]
    validation = [row for row, out in zip(rows, held, strict=True) if out]
    assert {track for _, track, _ in train} & {track for _, track, _ in validation} <= {""}
    assert not {digest for *_, digest in train} & {digest for *_, digest in validation}
    assert {label for label, *_ in train} == {label for label, *_ in rows}


def test_each_class_gives_its_share_whatever_the_order():
    rows = [(i // 200, f"track {i // 10}", i) for i in range(650)]
    held = choose_validation(data_of(rows), 0.1, seed=0)
    assert [held[i : i + 200].sum() for i in range(0, 650, 200)] == [20, 20, 20, 10]
    np.testing.assert_array_equal(choose_validation(data_of(rows[::-1]), 0.1, seed=0)[::-1], held)
    assert (choose_validation(data_of(rows), 0.1, seed=1) != held).any()


@pytest.mark.parametrize(
    ("trained_on", "groups", "expected"),
    [
        ([0, 1], [0, 1, 2, 3, 4], [3, 4]),
        ([0, 3], [0, 1, 2, 3, 4], [2, 4]),
        ([0, 3], [0, 1, 0, 3, 4], [4]),
        ([0, 3], [0, 0, 0, 3, 3], [3, 4]),
    ],
)
def test_no_sign_that_the_parent_trained_on_is_validated_on(trained_on, groups, expected):
    digests = np.arange(5, dtype=np.uint64)
    seen = {"train": digests[trained_on], "validation": digests[[2]]}
    held = splits.unseen_by_parent(digests, digests >= 3, seen, np.array(groups))
    assert np.flatnonzero(held).tolist() == expected


def test_a_harvest_s_photos_lack_tracks_although_its_videos_have_them():
    photos = [(0, f"photo{n}", n) for n in range(5)] + [(0, "clip", n) for n in range(5, 35)]
    clips = [(1, f"clip{n // 3}", 40 + n) for n in range(13)]
    assert splits.lacking_tracks(data_of(photos + clips)).tolist() == [True] * 35 + [False] * 13
