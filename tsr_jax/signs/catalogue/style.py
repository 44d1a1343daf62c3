"""Regional styles, and the small differences between makers within one."""

import dataclasses
import random
from typing import Literal, Self

WHITE, BLACK = "#ffffff", "#111111"
RED, BLUE, YELLOW, GREEN = "#cc1420", "#0a4ba8", "#f7c200", "#0a8a55"


@dataclasses.dataclass(frozen=True)
class Style:
    """How a region draws its signs.

    Attributes:
        digits: `engineered` has straight stems; `rounded` has curled ones.
        older: Whether pictograms are of the earlier, more figurative kind.
        chinese: Whether some signs have China's own pictograms.
        barbed: Whether arrow heads are swept back, or plain triangles.
        field: The colour inside prohibitions.
        warning_field: The colour inside warnings.
        warning_rim: The colour around warnings.
        rim: The width of a rim, as a multiple of the German one.
        edge: The width of the thin light edge outside it.
        weight: Multiplies the width of digits' and arrows' strokes.
        size: Multiplies the size of the pictogram.
        breadth: Multiplies its width alone.
        lift: Raises the pictogram.
        spacing: The gap between digits, as a share of their width.
    """

    digits: Literal["engineered", "rounded"] = "engineered"
    older: bool = False
    chinese: bool = False
    barbed: bool = True
    field: str = WHITE
    warning_field: str = WHITE
    warning_rim: str = RED
    rim: float = 1.0
    edge: float = 1.5
    weight: float = 1.0
    size: float = 1.0
    breadth: float = 1.0
    lift: float = 0.0
    spacing: float = 0.3

    def varied(self, rng: random.Random) -> Self:
        return dataclasses.replace(
            self,
            rim=self.rim * rng.uniform(0.88, 1.2),
            edge=self.edge * rng.uniform(0.3, 1.7),
            weight=self.weight * rng.uniform(0.75, 1.2),
            size=self.size * rng.uniform(0.89, 1.07),
            breadth=self.breadth * rng.uniform(0.92, 1.08),
            lift=self.lift + rng.uniform(-2, 2),
            spacing=self.spacing * rng.uniform(0.7, 1.3),
        )


STYLES = {
    "germany": Style(),
    "germany_older": Style(digits="rounded", older=True),
    "benelux": Style(digits="rounded", barbed=False, rim=1.1, edge=0.7, weight=1.15),
    "nordic": Style(barbed=False, field=YELLOW, warning_field=YELLOW, rim=0.85, weight=1.1),
    "china": Style(
        digits="rounded",
        chinese=True,
        barbed=False,
        warning_field=YELLOW,
        warning_rim=BLACK,
        rim=0.85,
        weight=1.2,
        size=1.08,
    ),
}
