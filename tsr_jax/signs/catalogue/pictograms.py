"""People, vehicles and road shapes. Unless one says otherwise, it fits a warning triangle."""

from tsr_jax.signs.catalogue import svg
from tsr_jax.signs.catalogue.style import BLACK, GREEN, RED, YELLOW, Style
from tsr_jax.signs.catalogue.svg import area, box, coloured, disc, limb, line, placed


def car(style: Style) -> str:
    """From behind, 28 wide, on the ground at y = 0."""
    domed, flat = "M-10,-13 Q-9,-22 0,-22 Q9,-22 10,-13", "M-11,-13 -8.5,-21 H8.5 L11,-13"
    roof = domed if style.older else flat
    return line(roof, 1.8) + box(-14, -14, 14, -4, 2.5) + svg.symmetric(box(7.5, -5, 12.5, 0, 1))


def overtaking(style: Style, colour: str = RED) -> str:
    """For a round plate."""
    return placed(coloured(colour, placed(car(style), x=-16.5)), placed(car(style), x=16.5), y=10)


def truck_overtaking(style: Style, colour: str = RED) -> str:
    """For a round plate."""
    truck = box(-13, -31, 13, -7, 1) + box(-11, -7, 11, -4) + svg.symmetric(box(6, -5, 12, 0, 1))
    overtaken = placed(car(style), x=16, scale=0.92)
    return placed(coloured(colour, placed(truck, x=-15.5)), overtaken, y=15)


def truck(style: Style) -> str:
    """From the side, for a round plate."""
    cab = (
        "M-30,10 V1 L-23,-1 -21,-10 H-11 V10Z M-19.5,-8 -20.5,-2 H-14 V-8"
        if style.older
        else "M-29,10 V-1 L-25,-11 H-14 V10Z M-24,-9 -27,-1 H-17 V-9"
    )
    wheels = "".join(svg.ring(x, 12, 3.6, 3.6) for x in (-20, 17))
    return area(cab) + box(-11.5, -17, 29, 5) + box(-20, 6.5, 28, 10) + wheels


def exclamation(style: Style) -> str:
    bar = area("M-2.2,-21 H2.2 L0.8,4 H-0.8", 1.3 * style.weight)
    return bar + disc(0, 13, 3.6 * style.weight)


def curve_right(style: Style) -> str:
    width = 6.5 * style.weight
    if style.barbed:
        return line("M-6,18 V6 Q-6,-4 6,-4", width) + area("M5,-7.2 8,-7.2 12,-4 8,-0.8 5,-0.8")
    return line("M-6,18 V7 Q-6,-2 4,-4", width) + area("M1,-11 13,-6 4,3")


def double_curve_left(style: Style) -> str:
    sharp, smooth = "M7,17 V3 Q7,1 5,2 L-4,5 Q-6,6 -6,3 V-8", "M6,18 V11 C6,3 -6,8 -6,-1 V-8"
    bends = sharp if style.barbed else smooth
    return line(bends, 6 * style.weight) + area("M-9.2,-7 -6,-14 -2.8,-7")


def crossing_road(style: Style) -> str:
    main = area("M0,-17 6.5,-9 V18 L0,13 -6.5,18 V-9")
    return main + line("M-14,1 H14", 4.2 * style.weight)


def cross(style: Style) -> str:
    return line("M-11,-6 11,16 M11,-6 -11,16", 5 * style.weight)


def bumps(style: Style) -> str:
    return area("M-22,17 V13 C-15,13 -15,5 -9,5 S-4,12 0,12 S3,5 9,5 S15,13 22,13 V17")


def hump(style: Style) -> str:
    return area("M-22,17 V13 H-15 C-9,13 -8,4 0,4 S9,13 15,13 H22 V17")


def skid(style: Style) -> str:
    tilted = placed(car(style), x=-1, y=4, scale=0.76, turn_deg=8 if style.older else 18)
    marks = "M-9,6 C-20,10 -2,10 -8,14 L-17,17 M5,9 C-12,14 4,13 10,13 S18,16 13,18"
    return tilted + limb(marks, 2.2 * style.weight)


def narrows(style: Style, *, left: bool, right: bool) -> str:
    def side(narrowing: bool) -> str:
        return line("M10,18 V8 L4,0 V-12" if narrowing else "M6,18 V-12", 4.4 * style.weight)

    return side(right) + svg.mirrored(side(left))


