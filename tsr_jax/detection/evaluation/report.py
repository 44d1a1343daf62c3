"""The page that reports a detector's scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tsr_jax.data.media import images
from tsr_jax.detection import boxes
from tsr_jax.detection.evaluation.average_precision import SIZES, AveragePrecision
from tsr_jax.detection.evaluation.scoring import BoxMistake, DetectorScores
from tsr_jax.report import page, plots
from tsr_jax.report.boxes import OTHER_COLOUR, WRONG_COLOUR, CaptionedBox, draw_boxes
from tsr_jax.training.metrics import read_metrics

_MAX_PICTURES, _PICTURE_PX = 24, 160
_WEAKEST_CLASSES = 5
_RECALL = np.linspace(0, 1, 101)


class MistakePicture(NamedTuple):
    mistake: BoxMistake
    name: str
    side_px: int
    pixels: images.Pixels


def write_report(path: Path, scores: DetectorScores) -> None:
    model, mistakes = scores.model, scores.mistakes
    kinds = {
        "Misses": [x for x in mistakes if x.answer is None],
        "False alarms": [x for x in mistakes if x.truth is None],
        "Wrong names": [x for x in mistakes if x.answer and x.truth],
    }
    history = read_metrics(model.path)
    page.write_page(
        path,
        "tsr_jax.detection",
        "detection.html",
        scores=scores,
        summary=scores.to_dict(),
        per_class=sorted(scores.precision.per_class(), key=lambda x: (x.ap50, x.ap50_95)),
        precision_recall=_curves(scores.precision),
        mistakes={kind: (len(found), _pictures(found)) for kind, found in kinds.items()},
        curves=plots.training_curves(history, model.step),
    )


def _pictures(mistakes: Sequence[BoxMistake]) -> list[MistakePicture]:
    """The most confident boxes come first, and of the misses the largest."""
    worst = sorted(mistakes, key=lambda x: (-x.confidence, -boxes.areas(x.box_xyxy)))
    pictures = []
    for each in worst[:_MAX_PICTURES]:
        side, centre = float(boxes.sizes(each.box_xyxy).max()), boxes.centres(each.box_xyxy)
        corner = np.rint(centre - 1.2 * side - 8)
        scene = Image.fromarray(images.decode(each.scene.name))
        view = scene.crop((*corner, *corner + round(2.4 * side + 16)))
        box = (each.box_xyxy - np.tile(corner, 2)) * _PICTURE_PX / view.width
        tag = CaptionedBox(box.tolist(), "", WRONG_COLOUR if each.answer else OTHER_COLOUR)
        pixels = draw_boxes(images.resize(np.asarray(view), _PICTURE_PX), [tag])
        # A report is passed around, so it does not give away where the files are kept.
        pictures.append(MistakePicture(each, Path(each.scene.name).name, round(side), pixels))
    return pictures


def _curves(precision: AveragePrecision) -> str:
    figure = plots.new_figure(10, 3.8)
    by_size, by_class = figure.subplots(1, 2, sharey=True)
    for size, curve in zip(SIZES, precision.labelled_signs[0, :, 0].T, strict=True):
        if curve.min() >= 0:
            color, width = ("black", 2.2) if size == "all" else (None, None)
            by_size.plot(_RECALL, curve, label=size, color=color, linewidth=width)
    weakest = sorted(precision.per_class(), key=lambda x: x.ap50)
    lines = [by_class.plot(_RECALL, x.curve, linewidth=1)[0] for x in weakest[:_WEAKEST_CLASSES]]
    if weakest:
        mean = np.mean([x.curve for x in weakest], 0)
        lines = by_class.plot(_RECALL, mean, color="black", linewidth=2.2) + lines
        names = ["mean of all", *(x.name for x in weakest[:_WEAKEST_CLASSES])]
        for text in by_class.legend(lines, names, frameon=False, loc="lower left").get_texts():
            text.set_parse_math(False)
    by_size.legend(frameon=False, loc="lower left")
    by_size.set(title="Any sign, by size", ylabel="precision")
    by_class.set(title="The weakest classes")
    for axes in (by_size, by_class):
        axes.set(xlabel="recall", xlim=(0, 1.01), ylim=(0, 1.02))
        axes.spines[["top", "right"]].set_visible(False)
    return plots.figure_uri(figure)
