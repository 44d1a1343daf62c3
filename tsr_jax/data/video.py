"""Reads a video frame by frame, upright, and writes one."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from tsr_jax import storage
from tsr_jax.data.images import Pixels, UnreadableImageError

_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .3gp .avi .mkv .webm .ts .mts .m2ts .mpg .mpeg .wmv .flv".split()
)
# Not playlists, which would have FFmpeg open other files and addresses.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv",
    "protocol_whitelist": "file",
}
# Before release 19, PyAV refuses a file whose tags are not UTF-8, as a dashcam's may be.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_USUAL_RATE = Fraction(30)
# Sound may run on a little after the last picture.
_SLACK_S = 1.0
_MILLISECOND = Fraction(1, 1000)


class Frame(NamedTuple):
    time_s: float
    pixels: Pixels


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


class Video:
    """Iterates over a file's frames. Damage ends that early, and then `broke` says where.

    Raises:
        UnreadableImageError: If the file holds no video at all.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.broke = path, ""
        self.size: tuple[int, int] | None = None  # Known once a frame is read.
        try:
            with self._open() as container:
                stream = container.streams.best("video")
                if stream is None:
                    raise UnreadableImageError("it holds no picture")
                self.rate: Fraction = stream.average_rate or stream.guessed_rate or _USUAL_RATE
                self.duration_s = (container.duration or 0) / av.time_base
                if container.format.name == "avi":  # FFmpeg cuts its duration down to what is left.
                    self.duration_s = max(self.duration_s, float(stream.frames / self.rate))
        except (av.FFmpegError, OSError) as error:
            raise UnreadableImageError(
                f"not a video that can be read ({error.strerror})"
            ) from error

    def __iter__(self) -> Iterator[Frame]:
        count, time_s = 0, 0.0
        try:
            with self._open() as container:
                stream = container.streams.best("video")
                last_s, packets = None, 0
                for packet in container.demux(stream):
                    packets += bool(packet.size)
                    for frame in packet.decode():
                        stamp_s = count / self.rate if frame.time is None else frame.time
                        if last_s is not None:  # Stamps start again where two files were joined.
                            time_s += float(stamp_s - last_s if stamp_s > last_s else 1 / self.rate)
                        last_s, count, pixels = stamp_s, count + 1, _upright(frame)
                        self.size = pixels.shape[1], pixels.shape[0]
                        yield Frame(time_s, pixels)
                # An edit list may leave frames out, so a count that falls short is not enough.
                slack_s = 2.5 / self.rate + (0 if packets < stream.frames else _SLACK_S)
                is_whole = 0 < stream.frames <= packets or time_s + slack_s >= self.duration_s
                cause = "" if is_whole and count else "the file ends early"
        except (av.FFmpegError, OSError) as error:
            cause = str(error.strerror)
        if cause:
            self.broke = f"it broke at frame {count}, {time_s:.1f} s in ({cause})"

    def _open(self) -> Any:
        # An absolute path, or FFmpeg would take `a:b.mp4` for an address.
        return av.open(str(self.path.absolute()), options=_OPTIONS, **_ANY_TAGS)


@contextlib.contextmanager
def writing(path: Path, rate: Fraction) -> Iterator[Callable[[Frame], None]]:
    """Yields a function that adds a frame to an H.264 file. All get the first frame's size."""
    with storage.replacing(path) as scratch, av.open(str(scratch.absolute()), "w", "mp4") as file:
        stream: Any = file.add_stream("libx264", rate, {"preset": "veryfast"})
        codec, last = stream.codec_context, -1
        codec.time_base = _MILLISECOND

        def add(frame: Frame) -> None:
            nonlocal last
            if last < 0:  # The colour planes are half the size, so the sides must be even.
                codec.height, codec.width = (side + side % 2 for side in frame.pixels.shape[:2])
            picture = av.VideoFrame.from_ndarray(frame.pixels, "rgb24")
            last = max(last + 1, round(frame.time_s / _MILLISECOND))
            picture.pts, picture.time_base = last, _MILLISECOND
            file.mux(stream.encode(picture))

        yield add
        file.mux(stream.encode())


def _upright(frame: Any) -> Pixels:
    """The file's rotation is anticlockwise, as NumPy's is."""
    pixels = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