def worker(style: Style) -> str:
    body = limb("M-3,-7 -9,2", 6) + limb("M-9,2 -12,10 -16,17 M-9,2 -4,8 -5,17", 3.4)
    arms = limb("M-4,-8 -11,-6 -11,-2 M-2,-6 0,4", 2.4) + limb("M-13,-3 7,10", 1.4)
    heap = "M1,18 Q7,12 9,7 Q12,4 15,9 L22,18" if style.older else "M1,18 11,5 22,18"
    return disc(0.5, -12.5, 3) + body + arms + area(heap)


def traffic_lights(style: Style) -> str:
    lamps = zip((RED, YELLOW, GREEN), (-12, 0.5, 13), strict=True)
    housing = box(-7, -19, 7, 19.5, 2) if style.chinese else ""
    return housing + "".join(coloured(colour, disc(0, y, 5.3)) for colour, y in lamps)


def walker(style: Style) -> str:
    """Walking to the left."""
    hat = limb("M-4.6,-19.6 H2.4", 1.4) if style.older else ""
    legs = limb("M0,1 -5,9 -8,17 M1,1 4,10 9,17", 3.8)
    arms = limb("M-1,-11 -4,-4 -8,0 M1,-11 6,-6 7,1", 2.4)
    return disc(-1, -17.5, 3.1) + hat + limb("M0,-10 0.5,0", 6.4) + legs + arms


def children(style: Style) -> str:
    tall = (
        disc(3, -14, 3.4)
        + limb("M5,-6 6,3", 7)
        + limb("M5,4 3,11 2,18 M7,4 11,12 17,16", 3.6)
        + limb("M4,-7 -3,-2 M6,-7 12,-6 15,-2", 2.6)
    )
    small = (
        disc(-10, -3, 2.8)
        + limb("M-9.5,3 -8.5,9", 5.2)
        + limb("M-9,9 -12,13 -12,18 M-8,9 -6,14 -3,17", 2.8)
        + limb("M-10,3 -16,5 M-9,2 -3,-2", 2.1)
    )
    return tall + small + (area("M3,-2 0,8 H12 L8,-2") if style.older else "")


def bicycle(style: Style) -> str:
    frame = "M-11,10 -6,-4 H-2 M-7,0 H5 L1,10 Z M1,10 H11 L5,0 6,-3 M3,-3 H9"
    width = 1.6 * style.weight
    return svg.symmetric(svg.ring(11.5, 10.5, 7, width)) + limb(frame, width)


def snowflake(style: Style) -> str:
    arm = line("M0,0 V-15 M-4.6,-12.6 0,-8 4.6,-12.6", 2.9 * style.weight)
    return placed(*(placed(arm, turn_deg=30 * style.barbed + 60 * i) for i in range(6)), y=3)


def deer(style: Style) -> str:
    """Leaping to the left."""
    body = limb("M-5,3 8,6", 6.4) + limb("M-5,2 -5,-6", 3.4) + limb("M-5,-7 -9,-6", 2.6)
    legs = limb("M-6,3 -14,1 -16,5 M9,7 12,12 20,16", 2.4)
    antlers = "M-4,-8 -2,-12 2,-15 M-2,-12 -3,-16 M-3,-10 2,-11" if style.older else "M-4,-8 -2,-14"
    return body + legs + limb(antlers, 1.4)


def fence(style: Style) -> str:
    posts = "".join(area(f"M{x - 1.7},18 V1 L{x},-2 {x + 1.7},1 V18") for x in (-12, -6, 0, 6, 12))
    return posts + line("M-16,5 H16 M-18,13 H18", 2.2)


def zebra_crossing(style: Style) -> str:
    """For a square plate."""
    stripes = "".join(area(f"M{x - 2},21 h5 l{x / 6 + 1},9 h-7") for x in (-22, -11, 0, 11, 22))
    person = placed(walker(style), y=3, scale=1.2)
    return area("M0,-40 42,34 H-42") + coloured(BLACK, person, stripes)


def dead_end(style: Style) -> str:
    """For a square plate."""
    return box(-8, -18, 8, 42) + box(-27, -36, 27, -16) + coloured(RED, box(-25, -34, 25, -18))
