"""Reads a video frame by frame, as a player would show it, and writes one."""

import contextlib
import itertools
import logging
import statistics
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.sidedata.sidedata import Type as SideDataType

from tsr_jax import storage
from tsr_jax.data.media.images import Pixels, UnreadableImageError

_SUFFIXES = frozenset(
    """.mp4 .m4v .f4v .mov .qt .3gp .3g2 .avi .divx .mkv .webm .ts .m2t .mts .m2ts .mpg .mpeg .vob
    .mod .wmv .asf .flv""".split()
)
# Not playlists, which would have FFmpeg open other files and addresses.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv",
    "protocol_whitelist": "file",
}
# Before release 19, PyAV refuses a file whose tags are not UTF-8, as a dashcam's may be.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_DEFAULT_RATE = Fraction(30)
# A file's duration may be an estimate.
_SLACK_S = 1.0
_MILLISECOND = Fraction(1, 1000)
_MAX_PIXEL_ASPECT = 8
_MAX_OVERHEAD = 256  # Bytes between two packets.
_MAX_REORDERED = 16  # Frames that an H.264 decoder may hold back.
_log = logging.getLogger(__name__)


class Frame(NamedTuple):
    """A decoded frame. `number` also counts the frames that were lost to damage."""

    time_s: float
    pixels: Pixels
    number: int = 0


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


class _Clock:
    """Monotonic times from 0, from timestamps that may be missing, reordered or restarted."""

    def __init__(self, rate: Fraction, *, use_dts: bool) -> None:
        self.time_s = 0.0
        self._steps = deque([float(1 / rate)], maxlen=9)
        self._use_dts = use_dts
        self._last: av.VideoFrame | None = None

    @property
    def usual_step_s(self) -> float:
        return statistics.median_high(self._steps)

    def advance(self, frame: av.VideoFrame) -> float:
        """Gives the time since the last frame."""
        last, self._last = self._last, frame
        if last is None:
            return 0.0
        by_pts, by_dts = (
            0.0 if None in (x, y) else float((x or 0) - (y or 0)) * float(frame.time_base or 0)
            for x, y in ((frame.pts, last.pts), (frame.dts, last.dts))
        )
        # Where B-frames have their PTS in decoding order, the DTS is the true time.
        self._use_dts |= by_pts < 0 < by_dts
        step_s = by_dts if self._use_dts else by_pts or by_dts
        if step_s <= 0:  # No stamp, or two files that were joined.
            step_s = self.usual_step_s
        self._steps.append(step_s)
        self.time_s += step_s
        return step_s


