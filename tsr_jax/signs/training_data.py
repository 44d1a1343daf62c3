"""The training and validation examples of a run."""

import dataclasses
import functools
import hashlib
import json
import logging
from collections.abc import Sequence

import numpy as np

from tsr_jax.data import class_names
from tsr_jax.data.listing import Dataset, Listing
from tsr_jax.data.media.image_cache import ImageCache, concatenate_caches, decode_all, empty_cache
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.splitting import similarity, splits
from tsr_jax.errors import TsrError
from tsr_jax.signs.artwork import planned_artwork
from tsr_jax.signs.classifier import C
from tsr_jax.signs.drawings import Drawings
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Holdout
from tsr_jax.signs.synthesis import samples
from tsr_jax.signs.synthesis.source import Artwork, Source, assemble, outside_the_catalogue
from tsr_jax.training.kind import Plan, TrainingData

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class SignData(TrainingData[ImageCache]):
    """Real images to train on, a source of synthetic ones, or both.

    Attributes:
        synthetic_validation: Whether `validation` was generated, for want of real images.
    """

    synthetic: Source | None = None
    synthetic_validation: bool = False

    def labels(self, part: ImageCache) -> np.ndarray:
        return class_names.class_indices(part.labels, self.classes)

    def fingerprint(self) -> str:
        content = hashlib.sha256(json.dumps([self.classes, len(self.train)]).encode())
        if self.synthetic:
            content.update(self.synthetic.fingerprint())
        # Generated pixels may differ in the last bit between kinds of device.
        for part in (self.train,) if self.synthetic_validation else (self.train, self.validation):
            content.update(part.digests.astype("<u8").tobytes())
            content.update(self.labels(part).astype("<i4").tobytes())
        return content.hexdigest()

    def digests(self) -> dict[str, np.ndarray]:
        return {"train": self.train.digests, "validation": self.validation.digests}

    def summary(self) -> dict[str, object]:
        artwork = {"artwork": dataclasses.asdict(self.synthetic.artwork)} if self.synthetic else {}
        return {
            **artwork,
            **super().summary(),
            "train_images": len(self.train),
            "validation_images": len(self.validation),
            "synthetic_validation": self.synthetic_validation,
            "unreadable_images": len({*self.train.unreadable, *self.validation.unreadable}),
        }


def load(plan: Plan[C], preprocessing: Preprocessing) -> SignData:
    return splits.load_resumable(
        functools.partial(_load, plan, preprocessing), plan.resumed_fingerprint
    )


def _load(plan: Plan[C], preprocessing: Preprocessing, infers_groups: bool) -> SignData:
    recipe, size = plan.recipe, preprocessing.stored_size
    artwork = planned_artwork(plan.data, plan.options)
    dataset = None if plan.data is None else open_dataset(plan.data)
    drawn = artwork.load_drawings(preprocessing.image_size) if artwork else None
    nothing = empty_cache(size)
    data = SignData("", (), nothing, nothing)
    if dataset:
        seen = plan.parent.seen if plan.parent and infers_groups else None
        data = _load_real(dataset, recipe, size, seen, infers_groups)
    if artwork and drawn:
        classes = joined_classes(data.name, data.classes, artwork, drawn)
        data = dataclasses.replace(data, name=data.name or artwork.drawings, classes=classes)
    if len(data.classes) < 2:
        raise TsrError(
            f"{data.name} has only the class {data.classes[0]}; a classifier needs two or more. "
            "Give the folder that holds the classes, or the table of labels."
        )
    if artwork and drawn:
        source = assemble(artwork, drawn, data.classes)
        data = dataclasses.replace(data, synthetic=source)
        if not (dataset or artwork.names) and (own := outside_the_catalogue(data.classes)):
            _log.info(
                "%d names are not the catalogue's, such as %s, so a sign that has no drawing may "
                "be read as one that has. `tsr names` proposes meanings for codes.",
                *(len(own), own[0]),
            )
        if not data.validation:
            generated = samples.validation_set(source, data.classes, recipe.processes, size)
            data = dataclasses.replace(data, validation=generated, synthetic_validation=True)
    if not data.validation:
        _log.warning(
            "Nothing is held out (that takes about three different signs of a class), "
            "so the best checkpoint is the latest, and no answer will be unknown."
        )
    return data


