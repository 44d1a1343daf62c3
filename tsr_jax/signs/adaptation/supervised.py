"""The supervised data of a new country: its drawings, and the crops that a person labelled."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from tsr_jax.data.class_names import class_indices, class_key, distinct_classes
from tsr_jax.data.files import locate
from tsr_jax.data.media.image_cache import ImageCache, empty_cache
from tsr_jax.errors import TsrError
from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.signs import naming
from tsr_jax.signs.catalogue.designs import designs
from tsr_jax.signs.catalogue.style import Style
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.drawings import Drawings, from_catalogue, read_names
from tsr_jax.signs.synthesis import samples
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.source import Artwork, Source, assemble
from tsr_jax.signs.training_data import SignData

# If a model sees this share of its classes among drawings with other names, those are codes.
_RECOGNISED_SHARE = 0.25
# A new class may duplicate an old one if the model gives this share of its crops the old name.
_DUPLICATE_SHARE = 0.9
_REFERENCES_PER_CLASS = 30
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class SupervisedData:
    """What a model can be trained on without pseudo-labels.

    Attributes:
        classes: The starting model's, in its order, and then the new ones.
        source: A drawing of every class that has one, the catalogue's where the user gave none.
        reference: Generated samples that nothing is trained on.
        is_given: Whether the user named the drawings.
    """

    classes: tuple[str, ...]
    source: Source
    reference: ImageCache
    labelled: ImageCache
    is_given: bool

    @property
    def is_drawn(self) -> Bool[np.ndarray, " classes"]:
        return self.source.has_drawing(len(self.classes))

    def was_drawn_for(self, model: SignClassifier) -> bool:
        """Whether the model's own run had these drawings."""
        card, artwork = model.stored.card, self.source.artwork
        if artwork.is_catalogue:
            return card.trained_on.get("artwork") == dataclasses.asdict(artwork)
        return card.data_fingerprint == self.fingerprint()

    def fingerprint(self) -> str:
        return self.with_real("", self.labelled).fingerprint()

    def with_real(self, name: str, real: ImageCache) -> SignData:
        return SignData(
            name, self.classes, real, self.reference, False, self.source, synthetic_validation=True
        )


def gather(
    start: SignClassifier,
    artwork: Artwork,
    labelled: ImageCache,
    processes: Processes,
    *,
    is_given: bool,
) -> SupervisedData:
    """Only drawings that the user named, and labelled crops, bring new classes."""
    drawn = artwork.load_drawings(start.preprocessing.image_size)
    offered = distinct_classes([*(drawn.labels if is_given else ()), *labelled.labels])
    new = [name for name in _lacking(offered, start.classes) if class_key(name) != UNKNOWN]
    if is_given:
        _check_not_codes(start, artwork, drawn)
    _check_labelled(start, labelled, drawn.labels if is_given else ())
    classes = (*start.classes, *new)
    if new:
        _log.info("%d classes are new, such as %s.", len(new), ", ".join(new[:3]))
    source = assemble(artwork, _filled(drawn, classes), classes)
    if not (is_drawn := source.has_drawing(len(classes))).all():
        _log.warning(
            "%d classes have no drawing, such as %s, so other signs may be taught as them; give "
            "--drawings with those names, or look at what the report shows as taken.",
            *((~is_drawn).sum(), classes[is_drawn.argmin()]),
        )
    size = start.preprocessing.stored_size
    reference = empty_cache(size)
    if is_drawn.any():
        reference = samples.validation_set(source, classes, processes, size, _REFERENCES_PER_CLASS)
    return SupervisedData(classes, source, reference, labelled, is_given)


def _lacking(names: Sequence[str], among: Sequence[str]) -> list[str]:
    indices = class_indices(names, among)
    return [name for name, index in zip(names, indices, strict=True) if index < 0]


def _filled(drawn: Drawings, classes: Sequence[str]) -> Drawings:
    """Adds the catalogue's drawings of the other classes, which would otherwise be forgotten."""
    missing = _lacking(classes, drawn.labels)
    if not missing:
        return drawn
    more = from_catalogue(drawn.images.shape[1], "all").only(missing)
    return Drawings([*drawn.labels, *more.labels], np.concatenate([drawn.images, more.images]))


def _check_not_codes(start: SignClassifier, artwork: Artwork, drawn: Drawings) -> None:
    """Refuses drawings of known signs under national codes, which would duplicate their classes."""
    undrawn = _lacking(start.classes, drawn.labels)
    # A name is trusted if the user's table gives it, or if it and the model's are the catalogue's.
    meant = list(read_names(locate(artwork.names)).values()) if artwork.names else []
    if len(_lacking(start.classes, meanings := list(designs(Style())))) < len(start.classes) / 2:
        meant += meanings
    new = set(_lacking(drawn.labels, [*start.classes, *meant]))
    if not (undrawn and new):
        return
    alike = [x for x in naming.match(start, drawn) if x.code in new and x.name in undrawn]
    examples = ", ".join(f"{each.code} like {each.name}" for each in alike[:3])
    if not artwork.names and len(alike) >= max(2, _RECOGNISED_SHARE * len(start.classes)):
        raise TsrError(
            f"{len(alike)} drawings in {artwork.drawings} look like the model's classes under "
            f"other names ({examples}); run `tsr names --model={start.stored.path} "
            f"--drawings={artwork.drawings} > names.csv`, check that table, and add "
            "--names=names.csv."
        )
    if alike:
        _log.warning(
            "%d new classes look like old ones that have no drawing (%s). If a pair is one sign, "
            "stop, and join it with --names.",
            *(len(alike), examples),
        )


def _check_labelled(start: SignClassifier, labelled: ImageCache, drawn: Sequence[str]) -> None:
    """Catches labels in another scheme, such as numbers, which would duplicate the classes."""
    names = [name for name in distinct_classes(labelled.labels) if class_key(name) != UNKNOWN]
    if len(_lacking(names, [*start.classes, *drawn])) == len(names) > len(start.classes) / 2 + 1:
        raise TsrError(
            f"The labelled crops ({names[0]}, ...) and {start.stored.path} ({start.classes[0]}, "
            "...) have no class name in common; classes are matched by name, so rename them."
        )
    new = _lacking(names, start.classes)
    if not new:
        return
    logits, indices = start.logits(labelled), class_indices(labelled.labels, new)
    answers = np.where(logits.max(-1) > start.threshold, logits.argmax(-1), -1)
    for index, name in enumerate(new):
        given, counts = np.unique(answers[indices == index], return_counts=True)
        usual = given[counts.argmax()]
        if usual >= 0 and counts.max() >= _DUPLICATE_SHARE * counts.sum():
            _log.warning(
                "The model calls the crops of the new class %s %s. If those are one sign, they "
                "would be rivals: stop, and label them with the model's name.",
                *(name, start.classes[usual]),
            )
