"""The pictures of a survey's page: strips of a scan, its profile, and the map."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
import pyarrow as pa
from jaxtyping import UInt8

from tsr_jax.geo.geodesy import LonLat
from tsr_jax.geo.route_map import draw_route
from tsr_jax.markings.country import Country
from tsr_jax.markings.survey.surveyed import SurveyedScan
from tsr_jax.markings.survey.verdicts import FAIL, NO_MARKING, NOT_MEASURED, PASS
from tsr_jax.markings.survey.worklists import Row
from tsr_jax.report import plots

RESULT_COLOURS = {PASS: "#1a5fb4", FAIL: "#e66100", NO_MARKING: "#5e5c64", NOT_MEASURED: "#c9ccd1"}
STRIP_M = 100
_ROW_M = 0.125
_BRIGHTEST_RL, _DARKEST_RL = 600, 8
_FAULT = (214, 30, 40)
# Indices in the palette tab20. Its red is left out, and kept for faults.
_OF_LINES, _OF_THE_REST = (4, 2, 12, 18, 8, 16, 3, 5, 9, 1), (0, 14, 10)


class ScanStrip(NamedTuple):
    """Bands of R_L, L and types, one above the other, with the chainages at their two ends."""

    pixels: UInt8[np.ndarray, "height width 3"]
    from_m: float
    to_m: float


def type_colours(country: Country) -> dict[str, tuple[int, ...]]:
    indices = [*itertools.islice(itertools.cycle(_OF_LINES), len(country.lines)), *_OF_THE_REST]
    palette = matplotlib.colormaps["tab20"](indices, bytes=True)[:, :3].tolist()
    return dict(zip(country.types, map(tuple, palette), strict=True))


def strip(surveyed: SurveyedScan, middle_m: float) -> ScanStrip:
    scan, pieces = surveyed.scan, surveyed.found.pieces
    start_m = max(0, min(middle_m - STRIP_M / 2, scan.along_m[-1] - STRIP_M))
    along_m = start_m + np.arange(0, STRIP_M, _ROW_M)
    rows = (np.searchsorted(scan.edges_m, along_m) - 1).clip(0, len(scan.rl) - 1)
    level = np.log(np.maximum(scan.rl[rows], 1) / _DARKEST_RL) / np.log(_BRIGHTEST_RL / _DARKEST_RL)
    bands = [matplotlib.colormaps["magma"](level.clip(0, 1), bytes=True)[..., :3]]
    if scan.luminance is not None:
        grey = (scan.luminance[rows] / max(np.quantile(scan.luminance[rows], 0.99), 1)) ** 0.6
        bands.append(np.repeat(255 * grey.clip(0, 1)[..., None], 3, -1))

    first, colours = rows[0], type_colours(surveyed.country)
    types = np.full((rows[-1] - first + 1, scan.rl.shape[1], 3), 240)
    shown = np.flatnonzero((pieces.pixel_rows >= first) & (pieces.pixel_rows <= rows[-1]))
    owners = surveyed.segment_of_pixel[shown]
    for number in np.unique(owners[owners >= 0]).tolist():
        own = shown[owners == number]
        own_rows = pieces.pixel_rows[own] - first
        if number in (surveyed.faults or {}):
            types[own_rows, :4] = types[own_rows, -4:] = _FAULT
        types[own_rows, pieces.pixel_channels[own]] = colours[surveyed.kinds[number]]
    bands.append(types[rows - first])

    white = np.full((len(rows), 2, 3), 255)
    pixels = np.concatenate([y for x in bands for y in (x, white)], 1)
    pixels[~scan.is_measured[rows] | (along_m > scan.edges_m[-1])] = 255
    ends_m = surveyed.place.chainage(scan, np.array([start_m, start_m + STRIP_M]))
    return ScanStrip(pixels.swapaxes(0, 1).astype(np.uint8), *ends_m)


def profile(intervals: pa.Table, threshold: float) -> str:
    """A bar for the R_L that each interval is judged by, or else a mark under the axis."""
    names = "chainage_from_m", "chainage_to_m", "rl_dimmest_line", "result"
    start, end, rl, results = (intervals[x].to_numpy() for x in names)
    order = np.argsort(start)
    edges, top = np.append(start[order], end.max()) / 1000, max(np.nan_to_num(rl).max(), threshold)
    figure = plots.new_figure(11, 2.1)
    axes = figure.subplots()
    for result, colour in RESULT_COLOURS.items():
        for heights in (np.nan_to_num(rl), -top / 20):
            bars = (heights * (results == result))[order]
            axes.stairs(bars, edges, fill=True, color=colour, rasterized=len(rl) > 2000)
    axes.axhline(threshold, color="black", linewidth=0.8, linestyle="--")
    axes.annotate(" threshold", (1, threshold), xycoords=("axes fraction", "data"), va="center")
    axes.axhline(0, color="white", linewidth=1.5)
    axes.set(xlabel="chainage, km", ylabel="$R_L$, mcd/m²/lx", xlim=edges[[0, -1]])
    axes.ticklabel_format(useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    return plots.figure_uri(figure)


def route_map(intervals: pa.Table, lines: Sequence[LonLat], faults: Sequence[Row]) -> str | None:
    """Failing stretches are drawn last, so that no other line hides them."""
    colours = {x: RESULT_COLOURS[x] for x in (NOT_MEASURED, NO_MARKING, PASS, FAIL)}
    results = list(zip(intervals["result"].to_pylist(), lines, strict=True))
    points = np.array([(x["longitude"], x["latitude"]) for x in faults], float).reshape(-1, 2)
    return draw_route(results, colours, points, "inconsistency")
