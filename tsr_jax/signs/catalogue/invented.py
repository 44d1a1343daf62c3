"""Signs that mean nothing: real plates with random marks, from which a model learns `unknown`."""

import random

from tsr_jax.signs.catalogue import lettering, pictograms, plates, svg
from tsr_jax.signs.catalogue.style import BLACK, GREEN, RED, WHITE, YELLOW, Style


def invented(style: Style, rng: random.Random) -> str:
    marks = _marks(style, rng)
    kind = rng.choices(range(6), (5, 4, 4, 5, 1, 2))[0]
    if kind == 0:
        return plates.prohibition(style, svg.placed(marks, scale=1.5), slashes=rng.random() < 0.25)
    if kind == 1:
        return plates.warning(style, svg.placed(marks, y=4, scale=0.8))
    if kind == 2:
        return plates.mandatory(style, svg.placed(marks, scale=1.8))
    if kind == 3:
        strike = svg.coloured(RED, svg.line("M-30,30 30,-30", 7)) if rng.random() < 0.2 else ""
        aspect = rng.choice((0.66, 1, 1, 1.5))
        return plates.information(style, svg.placed(marks, scale=1.7) + strike, aspect)
    if kind == 4:
        return plates.end_of(style, svg.placed(marks, scale=1.5))
    height = rng.uniform(20, 50)
    colour = rng.choice((WHITE, WHITE, YELLOW, GREEN))
    board = svg.coloured(colour, svg.box(-50, -height, 50, height, 4))
    return board + svg.coloured(BLACK, svg.placed(marks, scale=height / 22))


def _marks(style: Style, rng: random.Random) -> str:
    """A few shapes within 18 of the origin."""

    def point() -> str:
        return f"{rng.uniform(-17, 17):.1f},{rng.uniform(-17, 17):.1f}"

    def shape() -> str:
        x, y = rng.uniform(-12, 12), rng.uniform(-12, 12)
        kind = rng.randrange(7)
        if kind == 0:
            return svg.limb(f"M{point()} Q{point()} {point()}", rng.uniform(2, 6))
        if kind == 1:
            return svg.line(f"M{point()} {point()} {point()}", rng.uniform(2, 5))
        if kind == 2:
            return svg.area(f"M{point()} {point()} {point()} {point()}", 1)
        if kind == 3:
            return svg.ring(x, y, rng.uniform(3, 7), 2) if rng.random() < 0.5 else svg.disc(x, y, 4)
        if kind == 4:
            return svg.box(x - rng.uniform(2, 9), y - rng.uniform(2, 7), x + 6, y + 4)
        if kind == 5:
            characters = "".join(rng.choices("0123456789STP", k=rng.randint(1, 3)))
            small = lettering.text(characters, style, width=5, height=10, stroke=1.8)
            return svg.placed(small, x=x / 2, y=y)
        figure = rng.choice((pictograms.walker, pictograms.bicycle, pictograms.car))
        return svg.placed(figure(style), x=x, y=y, scale=0.55)

    if rng.random() < 0.2:
        return svg.symmetric(shape() + shape())
    accent = svg.coloured(RED, shape()) if rng.random() < 0.15 else ""
    return accent + "".join(shape() for _ in range(rng.randint(2, 4)))
