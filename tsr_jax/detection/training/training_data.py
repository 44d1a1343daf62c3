"""The scenes, backgrounds and drawings of a detector's run."""

import dataclasses
import functools
import hashlib
import itertools
import json
import logging
from collections.abc import Sequence

import numpy as np

from tsr_jax.data import files
from tsr_jax.data.boxes import holdout, open_scenes
from tsr_jax.data.boxes.scene_cache import CachedScene, cache_scenes
from tsr_jax.data.boxes.scenes import AnnotatedImage, Annotations, Scene, Scenes, SceneSet
from tsr_jax.data.class_names import class_key, distinct_classes
from tsr_jax.data.files import locate
from tsr_jax.data.splitting import splits
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.signs.artwork import planned_artwork
from tsr_jax.signs.drawings import load_drawings
from tsr_jax.signs.synthesis import backgrounds
from tsr_jax.signs.synthesis.source import Artwork, Source, assemble
from tsr_jax.signs.training_data import joined_classes
from tsr_jax.training.kind import Plan, TrainingData

_MAX_BACKGROUNDS = 2000
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class DetectionData(TrainingData[Sequence[CachedScene]]):
    """Real scenes, drawings to paint into them or into backgrounds, or both.

    Attributes:
        labelled: The classes that the real scenes label wherever they appear.
    """

    labelled: Sequence[str] = ()
    artwork: Artwork | None = None
    synthetic: Source | None = None
    backgrounds: Sequence[CachedScene] = ()

    @property
    def learns_unknown(self) -> bool:
        labels = (label for x in self.train for label in x.scene.labels)
        return bool(self.synthetic) or UNKNOWN in map(class_key, labels)

    @property
    def background_photos(self) -> Sequence[CachedScene]:
        return self.backgrounds if self.artwork and self.artwork.backgrounds else ()

    @property
    def can_validate(self) -> bool:
        return not all(x.scene.is_ignored.all() for x in self.validation)

    @property
    def held_out(self) -> Scenes:
        return Scenes([x.scene for x in self.validation], self.labelled)

    def digests(self) -> dict[str, np.ndarray]:
        parts = {"train": self.train, "validation": self.validation}
        return {x: np.unique(np.array([y.digest for y in parts[x]], np.uint64)) for x in parts}

    def fingerprint(self) -> str:
        content = hashlib.sha256(json.dumps([self.classes, len(self.train)]).encode())
        content.update(self.synthetic.fingerprint() if self.synthetic else b"")
        for scene, _, digest in (*self.train, *self.validation, *self.backgrounds):
            marks = [scene.boxes_xyxy.tolist(), scene.labels, scene.is_ignored.tolist()]
            content.update(json.dumps([digest, marks]).encode())
        return content.hexdigest()

    def summary(self) -> dict[str, object]:
        artwork = {"artwork": dataclasses.asdict(self.artwork)} if self.artwork else {}
        return {
            **artwork,
            **super().summary(),
            "train_images": len(self.train),
            "train_boxes": sum(len(x.scene.labels) for x in self.train),
            "validation_images": len(self.validation),
        }


def load(plan: Plan[DetectorRecipe]) -> DetectionData:
    return splits.load_resumable(functools.partial(_load, plan), plan.resumed_fingerprint)


def _load(plan: Plan[DetectorRecipe], infers_groups: bool) -> DetectionData:
    recipe, artwork = plan.recipe, planned_artwork(plan.data, plan.options)
    data = DetectionData("", (), (), ())
    if plan.data is not None:
        seen = plan.parent.seen if plan.parent else None
        data = _load_real(open_scenes(plan.data), recipe, seen, infers_groups)
    if not artwork:
        if not data.classes:
            raise TsrError(f"{data.name} has no box with a class to train on; label some.")
        return data
    size = min(recipe.architecture.largest_px, 128) * 3 // 4
    drawn = load_drawings(artwork.drawings, size, artwork.names)
    classes = joined_classes(data.name, data.classes, artwork, drawn)
    return dataclasses.replace(
        data,
        name=data.name or artwork.drawings,
        classes=classes,
        artwork=artwork,
        synthetic=assemble(dataclasses.replace(artwork, backgrounds=None), drawn, classes),
        backgrounds=_photos(artwork.backgrounds) if artwork.backgrounds else _painted(),
    )


def _load_real(
    dataset: SceneSet, recipe: DetectorRecipe, seen: splits.Seen | None, infers_groups: bool
) -> DetectionData:
    """Uses the data's own validation split, or holds one out. The test split is not opened."""
    scenes = dataset.read("train")
    train = cache_scenes(scenes.examples)
    if "validation" in dataset.splits:
        given, known = cache_scenes(dataset.read("validation").examples), {x.digest for x in train}
        validation = [x for x in given if x.digest not in known]
        if repeats := len(given) - len(validation):
            _log.warning("Left out: %d validation scenes that repeat training ones.", repeats)
        if infers_groups and validation:
            validation = holdout.without_near_duplicates(validation, train)
    else:
        share, seed = recipe.validation_share, recipe.split_seed
        train, validation = holdout.divide(train, share, seed, infers_groups=infers_groups)
    if infers_groups:
        digests = np.array([x.digest for x in validation], np.uint64)
        is_new = splits.unseen_by_parent(digests, np.ones(len(digests), bool), seen)
        validation = list(itertools.compress(validation, is_new))
    labels = [label for x in train for label in x.scene.labels]
    classes = tuple(x for x in distinct_classes(labels) if class_key(x) != UNKNOWN)
    _log.info(
        "%s: %d classes, %d boxes in %d scenes to train on, and %d scenes to validate on.",
        *(dataset.name, len(classes), len(labels), len(train), len(validation)),
    )
    labelled = distinct_classes([*classes, *scenes.classes])
    return DetectionData(
        dataset.name, classes, train, validation, "test" in dataset.splits, labelled
    )


def _photos(folder: str) -> list[CachedScene]:
    paths = list(files.images_at(locate(folder)))
    paths = paths[:: -(-len(paths) // _MAX_BACKGROUNDS)]
    photos = SceneSet(
        folder, {"train": lambda: Annotations([AnnotatedImage(x, []) for x in paths])}
    )
    return cache_scenes(photos.read("train").examples)


def _painted() -> list[CachedScene]:
    pictures = backgrounds.procedural()
    empty = Scene("painted", np.zeros((0, 4)), [], np.zeros(0, bool), pictures.shape[1:3])
    return [CachedScene(empty, [pixels], 0) for pixels in pictures]
