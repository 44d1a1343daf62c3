"""The built-in signs, composed here from shapes, digits and pictograms."""

import random
from collections.abc import Iterator

from tsr_jax.errors import TsrError
from tsr_jax.signs.catalogue import svg
from tsr_jax.signs.catalogue.designs import designs
from tsr_jax.signs.catalogue.invented import invented
from tsr_jax.signs.catalogue.style import STYLES

# Seldom posted in the regions that we draw, so a blurred 100 should not be read as a 105.
RARE = tuple(f"speed_limit_{limit}" for limit in range(55, 135, 10))
_VARIANTS_OF_ONE_STYLE = 8
_VARIANTS_IN_THE_MIX = {"germany": 7, "germany_older": 4, "benelux": 2, "china": 2, "nordic": 1}


def signs(style: str = "all") -> Iterator[tuple[str, str]]:
    """Yields a meaning and an SVG document for each variant of each sign. It never varies."""
    if style != "all" and style not in STYLES:
        raise TsrError(f"The catalogue has no style {style}; choose all, {', '.join(STYLES)}.")
    counts = _VARIANTS_IN_THE_MIX if style == "all" else {style: _VARIANTS_OF_ONE_STYLE}
    for name, count in counts.items():
        rng = random.Random(name)
        for variant in range(count):
            drawn = designs(STYLES[name].varied(rng) if variant else STYLES[name])
            yield from ((meaning, svg.document(shapes)) for meaning, shapes in drawn.items())


def invented_signs(count: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    styles = rng.choices(list(_VARIANTS_IN_THE_MIX), list(_VARIANTS_IN_THE_MIX.values()), k=count)
    return (svg.document(invented(STYLES[style].varied(rng), rng)) for style in styles)
