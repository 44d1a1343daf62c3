"""Proposes meanings for drawings that are named by a national code."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.drawings import Drawings, load_drawings

_DRAWING_PX, _GREY = 64, 110


class Proposal(NamedTuple):
    """`name` is empty where the model is not sure; `guess` is its likeliest class regardless."""

    code: str
    name: str
    guess: str
    confidence: float


def propose_names(model: SignClassifier, folder: str) -> Iterator[Proposal]:
    return match(model, load_drawings(folder, _DRAWING_PX))


def match(model: SignClassifier, drawn: Drawings) -> Iterator[Proposal]:
    """A meaning goes to the one code that fits it best, so that look-alikes are not merged."""
    margin = (drawn.images.shape[1] // 8,) * 2
    padded = np.pad(drawn.images, [(0, 0), margin, margin, (0, 0)])
    crops = np.minimum(padded[..., :3] + _GREY * (1 - padded[..., 3:] / 255), 255).astype(np.uint8)
    results = zip(drawn.labels, model.predict(crops), strict=True)
    ranked = sorted(results, key=lambda pair: -pair[1].probabilities.max())
    proposals: dict[str, Proposal] = {}
    taken = {UNKNOWN}
    for code, result in ranked:
        if code not in proposals:
            guess = model.classes[result.probabilities.argmax()]
            name = "" if result.label in taken else result.label
            proposals[code] = Proposal(code, name, guess, float(result.probabilities.max()))
            taken.add(result.label)
    return (proposals[code] for code in dict.fromkeys(drawn.labels))
