"""Plots, as data URIs for a page."""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from matplotlib.ticker import MaxNLocator

from tsr_jax.report.page import data_uri

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP_STYLES = {"train": {"color": "#8a94a3"}, "validation": {"color": "#1a5fb4", "marker": "o"}}


def new_figure(width_inches: float, height_inches: float) -> "Figure":
    from matplotlib.figure import Figure  # It takes half a second, and the workbench needs none.

    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def training_curves(rows: Sequence[Mapping[str, float]], marked_step: int) -> str | None:
    """A panel for each metric in a run's log, with a dashed line at one step."""
    names = list(dict.fromkeys(tag.partition("/")[2] for row in rows for tag in row if "/" in tag))
    if not names:
        return None
    figure = new_figure(3.2 * len(names), 2.9)
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        for group, style in _GROUP_STYLES.items():
            tag = f"{group}/{name}"
            if points := [(row["step"], row[tag]) for row in rows if tag in row]:
                (line,) = axes.plot(*zip(*points, strict=True), label=group, markersize=4)
                line.update({"marker": "." if len(points) == 1 else "", **style})
        axes.axvline(marked_step, color="black", linestyle="--", linewidth=0.7)
        axes.set(title=name.replace("_per_", "/").replace("_", " "), xlabel="step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    return figure_uri(figure)


def figure_uri(figure: "Figure") -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return data_uri(svg.getvalue(), "image/svg+xml")
