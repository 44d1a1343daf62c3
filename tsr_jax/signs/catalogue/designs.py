"""Each sign of the catalogue, as a plate and a pictogram."""

from tsr_jax.signs.catalogue import arrows, chinese, lettering, pictograms, plates
from tsr_jax.signs.catalogue.style import BLACK, BLUE, RED, WHITE, Style
from tsr_jax.signs.catalogue.svg import box, coloured, line, mirrored, placed

_ENDED_LIMITS = (30, 40, 50, 60, 70, 80)
_GREY = "#777777"


def designs(style: Style) -> dict[str, str]:
    """The SVG shapes of every sign, by its meaning."""
    groups = _limits, _prohibitions, _warnings, _mandatory, _others
    signs = {meaning: shapes for group in groups for meaning, shapes in group(style).items()}
    return signs | chinese.redrawn(style, _ENDED_LIMITS) if style.chinese else signs


def _with_mirror_images(rightward: dict[str, str]) -> dict[str, str]:
    leftward = {name.replace("right", "left"): mirrored(shape) for name, shape in rightward.items()}
    return rightward | leftward


def _limits(style: Style) -> dict[str, str]:
    signs = {}
    for limit in range(5, 135, 5):
        signs[f"speed_limit_{limit}"] = plates.prohibition(style, lettering.number(limit, style))
    for limit in _ENDED_LIMITS:
        digits = placed(lettering.number(limit, style), scale=1.14)
        signs[f"end_speed_limit_{limit}"] = plates.end_of(style, digits)
    return signs | {
        "end_all_limits": plates.end_of(style),
        "end_no_overtaking": plates.end_of(style, pictograms.overtaking(style, _GREY)),
        "end_no_overtaking_trucks": plates.end_of(style, pictograms.truck_overtaking(style, _GREY)),
    }


def _prohibitions(style: Style) -> dict[str, str]:
    turns = _with_mirror_images({"no_right_turn": arrows.right(style)})
    turns["no_u_turn"] = arrows.u_turn(style)
    bar, bicycle = 9 * style.weight, placed(pictograms.bicycle(style), y=-12, scale=1.6)
    return {
        name: plates.prohibition(style, placed(arrow, scale=0.72), slashes=1)
        for name, arrow in turns.items()
    } | {
        "no_vehicles": plates.prohibition(style),
        "no_overtaking": plates.prohibition(style, pictograms.overtaking(style)),
        "no_overtaking_trucks": plates.prohibition(style, pictograms.truck_overtaking(style)),
        "no_trucks": plates.prohibition(style, pictograms.truck(style)),
        "no_bicycles": plates.prohibition(style, bicycle),
        "no_parking": plates.prohibition(style, field=BLUE, slashes=1),
        "no_stopping": plates.prohibition(style, field=BLUE, slashes=2),
        "no_entry": plates.mandatory(style, box(-40, -bar, 40, bar), RED),
    }


def _warnings(style: Style) -> dict[str, str]:
    sided = {
        "curve_right": pictograms.curve_right(style),
        "double_curve_right": mirrored(pictograms.double_curve_left(style)),
        "road_narrows_right": pictograms.narrows(style, left=False, right=True),
    }
    shapes = _with_mirror_images(sided) | {
        "danger": pictograms.exclamation(style),
        "priority_next_junction": pictograms.crossing_road(style),
        "junction_priority_right": pictograms.cross(style),
        "uneven_road": pictograms.bumps(style),
        "speed_hump": pictograms.hump(style),
        "slippery_road": pictograms.skid(style),
        "road_narrows": pictograms.narrows(style, left=True, right=True),
        "road_works": pictograms.worker(style),
        "traffic_signals": pictograms.traffic_lights(style),
        "pedestrians": pictograms.walker(style),
        "children": pictograms.children(style),
        "cyclists": pictograms.bicycle(style),
        "ice_snow": pictograms.snowflake(style),
        "wild_animals": pictograms.deer(style),
        "level_crossing_barriers": pictograms.fence(style),
        "two_way_traffic": placed(arrows.two_way(style), y=4, scale=0.34),
    }
    return {name: plates.warning(style, shape) for name, shape in shapes.items()}


def _mandatory(style: Style) -> dict[str, str]:
    sided = {
        "turn_right": arrows.right(style),
        "ahead_or_right": arrows.ahead_or_right(style),
        "keep_right": arrows.straight(style, 135),
    }
    shapes = _with_mirror_images(sided) | {
        "ahead_only": arrows.straight(style),
        "turn_left_or_right": arrows.left_or_right(style),
        "roundabout": arrows.roundabout(style),
        "cycle_path": placed(pictograms.bicycle(style), y=-15, scale=2),
    }
    return {name: plates.mandatory(style, shape) for name, shape in shapes.items()}


def _others(style: Style) -> dict[str, str]:
    stop = lettering.text("STOP", style, width=12.5, height=28, stroke=5.2)
    parking = placed(lettering.text("P", style, width=34, height=56, stroke=11), x=2)
    strike = coloured(BLACK, line("M25,-25 -25,25", 12 * style.weight))
    arrow = coloured(WHITE, arrows.straight(style, 90)) if style.older else arrows.straight(style)
    upright = 1 if style.barbed else 0.68
    return {
        "stop": plates.octagon(style, stop),
        "give_way": plates.give_way(style),
        "priority_road": plates.diamond(style),
        "end_priority_road": plates.diamond(style) + strike,
        "parking": plates.information(style, parking, aspect=upright),
        "one_way": plates.information(style, arrow, aspect=2.4 if style.older else 1),
        "pedestrian_crossing": plates.information(style, pictograms.zebra_crossing(style)),
        "dead_end": plates.information(style, pictograms.dead_end(style), aspect=upright),
    }
