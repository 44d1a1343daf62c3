import numpy as np
import pytest
from PIL import Image, ImageDraw

from tsr_jax.data.media import drawings
from tsr_jax.data.media.images import UnreadableImageError


def svg(body):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {namespaces} width="50mm" height="50mm" viewBox="0 0 100 100">{body}</svg>'


RING = '<circle cx="50" cy="50" r="{}" fill="{}" stroke="red" stroke-width="{}"/>'


def assert_is_a_white_disc_with_a_red_rim(path):
    square = drawings.to_square(drawings.read(path), 42).astype(int)
    assert square[21, 21].tolist() == [255, 255, 255, 255]
    np.testing.assert_allclose(square[21, 3], [255, 0, 0, 255], atol=12)
    assert square[3, 3].tolist() == [0, 0, 0, 0]
    assert (square[..., 3] / 255).sum() == pytest.approx(np.pi * 20**2, rel=0.04)


@pytest.mark.parametrize(
    "body",
    [
        RING.format(45, "white", 10),
        RING.format(45, "none", 10),
        RING.format(9, "white", 2),
        '<rect width="100" height="100" fill="white"/>' + RING.format(18, "white", 4),
    ],
    ids=["plain", "unpainted field", "wide margins", "white backdrop"],
)
def test_the_sign_is_cut_out_of_an_svg(tmp_path, body):
    (tmp_path / "sign.SVG").write_text(svg(body))
    assert_is_a_white_disc_with_a_red_rim(tmp_path / "sign.SVG")


@pytest.mark.parametrize(
    ("name", "mode", "backdrop"),
    [("a.png", "RGB", "white"), ("a.jpg", "RGB", "white"), ("a.png", "RGBA", (0, 255, 0, 0))],
)
def test_the_sign_is_cut_out_of_a_picture(tmp_path, name, mode, backdrop):
    image = Image.new(mode, (500, 400), backdrop)
    ImageDraw.Draw(image).ellipse((30, 50, 330, 350), "white", "red", 32)
    image.save(tmp_path / name, quality=95)
    assert_is_a_white_disc_with_a_red_rim(tmp_path / name)


def test_a_square_sign_that_fills_its_picture_is_kept_whole(tmp_path):
    image = Image.new("RGB", (60, 60), "blue")
    image.paste("white", (20, 10, 40, 50))
    image.save(tmp_path / "a.png")
    np.testing.assert_array_equal(drawings.read(tmp_path / "a.png"), image.convert("RGBA"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "SVG"),
        (svg("<circle"), "SVG"),
        ("<html/>", "SVG"),
        (svg(""), "empty"),
        (svg('<rect width="100" height="100" fill="white"/>'), "empty"),
        (svg('<image width="99" height="99" xlink:href="{folder}/other.png"/>'), "outside picture"),
        (svg('<image width="99" height="99" href="other.png"/>'), "outside picture"),
        (
            '<!DOCTYPE svg [<!ENTITY e SYSTEM "{folder}/other.png">]>' + svg("<text>&e;</text>"),
            "SVG",
        ),
    ],
)
def test_an_unusable_svg_gives_its_cause_and_loads_nothing(tmp_path, content, message):
    Image.effect_noise((20, 20), 80).save(tmp_path / "other.png")
    (tmp_path / "sign.svg").write_text(content.format(folder=tmp_path))
    with pytest.raises(UnreadableImageError, match=message):
        drawings.read(tmp_path / "sign.svg")


@pytest.mark.parametrize("backdrop", ["white", "#f4efdc"])
def test_specks_and_a_caption_are_not_part_of_the_sign(tmp_path, backdrop):
    image = Image.new("RGB", (500, 400), backdrop)
    draw = ImageDraw.Draw(image)
    draw.ellipse((30, 20, 330, 320), "white", "red", 32)
    draw.text((150, 350), "C3", "black", font_size=30)
    draw.point([(480, 10), (490, 390)], "grey")
    image.save(tmp_path / "a.png")
    assert_is_a_white_disc_with_a_red_rim(tmp_path / "a.png")


def test_a_tightly_cropped_triangle_loses_its_white_corners(tmp_path):
    image = Image.new("RGB", (100, 100), "white")
    ImageDraw.Draw(image).polygon((50, 0, 99, 99, 0, 99), "white", "red", 12)
    image.save(tmp_path / "a.png")
    assert drawings.read(tmp_path / "a.png")[..., 3].mean() == pytest.approx(127, abs=8)


def test_text_is_drawn_even_if_its_font_is_missing(tmp_path, log):
    text = '<text x="25" y="65" font-size="40" font-family="No Such Font">30</text>'
    (tmp_path / "a.svg").write_text(svg(RING.format(45, "white", 10) + text))
    assert (drawings.read(tmp_path / "a.svg") == (0, 0, 0, 255)).all(-1).mean() > 0.02
    assert "another font" in log.text


def disc(tmp_path, attributes, style=""):
    (tmp_path / "a.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 10 10"><style>{style}</style>'
        f'<circle cx="5" cy="5" r="5" {attributes}/><path d="M2 4h6v2h-6z" fill="#fff"/></svg>'
    )
    return drawings.read(tmp_path / "a.svg")


@pytest.mark.parametrize(
    ("attributes", "style"),
    [
        ('fill="var(--rim)"', ":root{--rim:var(--Red);--Red:#f00}"),
        ('style="fill:var(--none, rgb(255, 0, 0))"', ""),
        ('class="a"', ".a{--n:255;fill:rgb(var(--n) 0 0 / 100%) !important}"),
        ('fill="oklab(62.8% 0.2249 0.1258)"', ""),
        ('fill="currentColor" color="oklch(0.628 0.2577 29.23)"', ""),
        ('fill="lab(54.29 80.8 69.89)"', ""),
        ('class="a"', "@media screen{@layer b{.a{fill:red}}} @media print{.a{fill:blue}}"),
        ('fill="hwb(0 0% 0%)"', ""),
        ('fill="color(srgb 1 0 0)"', ""),
        ('fill="#f00 icc-color(CMYK, 0, 1, 1, 0)"', ""),
        ('style="fill:light-dark(rgb(255, 0, 0), #00f)"', ""),
    ],
)
def test_each_way_to_write_red_in_css_is_red(tmp_path, attributes, style):
    np.testing.assert_allclose(
        disc(tmp_path, attributes, style)[100, 256], (255, 0, 0, 255), atol=2
    )


@pytest.mark.parametrize(
    ("fill", "style"),
    [
        ("var(--rim)", ""),
        ("var(--rim)", ".a{--rim:red} .b{--rim:blue}"),
        ("var(--rim)", ":root{--rim:var(--rim)}"),
        ("device-cmyk(0 1 1 0)", ""),
    ],
)
def test_a_colour_that_cannot_be_worked_out_is_refused(tmp_path, fill, style):
    with pytest.raises(UnreadableImageError, match=r"--rim|device-cmyk"):
        disc(tmp_path, f'fill="{fill}"', style)
