"""The numbers that a search may vary, and their map to the unit cube."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

from tsr_jax.errors import TsrError

Point = dict[str, float]
# Enough for any setting, and few enough to type the result into a command.
_DIGITS = 3


@dataclasses.dataclass(frozen=True)
class Range:
    """One number's bounds, both included.

    Attributes:
        log: Whether equal ratios count as equal distances, as suits a learning rate.
        multiple_of: For a whole number, what it must be a multiple of. Otherwise 0.
    """

    name: str
    low: float
    high: float
    log: bool = False
    multiple_of: int = 0

    def __post_init__(self) -> None:
        bounds = f"The range {self.low:g}:{self.high:g} of {self.name}"
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            raise TsrError(f"{bounds} needs two finite numbers.")
        if self.low > self.high:
            raise TsrError(f"{bounds} is reversed; put the lower bound first.")
        if self.low == self.high:
            raise TsrError(f"{bounds} is empty; widen it, or fix --{self.name}={self.low:g}.")
        if self.log and self.low <= 0:
            raise TsrError(f"{bounds} must be above 0 for a log scale.")
        if self.multiple_of and (self.low % self.multiple_of or self.high % self.multiple_of):
            raise TsrError(f"{bounds} needs whole multiples of {self.multiple_of}.")

    def __str__(self) -> str:
        return f"{self.name}={self.low:.12g}:{self.high:.12g}{':log' * self.log}"

    def to_unit(self, value: float) -> float:
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def interpolate(self, unit: Float[np.ndarray, "*n"]) -> Float[np.ndarray, "*n"]:
        """The inverse of `to_unit`, without rounding."""
        if self.log:
            return self.low * (self.high / self.low) ** unit
        return self.low + (self.high - self.low) * unit

    def from_unit(self, unit: float) -> float:
        """Interpolates, and rounds to a value that may be tried."""
        value = float(self.interpolate(np.asarray(unit)))
        if self.multiple_of:
            return round(self.clip(value) / self.multiple_of) * self.multiple_of
        scale = value if self.log else self.high - self.low
        return self.clip(round(value, _DIGITS - math.floor(math.log10(scale))))

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)


@dataclasses.dataclass(frozen=True)
class Space:
    ranges: Sequence[Range]

    def __post_init__(self) -> None:
        if not self.ranges:
            raise TsrError("The search space is empty; give a range such as m2=0:0.5.")
        for name in self.names:
            if self.names.count(name) > 1:
                raise TsrError(f"The search space has two ranges for {name}; keep one.")

    def __len__(self) -> int:
        return len(self.ranges)

    def __str__(self) -> str:
        return ",".join(map(str, self.ranges))

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.ranges]

    def to_unit(self, points: Sequence[Mapping[str, float]]) -> Float[np.ndarray, "n d"]:
        rows = [[each.to_unit(point[each.name]) for each in self.ranges] for point in points]
        return np.array(rows, np.float64).reshape(len(points), len(self))

    def from_unit(self, unit: Float[np.ndarray, " d"]) -> Point:
        return {each.name: each.from_unit(u) for each, u in zip(self.ranges, unit, strict=True)}


def parse_ranges(text: str) -> list[Range]:
    """Reads `NAME=LOW:HIGH[:log]`, or several with commas between them."""
    ranges = []
    for part in filter(str.strip, text.split(",")):
        name, _, bounds = (piece.strip() for piece in part.partition("="))
        numbers = bounds.lower().removesuffix("log").rstrip(": ")
        try:
            low, high = map(float, numbers.split(":"))
        except ValueError:
            raise TsrError(
                f"{part.strip()!r} is not a range; write NAME=LOW:HIGH with decimal points, "
                "as in m2=0:0.5,learning_rate=1e-4:1e-2:log."
            ) from None
        ranges.append(Range(name, low, high, log=bounds.lower().endswith("log")))
    return ranges
