"""A scan, as it was logged and after resampling to a regular grid."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from jaxtyping import Bool, Float, Int

from tsr_jax.data import memmap
from tsr_jax.geo.geodesy import LatLon, LonLat, wrap_longitude

Image = Float[np.ndarray, "rows channels"]
Mask = Bool[np.ndarray, "rows channels"]
Floats = Float[np.ndarray, "n"]
Flags = Bool[np.ndarray, "n"]
Indices = Int[np.ndarray, "n"]
Metres = TypeVar("Metres", float, np.ndarray)

# The Ecodyn3's geometry (Heinkelé et al., section III-A).
PITCH_M, FOOTPRINT_M, CHANNELS, WIDTH_M = 0.4, 0.5, 32, 1.0
# A pixel counts as paint from this coverage.
HALF = 0.5
# A run of empty rows at an end counts between these lengths. A longer one has a wrong distance.
_EMPTY_END_M = (5, 100_000)
_POINT_EVERY_M = 20


class Readings(NamedTuple):
    """The rows of a file, in the order of driving. What is missing is NaN.

    Attributes:
        rl: Retroreflected luminance, R_L, in mcd/m²/lx.
        luminance: L in cd/m², or `None` at night.
        paint: For a labelled scan, the share of each pixel that is paint, and otherwise `None`.
            It is not typed as optional, so that code for labelled scans needs no check.
        origin_m: The distance of the file's first row, which may have had no readings.
        last_m: The same for its last row.
    """

    distance_m: Floats
    rl: Image
    luminance: Image | None = None
    position: LatLon | None = None
    paint: Image | Any = None
    width_m: float = WIDTH_M
    origin_m: float | None = None
    last_m: float | None = None


@dataclasses.dataclass(frozen=True)
class Scan:
    """Readings on a grid of about 0.4 m by 3 cm, with a monotonic distance and no NaN in R_L or L.

    `along_m` is measured from the first row in the direction of driving, and so always rises.

    Attributes:
        is_measured: False for a row that stands for a gap in the log.
        is_live: False for a pixel of R_L that was filled in from its neighbours.
        coarseness: How many rows and channels of the grid one native reading spans.
        stretch: That number of channels, before it is rounded up.
    """

    name: str
    distance_m: Floats
    rl: Image
    luminance: Image | None
    position: LatLon | None
    paint: Image | Any
    is_measured: Flags
    is_live: Mask
    width_m: float
    origin_m: float
    coarseness: tuple[int, int]
    stretch: float = 1
    last_m: float | None = None

    @property
    def travel_sign(self) -> int:
        """-1 if the distance falls as the vehicle drives."""
        return 1 if self.distance_m[-1] >= self.distance_m[0] else -1

    @functools.cached_property
    def along_m(self) -> Floats:
        return memmap.copy(self.to_along(self.distance_m))

    @functools.cached_property
    def edges_m(self) -> Floats:
        """Where each row begins along the drive, and where the last one ends."""
        along, half = self.along_m, PITCH_M / 2
        edges = np.concatenate([[-half], (along[1:] + along[:-1]) / 2, [along[-1] + half]])
        gaps = np.flatnonzero(~self.is_measured)
        edges[gaps], edges[gaps + 1] = along[gaps - 1] + half, along[gaps + 1] - half
        return memmap.copy(edges)

    @property
    def logged_m(self) -> Float[np.ndarray, "2"]:
        """Where the log begins and ends along the drive, with any long run of empty rows there."""
        ends_m = self.along_m[[0, -1]]
        own_m = self.to_along(np.array([self.origin_m, self.last_m], float))
        beyond_m = (own_m - ends_m) * [-1, 1]
        return np.where((beyond_m > _EMPTY_END_M[0]) & (beyond_m < _EMPTY_END_M[1]), own_m, ends_m)

    @property
    def channel_m(self) -> float:
        return float(self.width_m / self.rl.shape[1])

    def map_rows(self, compute: Callable[[slice], np.ndarray]) -> np.ndarray:
        """Joins the results for each block of rows, so that no temporary is as large as a scan."""
        return memmap.by_rows(compute, len(self.rl))

    def measured_ends(self, rows: slice) -> slice:
        """Extends the slice by a row at each end that stands for a gap."""
        start, stop = rows.start, rows.stop
        return slice(start - (not self.is_measured[start]), stop + (not self.is_measured[stop - 1]))

    def part(self, rows: slice) -> Self:
        """The first and the last of the rows must be measured ones."""
        if rows == slice(0, len(self.rl)):
            return self
        fields = ((x.name, getattr(self, x.name)) for x in dataclasses.fields(self))
        arrays: dict[str, Any] = {name: x[rows] for name, x in fields if isinstance(x, np.ndarray)}
        return dataclasses.replace(self, **arrays)

    def to_along(self, distance_m: Metres) -> Metres:
        return self.travel_sign * (distance_m - self.distance_m[0])

    def to_distance(self, along_m: Metres) -> Metres:
        return self.distance_m[0] + self.travel_sign * along_m

    def to_offset(self, channel: np.ndarray) -> Floats:
        """In metres from the middle of the scan, towards the higher channels."""
        return (channel + 0.5) * self.channel_m - self.width_m / 2

    def position_at(self, along_m: Floats) -> LatLon:
        if self.position is None:
            return np.full((len(along_m), 2), np.nan)
        latitude, longitude = (np.interp(along_m, self.along_m, x) for x in self.position.T)
        return np.stack([latitude, wrap_longitude(longitude)], -1)

    def paths(self, spans_m: Float[np.ndarray, "spans 2"]) -> list[LonLat]:
        """A polyline for each span along the drive. It is empty without GPS."""
        lengths_m = np.diff(spans_m)[:, 0]
        counts = 2 + (lengths_m // _POINT_EVERY_M).astype(int)
        span = np.repeat(np.arange(len(counts)), counts)
        share = (np.arange(len(span)) - np.searchsorted(span, span)) / (counts[span] - 1)
        points = self.position_at(spans_m[span, 0] + share * lengths_m[span])[:, ::-1].round(7)
        return [x[np.isfinite(x[:, 0])] for x in np.split(points, np.cumsum(counts))[:-1]]