def joined_classes(
    data_name: str, real: Sequence[str], artwork: Artwork, drawn: Drawings
) -> tuple[str, ...]:
    """The classes of both. One sign under two names would be two rival classes."""
    names = class_names.distinct_classes(drawn.labels)
    _log.info("%s: %d classes, %d drawings.", artwork.drawings, len(names), len(drawn.labels))
    places = class_names.class_indices(names, real)
    new = [name for name, place in zip(names, places, strict=True) if place < 0]
    if real and len(new) == len(names):
        raise TsrError(
            f"{artwork.drawings} ({names[0]}, ...) and {data_name} ({real[0]}, ...) have "
            f"no class name in common; run `tsr names --drawings={artwork.drawings} > names.csv`, "
            "check that table, and add --names=names.csv."
        )
    places = class_names.class_indices(real, names)
    undrawn = [name for name, place in zip(real, places, strict=True) if place < 0]
    if undrawn and new:
        _log.warning(
            "These classes have photos but no drawing: %s. If one is among the %d that have only "
            "drawings (%s, ...), the two would be rivals: stop, and join them with --names.",
            ", ".join(undrawn),
            len(new),
            ", ".join(new[:3]),
        )
    return class_names.distinct_classes([*real, *new])


def _load_real(
    dataset: Dataset, recipe: Holdout, size: int, seen: splits.Seen | None, infers_groups: bool
) -> SignData:
    """Uses the data's own validation split, or holds one out. The test split is not opened."""
    listing = dataset.read("train")
    whole = decode_all(listing, size)
    classes = class_names.distinct_classes(whole.labels)
    for spelling in sorted(set(whole.labels) - set(classes)):
        same = classes[class_names.class_indices([spelling], classes)[0]]
        _log.warning("The label %s is taken as the class %s.", spelling, same)
    if "validation" in dataset.splits:
        given_listing = dataset.read("validation")
        given = decode_all(given_listing, size)
        kept = np.flatnonzero(_usable_for_validation(given, whole, classes))
        if infers_groups:
            both = concatenate_caches(
                _comparable(listing, whole), _comparable(given_listing, given).select(kept)
            )
            tracks = {example.track for example in whole.examples} - {""}
            examples = [given.examples[x] for x in kept.tolist()]
            is_near = splits.near_duplicates(both, len(whole))
            is_near |= np.array([x.track in tracks for x in examples], bool)
            kept = kept[splits.without_near_duplicates(is_near, [x.name for x in examples])]
        every = np.ones(len(kept), bool)
        kept = kept[splits.unseen_by_parent(given.digests[kept], every, seen)]
        train, validation = whole, given.select(kept)
    else:
        share, groups = recipe.validation_share, None
        if infers_groups and share and splits.lacking_tracks(whole).any():
            groups = splits.inferred_groups(_comparable(listing, whole), share)
        held = splits.choose_validation(whole, share, recipe.split_seed, groups)
        if seen:
            groups = splits.group_ids(whole) if groups is None else groups
            held = splits.unseen_by_parent(whole.digests, held, seen, groups)
        train, validation = whole.select(~held), whole.select(held)
    _log.info(
        "%s: %d classes, %d images to train on and %d to validate on.",
        dataset.name,
        len(classes),
        len(train),
        len(validation),
    )
    return SignData(dataset.name, classes, train, validation, "test" in dataset.splits)


def _comparable(listing: Listing, data: ImageCache) -> ImageCache:
    """The same images at the one size at which they are compared."""
    return data if data.store.shape[1] == similarity.SIZE else decode_all(listing, similarity.SIZE)


def _usable_for_validation(
    given: ImageCache, train: ImageCache, classes: tuple[str, ...]
) -> np.ndarray:
    unknown = class_names.class_indices(given.labels, classes) < 0
    repeated = np.isin(given.digests, train.digests)
    for mask, reason in (
        (unknown, "have no class in training"),
        (repeated, "repeat training images"),
    ):
        if mask.any():
            first = given.examples[int(mask.argmax())].name
            _log.warning(
                "Left out: %d validation images that %s, such as %s.", mask.sum(), reason, first
            )
    return np.asarray(~(unknown | repeated))
