"""A scan, as it was logged and as it is worked on."""

import dataclasses
import functools
from typing import Any, NamedTuple, Self

import numpy as np

from tsr_jax.data import spill

# The Ecodyn3's geometry (Heinkelé et al., section III-A).
PITCH_M, FOOTPRINT_M, CHANNELS, WIDTH_M = 0.4, 0.5, 32, 1.0
# A pixel counts as paint from this share.
HALF = 0.5
# Empty rows at an end count between these lengths. Beyond, their distance is no place.
_EMPTY_END_M = (5, 100_000)


class Readings(NamedTuple):
    """The rows of a file, in the order of driving. What is missing is NaN.

    Attributes:
        rl: `rows channels`, in mcd/m²/lx.
        luminance: The same in cd/m², or `None` at night.
        position: `rows 2`, latitude and longitude, or `None`.
        paint: For a labelled scan, the share of each pixel that is paint.
        origin_m: The distance of the file's first row, which may have had no readings.
        last_m: The same for its last row.
    """

    distance_m: Any
    rl: Any
    luminance: Any = None
    position: Any = None
    paint: Any = None
    width_m: float = WIDTH_M
    origin_m: float | None = None
    last_m: float | None = None


@dataclasses.dataclass(frozen=True)
class Scan:
    """Readings about 0.4 m and 3 cm apart, that only move on and have no NaN among R_L and L.

    Attributes:
        is_measured: False for a row that stands for a gap in the log.
        is_live: False for a pixel of R_L that was filled in from its neighbours.
        coarseness: The rows and the channels that one of the instrument's readings spans.
        stretch: The same channels, before they are rounded up.
        last_m: With `origin_m`, the distances of the file's last and first rows.
    """

    name: str
    distance_m: Any
    rl: Any
    luminance: Any
    position: Any
    paint: Any
    is_measured: Any
    is_live: Any
    width_m: float
    origin_m: float
    coarseness: tuple[int, int]
    stretch: float = 1
    last_m: float | None = None

    @property
    def heading(self) -> int:
        """-1 if the distance falls as the vehicle drives."""
        return 1 if self.distance_m[-1] >= self.distance_m[0] else -1

    @functools.cached_property
    def along_m(self) -> Any:
        return spill.copy(self.to_along(self.distance_m))

    @functools.cached_property
    def edges_m(self) -> Any:
        """Where each row begins along the drive, and where the last one ends."""
        along, half = self.along_m, PITCH_M / 2
        edges = np.concatenate([[-half], (along[1:] + along[:-1]) / 2, [along[-1] + half]])
        gaps = np.flatnonzero(~self.is_measured)
        edges[gaps], edges[gaps + 1] = along[gaps - 1] + half, along[gaps + 1] - half
        return spill.copy(edges)

    @property
    def logged_m(self) -> Any:
        """Where the log begins and ends along the drive, with any long run of empty rows there."""
        ends_m = self.along_m[[0, -1]]
        own_m = self.to_along(np.array([self.origin_m, self.last_m], float))
        beyond_m = (own_m - ends_m) * [-1, 1]
        return np.where((beyond_m > _EMPTY_END_M[0]) & (beyond_m < _EMPTY_END_M[1]), own_m, ends_m)

    @property
    def channel_m(self) -> float:
        return float(self.width_m / self.rl.shape[1])

    def measured_ends(self, rows: slice) -> slice:
        """Those rows, and one more at an end that stands for a gap."""
        start, stop = rows.start, rows.stop
        return slice(start - (not self.is_measured[start]), stop + (not self.is_measured[stop - 1]))

    def part(self, rows: slice) -> Self:
        """The first and the last of the rows must be measured ones."""
        if rows == slice(0, len(self.rl)):
            return self
        fields = ((x.name, getattr(self, x.name)) for x in dataclasses.fields(self))
        arrays: dict[str, Any] = {name: x[rows] for name, x in fields if isinstance(x, np.ndarray)}
        return dataclasses.replace(self, **arrays)

    def to_along(self, distance_m: Any) -> Any:
        return self.heading * (distance_m - self.distance_m[0])

    def to_distance(self, along_m: Any) -> Any:
        return self.distance_m[0] + self.heading * along_m

    def to_offset(self, channel: Any) -> Any:
        """In metres from the middle of the scan, towards the higher channels."""
        return (channel + 0.5) * self.channel_m - self.width_m / 2

    def position_at(self, along_m: Any) -> Any:
        """`n 2`, latitude and longitude."""
        if self.position is None:
            return np.full((len(along_m), 2), np.nan)
        latitude, longitude = (np.interp(along_m, self.along_m, x) for x in self.position.T)
        return np.stack([latitude, (longitude + 180) % 360 - 180], -1)
