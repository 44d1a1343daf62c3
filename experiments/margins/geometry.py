"""How the classes lie among a model's logits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from matplotlib import colormaps
from matplotlib.figure import Figure


def angles(logits: Float[np.ndarray, "n k"], labels: Int[np.ndarray, " n"]) -> dict[str, float]:
    """Mean angles in degrees, which do not depend on a head's scale or offset.

    `within` is from an image to its class's centre, and `between` from a centre to the nearest.
    """
    points = _unit(logits - logits.mean(-1, keepdims=True))
    present, places = np.unique(labels, return_inverse=True)
    centres = _unit(np.stack([points[labels == label].mean(0) for label in present]))
    own = np.sum(points * centres[places], -1)
    nearest = (centres @ centres.T - 2 * np.eye(len(centres))).max(-1)
    within, between = (np.degrees(np.arccos(x.clip(-1, 1))).mean() for x in (own, nearest))
    return {"within_deg": float(within), "between_deg": float(between)}


def draw_components(
    path: Path, logits: Mapping[str, Float[np.ndarray, "n k"]], labels: Int[np.ndarray, " n"]
) -> None:
    """The paper's Figure 2: each model's logits on their first two principal components."""
    figure = Figure(figsize=(3.2 * len(logits), 3.4), layout="constrained")
    palette = np.concatenate([colormaps[n](range(20)) for n in ("tab20", "tab20b", "tab20c")])
    panels = figure.subplots(1, len(logits), squeeze=False)[0]
    for axes, (title, values) in zip(panels, logits.items(), strict=True):
        centred = values - values.mean(0)
        x, y = np.linalg.svd(centred, full_matrices=False)[2][:2] @ centred.T
        axes.scatter(x, y, 1, palette[labels % len(palette)], linewidths=0)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
