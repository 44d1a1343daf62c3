"""The one image decoder, shared by training, evaluation and prediction."""

import contextlib
import io
import logging
import os
import traceback
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
import pillow_heif
from jaxtyping import UInt8
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tsr_jax.errors import TsrError

Pixels = UInt8[np.ndarray, "h w 3"]
ImageSource = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

MAX_PIXELS = 170_000_000
_TOO_LARGE = f"over the limit of {MAX_PIXELS:,} pixels; scale it down"
PYRAMID_STEP = 3
_FORMATS = ("JPEG", "PNG", "PPM", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF")
# Mid grey, against which both the white and the black edges of a sign show.
_BACKDROP = (128, 128, 128, 255)
_log = logging.getLogger(__name__)


class UnreadableImageError(TsrError):
    """An image cannot be decoded. The message is the cause; the caller knows the name."""

    def raise_if_transient(self, name: str) -> None:
        """Raises if memory ran out, so that a sound image is not cached as unreadable."""
        if isinstance(self.__cause__, MemoryError):
            raise TsrError(f"{name}: {self}.") from self


class Header(NamedTuple):
    """An image's upright size, and the EXIF orientation that its stored pixels have."""

    width: int
    height: int
    orientation: int


def decode(source: ImageSource, *, keep_alpha: bool = False) -> Pixels:
    """Gives upright 8-bit RGB, or RGBA, from a file, a file's bytes, a Pillow image or an array."""
    with _as_unreadable():
        if isinstance(source, np.ndarray):
            return _to_rgb(_from_array(source), keep_alpha)
        if isinstance(source, Image.Image):
            return _to_rgb(source, keep_alpha)
        # Given a path, Pillow maps a plain TIFF into memory, and garbles one that lies on its side.
        file = io.BytesIO(source) if isinstance(source, bytes) else open(os.fspath(source), "rb")  # noqa: SIM115
        with file, contextlib.closing(_open(file)) as image:  # Frees its pixels, also on an error.
            # A phone's MPO holds previews and gain maps, which are no other photo.
            if getattr(image, "is_animated", False) and image.format != "MPO":
                name = "An image" if isinstance(source, bytes) else source
                _log.warning("%s holds several pictures, and only the first is read.", name)
            return _to_rgb(image, keep_alpha)


def header(path: str | os.PathLike[str]) -> Header:
    with _as_unreadable(), _open(path) as image:
        # Not the PNG reader's own method, which decodes all pixels to look for EXIF behind them.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        # The TIFF reader gives the upright size already.
        is_turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"
        return Header(*(image.size[::-1] if is_turned else image.size), orientation)


def position(path: str | os.PathLike[str]) -> tuple[float, float] | None:
    """The latitude and longitude in a photo's EXIF, if it can be read and has them."""
    tag = ExifTags.GPS
    with contextlib.suppress(UnreadableImageError, KeyError, TypeError), _as_unreadable():
        with _open(path) as image:
            gps = Image.Image.getexif(image).get_ifd(ExifTags.IFD.GPSInfo)
        north, east = (
            float(np.float64(gps[x]) @ [1, 1 / 60, 1 / 3600]) * (-1 if gps[side] in "SW" else 1)
            for x, side in (
                (tag.GPSLatitude, tag.GPSLatitudeRef),
                (tag.GPSLongitude, tag.GPSLongitudeRef),
            )
        )
        return north, east
    return None


def _open(file: str | os.PathLike[str] | IO[bytes]) -> Image.Image:
    if "HEIF" not in Image.OPEN:
        pillow_heif.register_heif_opener()
    return Image.open(file, formats=_FORMATS)


@contextlib.contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        cause = f"empty, or not one of {', '.join(_FORMATS)}"
        raise UnreadableImageError(cause) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(_TOO_LARGE) from error
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # The frames hold the allocated pixels.
        cause = "too large for the memory that is free; scale it down, or allow more memory"
        raise UnreadableImageError(cause) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadableImageError(getattr(error, "strerror", None) or str(error)) from error


def resize(pixels: Pixels, size: int) -> UInt8[np.ndarray, "size size 3"]:
    """Stretches to a square, without aliasing."""
    return np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BICUBIC))


def pyramid(pixels: Pixels, min_px: int) -> list[Pixels]:
    """The image, then each `PYRAMID_STEP` times smaller, until no side is over `min_px`."""
    levels, image = [pixels], Image.fromarray(pixels)
    while max(image.size) > min_px and min(image.size) >= PYRAMID_STEP:
        image = image.reduce(PYRAMID_STEP)
        levels.append(np.asarray(image))
    return levels


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError(f"shape {array.shape} is not height x width with 1, 3 or 4 channels last")
    if array.dtype != np.uint8:
        white = 1 if array.dtype.kind == "f" else 65535 if array.dtype == np.uint16 else 255
        array = _to_8_bits(array, white)
    return Image.fromarray(array)


def _to_8_bits(array: np.ndarray, white: int) -> np.ndarray:
    if not (array.min() >= 0 and array.max() <= white):
        raise ValueError(f"{array.dtype} pixels must lie from 0 to {white}; convert to 8 bits")
    return np.rint(array * np.float32(255 / white)).astype(np.uint8)


def _to_rgb(image: Image.Image, keep_alpha: bool) -> Pixels:
    if image.width * image.height > MAX_PIXELS:
        raise UnreadableImageError(_TOO_LARGE)
    image.load()  # A PNG's EXIF may lie behind its pixels, and a TIFF turns itself here.
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:  # It copies, even if upright.
        image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF":  # Pillow would clip these deep modes to white.
        deep = np.asarray(image)
        white = 1 if image.mode == "F" else 255 if image.mode == "I" and deep.max() < 256 else 65535
        image = Image.fromarray(_to_8_bits(deep, white))
    if keep_alpha:
        return np.asarray(image.convert("RGBA"))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, _BACKDROP)
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
