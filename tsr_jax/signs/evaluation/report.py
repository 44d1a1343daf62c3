"""The page that reports a classifier's scores."""

import collections
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsr_jax.report import page, plots
from tsr_jax.signs.evaluation.scoring import ClassifierScores
from tsr_jax.training.metrics import read_metrics

_MAX_MISTAKES = 48
# So that one bad track does not fill the page.
_MAX_MISTAKES_OF_A_KIND = 3
_MAX_CLASSES_IN_MATRIX = 120


class Mistake(NamedTuple):
    name: str
    truth: str
    predicted: str
    confidence: float
    pixels: np.ndarray


def write_report(path: Path, scores: ClassifierScores) -> None:
    model = scores.model
    names = np.array(model.card.classes, object)
    pairs = collections.Counter(zip(names[scores.truth], names[scores.predicted], strict=True))
    per_class = scores.per_class()
    page.write_page(
        path,
        "tsr_jax.signs",
        "scores.html",
        scores=scores,
        summary=scores.to_dict(),
        per_class=per_class,
        pairs=pairs,
        confusions=[(*pair, count) for pair, count in pairs.most_common() if pair[0] != pair[1]],
        show_matrix=len(per_class) <= _MAX_CLASSES_IN_MATRIX,
        has_tracks=any(example.track for example in scores.data.examples),
        mistakes=worst_mistakes(scores),
        curves=plots.training_curves(read_metrics(model.path), model.step),
    )


def worst_mistakes(scores: ClassifierScores) -> list[Mistake]:
    classes = scores.model.card.classes
    wrong = np.flatnonzero(~scores.correct)
    shown: collections.Counter[tuple[str, str]] = collections.Counter()
    mistakes: list[Mistake] = []
    for index in wrong[np.argsort(-scores.confidence[wrong], kind="stable")]:
        kind = classes[scores.truth[index]], classes[scores.predicted[index]]
        shown[kind] += 1
        if shown[kind] <= _MAX_MISTAKES_OF_A_KIND and len(mistakes) < _MAX_MISTAKES:
            # A report is passed around, so it does not give away where the files are kept.
            name = "/".join(Path(scores.data.examples[index].name).parts[-2:])
            confidence = float(scores.confidence[index])
            mistakes.append(Mistake(name, *kind, confidence, scores.data.pixels(index)))
    return mistakes
