"""The page that reports a search."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tsr_jax.report import page, plots
from tsr_jax.search.posterior import Posterior
from tsr_jax.search.space import Range
from tsr_jax.search.study import Study, Trial, score_at

_GRID = 48
# Less than this is only the loss breaking ties.
_MIN_GAIN = 1e-4
_BLUE, _RED = "#1a5fb4", "#c01c28"


def write_report(
    path: Path, study: Study, posterior: Posterior, chosen: Trial, **text: object
) -> None:
    """`text` is the template's `metric`, `data_name`, `final` and `outdated`."""
    first = study.trials[0]
    means, stddevs = posterior.predict(study.space.to_unit([t.point for t in study.trials]))
    index = study.trials.index(chosen)
    ours, theirs = score_at(means[[index, 0]])
    is_significant = means[0] - means[index] > 2 * np.hypot(stddevs[0], stddevs[index])
    count = len(study.space)
    pairs = [(axis, (axis + 1) % count) for axis in range(0, count, 2) if count > 1]
    maps = [_contour_plot(study, posterior, chosen, *pair) for pair in pairs]
    page.write_page(
        path,
        "tsr_jax.search",
        "search.html",
        study=study,
        chosen=chosen,
        first=first,
        expected=np.minimum(score_at(means), 1),
        gain=ours - theirs,
        clear=is_significant and ours - theirs > _MIN_GAIN,
        noise=np.exp(means[index]) * posterior.noise,
        at_edge=[r.name for r in study.space.ranges if chosen.point[r.name] in (r.low, r.high)],
        maps=maps or [_line_plot(study, posterior, chosen)],
        progress=_progress_plot(study.trials, chosen),
        **text,
    )


def _contour_plot(study: Study, posterior: Posterior, chosen: Trial, across: int, up: int) -> str:
    """The posterior and the acquisition on the plane of two settings, through the chosen point."""
    ranges = study.space.ranges[across], study.space.ranges[up]
    units = np.meshgrid(*[np.linspace(0, 1, _GRID)] * 2)
    points = np.repeat(study.space.to_unit([chosen.point]), _GRID**2, 0)
    points[:, across], points[:, up] = (unit.ravel() for unit in units)
    mean, stddev = posterior.predict(points)
    score = np.clip(score_at(mean), 0, 1)
    panels = {
        "Expected score (posterior mean)": score,
        "Uncertainty of the log error": stddev,
        "Expected improvement": posterior.expected_improvement(points),
    }
    x, y = (each.interpolate(unit) for each, unit in zip(ranges, units, strict=True))
    figure = plots.new_figure(13, 4)
    for axes, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        # Equal areas for the score's colours, or one broken corner would take them all.
        even = np.unique(np.quantile(values, np.linspace(0, 1, 11)))
        by_quantile = values is score and len(even) > 2
        levels, norm = (even, BoundaryNorm(even, 256)) if by_quantile else (10, None)
        filled = axes.contourf(x, y, values.reshape(x.shape), levels=levels, norm=norm)
        figure.colorbar(filled, format=PercentFormatter(1, 2) if values is score else None)
        _scatter(axes, study.trials, chosen, lambda t: [t.point[each.name] for each in ranges])
        axes.set(title=title, **_axis("x", ranges[0]), **_axis("y", ranges[1]))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return plots.figure_uri(figure)


def _line_plot(study: Study, posterior: Posterior, chosen: Trial) -> str:
    (only,) = study.space.ranges
    points = np.linspace(0, 1, _GRID**2)[:, None]
    x, (mean, stddev) = only.interpolate(points[:, 0]), posterior.predict(points)
    figure = plots.new_figure(11, 3.6)
    left, right = figure.subplots(1, 2)
    low, middle, high = (np.clip(score_at(mean + k * stddev), 0, 1) for k in (2, 0, -2))
    left.fill_between(x[::16], low[::16], high[::16], color=_BLUE, alpha=0.15)
    left.plot(x, middle, color=_BLUE)
    _scatter(left, study.trials, chosen, lambda t: [t.point[only.name], t.score or middle.min()])
    left.set(title="Expected score, with two standard deviations", **_axis("x", only))
    left.yaxis.set_major_formatter(PercentFormatter(1))
    left.legend()
    right.plot(x, posterior.expected_improvement(points), color=_BLUE)
    right.set(title="Expected improvement", **_axis("x", only))
    return plots.figure_uri(figure)


def _progress_plot(trials: Sequence[Trial], chosen: Trial) -> str:
    scores = np.array([trial.score for trial in trials], float)
    # A few broken trials would squash the rest, so they sit on the bottom edge.
    middle, top = np.nanmedian(scores), np.nanmax(scores)
    floor = max(np.nanmin(scores), middle - 5 * max(top - middle, 1e-3))
    figure = plots.new_figure(8, 3.2)
    axes = figure.subplots()
    best = np.maximum(np.fmax.accumulate(scores), floor)
    axes.step([t.number for t in trials], best, where="post", color=_BLUE, label="best so far")
    _scatter(axes, trials, chosen, lambda t: [t.number, max(t.score or 0, floor)])
    axes.set(xlabel="trial", ylabel="score (the lowest are at the edge)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", frameon=False)
    return plots.figure_uri(figure)


def _scatter(
    axes: Axes, trials: Sequence[Trial], chosen: Trial, xy: Callable[[Trial], list[float]]
) -> None:
    groups = (
        ("trial", [t for t in trials if t.score is not None], "o", "white", 24),
        ("failed", [t for t in trials if t.score is None], "X", _RED, 50),
        ("chosen", [chosen], "*", _RED, 190),
    )
    for label, members, marker, colour, size in groups:
        if members:
            x, y = np.transpose([xy(trial) for trial in members])
            dots = axes.scatter(x, y, size, colour, marker=marker, label=label, edgecolors="black")
            dots.set(linewidth=0.6, clip_on=False, zorder=3)


def _axis(which: str, of: Range) -> dict[str, str]:
    return {f"{which}label": of.name, f"{which}scale": "log" if of.log else "linear"}
