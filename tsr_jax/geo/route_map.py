"""Draws a route on a map in kilometres, with north up."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.collections import LineCollection

from tsr_jax.geo.geodesy import LonLat, to_local_km
from tsr_jax.report import plots


def draw_route(
    lines: Sequence[tuple[str, LonLat]], colours: Mapping[str, str], points: LonLat, label: str
) -> str | None:
    """Gives a data URI, or `None` if no line has coordinates.

    Each line has a category, and categories are drawn in the order of `colours`. The `points` are
    marked over them, under that `label`.
    """
    if not (lines := [x for x in lines if len(x[1]) > 1]):
        return None
    origin = lines[len(lines) // 2][1][0]
    km = functools.partial(to_local_km, origin)
    figure = plots.new_figure(11, 5.2)
    axes = figure.subplots()
    for name, colour in colours.items():
        own = [km(line) for category, line in lines if category == name]
        axes.add_collection(LineCollection(own, lw=5, color=colour, label=name.replace("_", " ")))
    if len(points := points[np.isfinite(points[:, 0])]):
        size = 6 if len(points) < 200 else 1.5
        axes.plot(*km(points).T, "ko", markersize=size, mfc="white", label=label)
    axes.plot(*km(lines[0][1][:1]).T, "k^", markersize=8, label="start")
    axes.set_aspect("equal", "datalim")
    axes.autoscale()
    axes.set(xlabel=f"km east of {origin[1]:.4f}, {origin[0]:.4f}", ylabel="km north")
    axes.grid(color="#eef0f4")
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    return plots.figure_uri(figure)
