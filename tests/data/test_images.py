import io

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tsr_jax.data import files
from tsr_jax.data.media import images

RED = (200, 30, 30)


def encoded(image, format_name, **options):
    file = io.BytesIO()
    image.save(file, format_name, **options)
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["ppm", "png", "jpg", "JPG", "webp", "bmp", "tiff"])
def test_each_format_loads_from_among_litter(tmp_path, suffix):
    Image.new("RGB", (6, 4), RED).save(tmp_path / f"x.{suffix}")
    for litter in (".DS_Store", "._x.jpg", "Thumbs.db", "notes.csv"):
        (tmp_path / litter).write_text("litter")
    (found,) = files.find_images(tmp_path)
    np.testing.assert_allclose(images.decode(found), np.full((4, 6, 3), RED), atol=3)


def test_a_link_that_leads_back_up_is_not_followed_twice(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "x.png")
    (tmp_path / "again").symlink_to(tmp_path)
    assert list(files.find_images(tmp_path)) == [tmp_path / "x.png"]


@pytest.mark.parametrize(
    ("mode", "format_name", "colour"),
    [("L", "PNG", (90, 90, 90)), ("P", "PNG", RED), ("CMYK", "TIFF", RED), ("RGBA", "PNG", RED)],
)
def test_other_modes_give_the_same_rgb(mode, format_name, colour):
    image = Image.new("RGB", (3, 3), colour)
    other = image.quantize() if mode == "P" else image.convert(mode)
    np.testing.assert_array_equal(images.decode(encoded(other, format_name)), image)


def test_colour_under_zero_alpha_does_not_show():
    hidden_green = encoded(Image.new("RGBA", (3, 3), (0, 255, 0, 0)), "PNG")
    assert (images.decode(hidden_green) == 128).all()


@pytest.mark.parametrize("format_name", ["PNG", "TIFF", "PPM"])
def test_16_bit_grey_is_scaled_not_clipped(format_name):
    ramp = Image.fromarray((np.arange(256, dtype=np.uint16) * 257)[None])
    np.testing.assert_array_equal(images.decode(encoded(ramp, format_name))[0, :, 0], range(256))


@pytest.mark.parametrize("format_name", ["PNG", "TIFF", "JPEG"])
def test_exif_orientation_is_applied(format_name):
    upright = np.zeros((32, 16, 3), np.uint8)
    upright[:16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = encoded(Image.fromarray(np.rot90(upright)), format_name, exif=exif)
    np.testing.assert_allclose(images.decode(stored), upright, atol=2)


def test_arrays_of_each_depth_agree():
    pixels = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)
    for same in (pixels, pixels / 255, pixels.astype(np.uint16) * 257, pixels.astype(int)):
        np.testing.assert_array_equal(images.decode(same), pixels)


@pytest.mark.parametrize(
    "array",
    [np.zeros((0, 4, 3)), np.zeros((3, 8, 8)), np.full((4, 4, 3), 200.0), np.full((4, 4), np.nan)],
)
def test_ambiguous_arrays_are_refused(array):
    with pytest.raises(images.UnreadableImageError):
        images.decode(array)


@pytest.mark.parametrize("side", [13_100, 100_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(images.UnreadableImageError, match="limit"):
        images.decode(b"P6 %d %d 255 " % (side, side))


@given(st.sampled_from(["PNG", "JPEG", "PPM", "BMP", "WEBP"]), st.floats(0, 0.9))
def test_a_truncated_file_is_never_filled_in(format_name, share):
    noise = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    whole = encoded(Image.fromarray(noise), format_name)
    with pytest.raises(images.UnreadableImageError):
        images.decode(whole[: int(share * len(whole))])


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_heic_photo_is_read_upright(tmp_path, orientation):
    upright = np.zeros((64, 96, 3), np.uint8)
    upright[:32, :32] = 200, 30, 30
    stored, exif = Image.fromarray(np.rot90(upright, orientation == 6)), Image.Exif()
    exif[0x0112] = orientation
    pillow_heif.register_heif_opener()
    stored.save(tmp_path / "a.HEIC", quality=95, exif=exif.tobytes())
    assert images.header(tmp_path / "a.HEIC")[:2] == (96, 64)
    assert abs(images.decode(tmp_path / "a.HEIC").astype(int) - upright).mean() < 3
    (tmp_path / "a.HEIC").write_bytes((tmp_path / "a.HEIC").read_bytes()[:-40])
    with pytest.raises(images.UnreadableImageError):
        images.decode(tmp_path / "a.HEIC")


def test_further_pages_are_named_as_not_read(tmp_path, log):
    pages = [Image.new("RGB", (4, 4), x) for x in ("red", "blue")]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    assert images.decode(tmp_path / "a.tif")[0, 0].tolist() == [255, 0, 0]
    assert "a.tif holds several pictures" in log.text
