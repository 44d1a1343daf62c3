import numpy as np
import pytest

from tests import scenes
from tsr_jax.data import video
from tsr_jax.data.images import UnreadableImageError


def noise(count):
    return list(np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8))


@pytest.mark.parametrize(
    ("rotation", "corner"), [(0, (0, 0)), (90, (-1, 0)), (-90, (0, -1)), (180, (-1, -1))]
)
def test_frames_are_turned_anticlockwise_by_the_file_s_rotation(tmp_path, rotation, corner):
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:16, :16] = 255
    scenes.write_video(tmp_path / "a.mp4", [pixels], rotation)
    (frame,) = video.Video(tmp_path / "a.mp4")
    assert frame.pixels.shape[:2] == ((64, 48) if rotation % 180 else (48, 64))
    assert frame.pixels[corner].min() > 200


@pytest.mark.parametrize(
    ("name", "options"), [("a:b.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_file_that_ends_early_gives_its_frames_and_says_where(tmp_path, name, options):
    path = tmp_path / name
    scenes.write_video(path, noise(60), **options)
    whole = video.Video(path)
    assert (len(list(whole)), whole.damage) == (60, "")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    half = video.Video(path)
    count = len(list(half))
    assert 25 < count < 35
    assert f"broke at frame {count}, " in half.damage


def test_time_goes_on_where_two_files_were_joined(tmp_path):
    scenes.write_video(tmp_path / "a.ts", noise(5))
    (tmp_path / "b.ts").write_bytes(2 * (tmp_path / "a.ts").read_bytes())
    times = [frame.time_s for frame in video.Video(tmp_path / "b.ts")]
    assert times == pytest.approx(np.arange(10) / 10)


def test_tags_need_not_be_utf_8(tmp_path):
    path = tmp_path / "a.mp4"
    scenes.write_video(path, noise(2))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xd0\xd0\xb3\xb5"))
    assert len(list(video.Video(path))) == 2


def test_a_playlist_under_a_video_s_name_is_not_followed(tmp_path):
    scenes.write_video(tmp_path / "other.mp4", noise(2))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UnreadableImageError, match="not a video"):
        video.Video(tmp_path / "a.mp4")


def test_a_written_video_keeps_uneven_times_and_takes_odd_sides(tmp_path):
    times = [0, 0.04, 0.3, 0.35]
    with video.writing(tmp_path / "a.mp4", 25) as add:
        for time_s in times:
            add(video.Frame(time_s, np.full((31, 45, 3), 200, np.uint8)))
    frames = list(video.Video(tmp_path / "a.mp4"))
    assert [x.time_s for x in frames] == pytest.approx(times)
    np.testing.assert_allclose(frames[-1].pixels, np.full((32, 46, 3), 200), atol=4)
