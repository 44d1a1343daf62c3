from fractions import Fraction

import av
import numpy as np
import pytest

from tests import scenes
from tsr_jax.data.media import video
from tsr_jax.data.media.folders import media_at
from tsr_jax.data.media.images import UnreadableImageError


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


def encode(path, frames, *, prepare=lambda stream: None, streams=1, **options):
    """H.264 at 30 frames a second, with B-frames."""
    with av.open(str(path), "w") as file:
        made = [file.add_stream("libx264", 30, {"crf": "8", **options}) for _ in range(streams)]
        for stream in made:
            stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
            prepare(stream)
        for pixels in [*frames, None]:
            for stream in made:
                picture = None if pixels is None else av.VideoFrame.from_ndarray(pixels, "rgb24")
                file.mux(stream.encode(picture))


def sliding(count):
    """Smooth motion, which an encoder gives B-frames."""
    picture = noise(1)[0].repeat(4, 0).repeat(4, 1)
    return [np.ascontiguousarray(picture[:48, x : x + 64]) for x in range(count)]


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv", "a.ts"])
def test_b_frames_do_not_change_the_time(tmp_path, name):
    encode(tmp_path / name, sliding(60), bf="3", b_strategy="0")
    film = video.Video(tmp_path / name)
    assert [x.time_s for x in film] == pytest.approx(np.arange(60) / 30, abs=1e-3)
    assert not film.damage


def test_a_cut_avi_with_b_frames_is_reported(tmp_path):
    path = tmp_path / "a.avi"
    encode(path, sliding(60), bf="3", b_strategy="0")
    with av.open(str(path)) as file:
        end = [x.pos for x in file.demux()][45]
    path.write_bytes(path.read_bytes()[:end])
    film = video.Video(path)
    assert len(list(film)) == 45
    assert "broke at frame 45, 1.5 s in" in film.damage


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_one_corrupt_packet_costs_one_frame_and_is_reported(tmp_path, name):
    path = tmp_path / name
    encode(path, sliding(150), bf="0")
    with av.open(str(path)) as file:
        start, size = [(x.pos, x.size) for x in file.demux()][18]
    content = path.read_bytes()
    path.write_bytes(content[:start] + b"\xff" * size + content[start + size :])
    film = video.Video(path)
    assert [x.number for x in film] == [x for x in range(150) if x != 18]
    assert film.damage == "it is damaged near frame 18, 0.6 s in, with a gap of 1 frame(s)"


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("flips", [{"hflip": True}, {"vflip": True}])
def test_a_display_matrix_may_mirror(tmp_path, rotation, flips):
    """FFmpeg mirrors after it has turned."""
    (pixels,) = sliding(1)
    encode(
        tmp_path / "a.mov", [pixels], prepare=lambda x: x.set_display_rotation(rotation, **flips)
    )
    encode(tmp_path / "plain.mov", [pixels])
    ((_, shown, _),), ((_, plain, _),) = (video.Video(tmp_path / x) for x in ("a.mov", "plain.mov"))
    expected = np.flip(np.rot90(plain, rotation // 90), 1 if "hflip" in flips else 0)
    np.testing.assert_array_equal(shown, expected)


def test_wide_pixels_are_made_square_before_the_frame_is_turned(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)

    encode(tmp_path / "a.mp4", sliding(1), prepare=prepare)
    assert [x.pixels.shape for x in video.Video(tmp_path / "a.mp4")] == [(96, 48, 3)]


def test_interlaced_frames_show_one_field_and_no_comb(tmp_path):
    frames = np.zeros((6, 48, 256, 3), np.uint8)
    for number, frame in enumerate(frames):
        for field in range(2):
            frame[field::2, 40 * number + 20 * field :][:, :10] = 255
    encode(tmp_path / "a.ts", list(frames), flags="+ildct+ilme", **{"x264-params": "tff=1"})
    shown = [x.pixels[8:-8] for x in video.Video(tmp_path / "a.ts")]
    assert len(shown) == 6
    assert all(abs(np.diff(x.astype(int), axis=0)).mean() < 2 for x in shown)
    assert [(x[0, :, 0] > 128).sum() for x in shown] == [10] * 6


def test_another_stream_and_another_kind_of_file_are_named_as_not_read(tmp_path, log):
    encode(tmp_path / "a.mp4", sliding(3), streams=2)
    for name in ("b.360", "c.360", "a.gpx"):
        (tmp_path / name).write_bytes(b"?")
    (path,) = media_at(tmp_path)
    assert len(list(video.Video(path))) == 3
    assert "a.mp4: its video stream 1 (64x48) is not read" in log.text
    assert "b.360 is not read, nor 1 more" in log.text
    assert "gpx" not in log.text


def test_a_file_that_starts_late_or_whose_sound_goes_on_is_whole(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        sound = file.add_stream("pcm_s16le", 8000, layout="mono")
        picture = file.add_stream("mjpeg", 10, width=64, height=48, pix_fmt="yuvj420p")
        for number in range(40, 90):
            if number < 50:
                frame = av.VideoFrame.from_ndarray(noise(1)[0], "rgb24")
                frame.pts, frame.time_base = number, Fraction(1, 10)
                file.mux(picture.encode(frame))
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
            samples.pts, samples.rate, samples.time_base = 800 * number, 8000, Fraction(1, 8000)
            file.mux(sound.encode(samples))
    film = video.Video(tmp_path / "a.mkv")
    assert (len(list(film)), film.damage) == (10, "")


def test_a_hole_in_a_matroska_file_and_a_cut_in_its_last_second_are_reported(tmp_path):
    path = tmp_path / "a.mkv"
    scenes.write_video(path, noise(60), cluster_size_limit="1")
    with av.open(str(path)) as file:
        places = [x.pos for x in file.demux()]
    content = path.read_bytes()
    path.write_bytes(content[: places[55]])
    film = video.Video(path)
    assert len(list(film)) == 55
    assert "broke at frame 55" in film.damage
    start, end = places[20] - 20, places[22]
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])
    film = video.Video(path)
    assert [x.number for x in film][-1] == 59
    assert "with a gap of" in film.damage