class Video:
    """Iterates over a file's frames, past any damage. Afterwards `damage` says where that was.

    Raises:
        UnreadableImageError: If the file holds no video at all.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, ""
        self.size: tuple[int, int] | None = None  # Known once a frame is read.
        try:
            with self._open() as container:
                stream = self._choose_stream(container)
                self.rate = _fraction(stream.average_rate or stream.guessed_rate or _DEFAULT_RATE)
                self.duration_s = (container.duration or 0) / av.time_base
                self._format = container.format.name.split(",")[0]
                if self._format == "avi":  # FFmpeg cuts its duration down to what is left.
                    self.duration_s = max(self.duration_s, float(stream.frames / self.rate))
                self._index = stream.index
                self._pixel_aspect = _fraction(stream.sample_aspect_ratio or 1)
        except (av.FFmpegError, OSError) as error:
            cause = f"not a video that can be read ({error.strerror})"
            raise UnreadableImageError(cause) from error
        if not 1 / _MAX_PIXEL_ASPECT <= self._pixel_aspect <= _MAX_PIXEL_ASPECT:
            raise UnreadableImageError(
                f"its pixels are said to be {self._pixel_aspect} times as wide as high; "
                "encode it again with square ones"
            )

    def __iter__(self) -> Iterator[Frame]:
        times, pictures = itertools.tee(self._decoded())
        progressive = _deinterlaced(x for *_, x in pictures)
        for (number, time_s, _), frame in zip(times, progressive, strict=True):
            pixels = _as_displayed(frame, self._pixel_aspect)
            self.size = pixels.shape[1], pixels.shape[0]
            yield Frame(time_s, pixels, number)

    def _decoded(self) -> Iterator[tuple[int, float, av.VideoFrame]]:
        """Each frame that can be decoded, with its number and time."""
        clock = _Clock(self.rate, use_dts=self._format == "avi")  # AVI stores no other stamp.
        count = packets = lost = read_to = 0
        end_s = 0.0  # Of any stream: sound may outlast the picture, and a file may start late.
        suspect_until = -1  # A gap in the stamps is damage only just after a bad packet.
        damaged: list[tuple[int, float]] = []
        try:
            with self._open() as container:
                stream = container.streams[self._index]
                for packet in container.demux():
                    end = (packet.pts or 0) + (packet.duration or 0)
                    end_s = max(end_s, end * float(packet.time_base or 0))
                    # Matroska's reader skips damage without a word.
                    if self._format == "matroska" and packet.pos is not None:
                        if 0 < read_to < packet.pos - _MAX_OVERHEAD:
                            suspect_until = count + _MAX_REORDERED
                        read_to = packet.pos + packet.size
                    if packet.stream is not stream:
                        continue
                    packets += bool(packet.size)
                    try:
                        frames, is_bad = packet.decode(), packet.is_corrupt
                    except av.FFmpegError:
                        frames, is_bad = [], True
                        damaged.append((count, clock.time_s))
                    suspect_until = count + _MAX_REORDERED if is_bad else suspect_until
                    for frame in frames:
                        assert isinstance(frame, av.VideoFrame)
                        usual_s = clock.usual_step_s
                        steps = max(1, round(clock.advance(frame) / usual_s))
                        gap = steps - 1 if count <= suspect_until else 0
                        if gap or frame.is_corrupt:
                            damaged.append((count, clock.time_s - gap * usual_s))
                        count, lost = count + gap + 1, lost + gap
                        yield count - 1, clock.time_s, frame
                # An edit list may leave frames out, so a count that falls short is not enough.
                is_exact = packets < stream.frames or self._format == "matroska"
                slack_s = 2.5 * clock.usual_step_s + (0 if is_exact else _SLACK_S)
                has_all = 0 < stream.frames <= packets and not damaged
                reached_s = clock.time_s if stream.frames else max(clock.time_s, end_s)
                is_whole = has_all or reached_s + slack_s >= self.duration_s
                cause = "" if is_whole and count else "the file ends early"
        except (av.FFmpegError, OSError) as error:
            cause = str(error.strerror)
        # A file that is cut ends in half a packet.
        damaged = [x for x in damaged if not cause or x[0] < count - _MAX_REORDERED]
        faults = [_describe_gaps(damaged, lost)] if damaged else []
        faults += [f"it broke at frame {count}, {clock.time_s:.1f} s in ({cause})"] if cause else []
        self.damage = ", and ".join(faults)

    def _choose_stream(self, container: InputContainer) -> av.VideoStream:
        """Chooses the largest video stream, and warns that any other is not read."""
        still = av.stream.Disposition.attached_pic
        streams = [x for x in container.streams.video if not x.disposition & still]
        if not streams:
            raise UnreadableImageError("it holds no picture")
        chosen = max(streams, key=lambda x: x.codec_context.width * x.codec_context.height)
        for other in (x for x in streams if x is not chosen):
            size = f"{other.codec_context.width}x{other.codec_context.height}"
            _log.warning(
                "%s: its video stream %d (%s) is not read, only stream %d. If that is another "
                "camera, save it apart with `ffmpeg -i FILE -map 0:%d -c copy other.mp4`.",
                *(self.path, other.index, size, chosen.index, other.index),
            )
        return chosen

    def _open(self) -> InputContainer:
        # An absolute path, or FFmpeg would take `a:b.mp4` for an address.
        return av.open(str(self.path.absolute()), "r", options=_OPTIONS, **_ANY_TAGS)


@contextlib.contextmanager
def writing(path: Path, rate: Fraction) -> Iterator[Callable[[Frame], None]]:
    """Yields a function that adds a frame to an H.264 file. All get the first frame's size."""
    with storage.atomic_write(path) as temp, av.open(str(temp.absolute()), "w", "mp4") as file:
        stream = file.add_stream("libx264", rate, {"preset": "veryfast"})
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


def _fraction(ratio: "Fraction | av.AVRational | int") -> Fraction:
    """PyAV has a rational type of its own from release 19."""
    return Fraction(ratio.numerator, ratio.denominator)


def _describe_gaps(damaged: list[tuple[int, float]], lost: int) -> str:
    (first, first_s), (last, last_s) = damaged[0], damaged[-1]
    more = f" to frame {last}, {last_s:.1f} s in" if last > first + _MAX_REORDERED else ""
    gap = f", with a gap of {lost} frame(s)" if lost else ""
    where = "from" if more else "near"
    return f"it is damaged {where} frame {first}, {first_s:.1f} s in{more}{gap}"


def _deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame for each that is given, at the time of its first field."""
    for (is_interlaced, *_), run in itertools.groupby(
        frames, lambda x: (x.interlaced_frame, x.width, x.height, x.format.name)
    ):
        yield from (_through_bwdif if is_interlaced else iter)(run)


def _through_bwdif(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    first, graph = next(frames), Graph()
    source = graph.add_buffer(None, first.width, first.height, first.format, None, first.time_base)
    graph.link_nodes(source, graph.add("bwdif", "send_frame"), graph.add("buffersink")).configure()
    for frame in itertools.chain([first], frames, [None]):
        graph.vpush(frame)
        with contextlib.suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def _as_displayed(frame: av.VideoFrame, pixel_aspect: Fraction) -> Pixels:
    """Makes the pixels square, and applies the display matrix's nearest quarter turn or flip."""
    pixels = frame.to_ndarray(format="rgb24", width=round(frame.width * pixel_aspect))
    if (matrix := frame.side_data.get(SideDataType.DISPLAYMATRIX)) is not None:
        # It takes (x, y) to (a x + c y, b x + d y): FFmpeg's libavutil/display.h.
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        across, down = (c, b) if abs(b) > abs(a) else (a, d)
        pixels = pixels.swapaxes(0, 1) if abs(b) > abs(a) else pixels
        pixels = pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(pixels)
