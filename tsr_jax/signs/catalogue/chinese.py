"""The signs that China draws its own way, rather than in other colours."""

from tsr_jax.signs.catalogue import lettering, pictograms, plates
from tsr_jax.signs.catalogue.style import BLACK, RED, Style
from tsr_jax.signs.catalogue.svg import area, coloured, line, mirrored, placed

# The characters for "stop" and "yield".
_STOP = (
    "M-15,-29 Q-19,-14 -28,-4 M-20,-12 V29 M7,-30 V-23 M-11,-22 H27 M-5,-14 H20 V-6 H-5 Z "
    "M-11,10 V2 H26 V10 M-4,11 H20 M8,11 V26 H0"
)
_YIELD = "M-11,-11 -7,-7 M-13,-2 H-8 V9 L-4,6 M5,-12 V10 M5,-2 H12 M-2,10 H13"
_TIP = area("M0,0 7,13 0,10 -7,13")


def redrawn(style: Style, ended_limits: tuple[int, ...]) -> dict[str, str]:
    bend = line("M6,17 -7,6 2,-3", 4.6 * style.weight) + placed(_TIP, x=8, y=-9, turn_deg=45)
    posts = " ".join(f"M{x},-2 V19" for x in (-12, -6, 0, 6, 12))
    stripes = "".join(line(f"M{x},10 {1.25 * x},19", 3.4) for x in (-16, -8, 0, 8, 16))
    warnings = {
        "curve_right": bend,
        "curve_left": mirrored(bend),
        "level_crossing_barriers": line(f"{posts} M-14,2 H14 M-15,16 H15", 2 * style.weight),
        "pedestrians": placed(pictograms.walker(style), y=0.5, scale=0.85) + stripes,
    }
    passing = (
        line("M0,28 -11,19 V-2 L11,-16 V-22 M11,26 V8", 3.2 * style.weight)
        + placed(_TIP, x=11, y=-30)
        + placed(_TIP, x=11, y=0)
    )
    signs = {name: plates.warning(style, shape) for name, shape in warnings.items()}
    for limit in ended_limits:
        digits = lettering.number(limit, style)
        signs[f"end_speed_limit_{limit}"] = plates.prohibition(style, digits, rim=BLACK)
    return signs | {
        "no_overtaking": plates.prohibition(style, passing) + coloured(RED, line("M0,-44 V44", 7)),
        "stop": plates.octagon(style, line(_STOP, 4.2 * style.weight)),
        "give_way": plates.give_way(style)
        + coloured(BLACK, placed(line(_YIELD, 3 * style.weight), y=-14)),
    }
