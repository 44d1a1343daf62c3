"""The generator's drawings and backgrounds, and each drawing's sampling probability."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage, spatial

from tsr_jax.data.class_names import class_indices
from tsr_jax.data.files import locate
from tsr_jax.signs import catalogue
from tsr_jax.signs.catalogue.designs import designs
from tsr_jax.signs.catalogue.style import Style
from tsr_jax.signs.drawings import CATALOGUE, Drawings, from_catalogue, load_drawings, render_all
from tsr_jax.signs.synthesis import backgrounds
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.generator import Materials

NO_CLASS = -1
_INVENTED_SIGNS = 800
_NO_SIGN_SHARE = 0.3
_RARE_WEIGHT, _MIN_WEIGHT, _MAX_WEIGHT = 0.4, 0.5, 2.5
# About what is left of a distant sign.
_DISTANT_PX = 12


@dataclasses.dataclass(frozen=True)
class Artwork:
    """Where the generator's pictures come from, as the user named them.

    Attributes:
        drawings: A folder, `catalogue` or `catalogue:STYLE`.
        names: A table from the drawings' codes to meanings.
        backgrounds: A folder of photos without signs.
    """

    drawings: str = CATALOGUE
    names: str | None = None
    backgrounds: str | None = None

    @property
    def options(self) -> dict[str, str]:
        """The flags that name it."""
        return {name: path for name, path in dataclasses.asdict(self).items() if path}

    @property
    def is_catalogue(self) -> bool:
        return self.drawings.partition(":")[0] == CATALOGUE

    def load_drawings(self, image_size: int) -> Drawings:
        return load_drawings(self.drawings, image_size * 3 // 2, self.names)


@dataclasses.dataclass(frozen=True)
class Source:
    """Drawings with their classes. The last one is blank, and gives a scene with no sign.

    Attributes:
        base_weights: For each drawing that has a class, that class's relative sampling weight.
        class_weights: Further factors on that, from `refine`.
    """

    artwork: Artwork
    images: UInt8[np.ndarray, "n s s 4"]
    labels: Int[np.ndarray, " n"]
    backgrounds: UInt8[np.ndarray, "m b b 3"]
    base_weights: Float[np.ndarray, " known"]
    class_weights: Mapping[int, float] = dataclasses.field(default_factory=dict)

    def materials(self, processes: Processes) -> Materials:
        chances = {name: np.float32(chance) for name, chance in processes.to_dict().items()}
        return Materials(self.images, self.backgrounds, chances)

    def has_drawing(self, class_count: int) -> Bool[np.ndarray, " classes"]:
        return np.isin(np.arange(class_count), self.labels)

    def shares(self, unknown_share: float) -> Float[np.ndarray, " n"]:
        """Each drawing's sampling probability. A class's total ignores its number of variants."""
        known = self.labels != NO_CLASS
        labels = self.labels[known]
        weights = [self.class_weights.get(label, 1.0) for label in labels.tolist()]
        each = self.base_weights * weights / np.bincount(labels)[labels]
        shares = np.full(len(known), unknown_share * (1 - _NO_SIGN_SHARE) / ((~known).sum() - 1))
        shares[known] = (1 - unknown_share) * each / each.sum()
        shares[-1] = unknown_share * _NO_SIGN_SHARE
        return shares

    def fingerprint(self) -> bytes:
        """Covers the user's own pictures only, so that a run resumes with a new SVG renderer."""
        content = hashlib.sha256(json.dumps([self.labels.tolist(), self.class_weights]).encode())
        if self.artwork.is_catalogue:
            content.update(self.artwork.drawings.encode())
        else:
            content.update(self.images[self.labels != NO_CLASS].tobytes())
        if self.artwork.backgrounds:
            content.update(self.backgrounds.tobytes())
        return content.digest()


def assemble(artwork: Artwork, drawn: Drawings, classes: Sequence[str]) -> Source:
    """Adds backgrounds, and signs of no class. A drawing outside `classes` is of no class too."""
    size = drawn.images.shape[1]
    others = _near_misses(classes)
    near_misses = [from_catalogue(size, "all").only(others).images] if others else []
    extra = np.concatenate([_invented(size), *near_misses, np.zeros_like(drawn.images[:1])])
    folder = artwork.backgrounds
    scenes = backgrounds.from_photos(locate(folder)) if folder else backgrounds.procedural()
    labels = np.pad(class_indices(drawn.labels, classes), (0, len(extra)), constant_values=NO_CLASS)
    images, known = np.concatenate([drawn.images, extra]), labels != NO_CLASS
    rare_classes = catalogue.RARE if artwork.is_catalogue else ()
    rare = class_indices(classes, rare_classes)[labels[known]] >= 0
    weights = _look_alike_weights(images[known], labels[known]) * np.where(rare, _RARE_WEIGHT, 1)
    return Source(artwork, images, labels, scenes, weights)


def _look_alike_weights(
    images: UInt8[np.ndarray, "n s s 4"], labels: Int[np.ndarray, " n"]
) -> Float[np.ndarray, " n"]:
    """Higher for the drawings of a class that is near another when blurred, as speed limits are."""
    classes, inverse = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return np.ones(len(labels))
    stride = max(1, images.shape[1] // _DISTANT_PX)
    means = np.stack([images[labels == label].mean(0) for label in classes])
    blurred = ndimage.gaussian_filter(means, (0, stride / 2, stride / 2, 0))[:, ::stride, ::stride]
    flat = blurred.reshape(len(classes), -1)
    nearest = np.sort(spatial.distance.cdist(flat, flat), -1)[:, 1] + 1
    weights: np.ndarray = np.clip(np.median(nearest) / nearest, _MIN_WEIGHT, _MAX_WEIGHT)
    # Rounded, so that a last bit in the rendering does not change the order of a run's samples.
    return weights.round(1)[inverse]


@functools.cache
def _invented(size: int) -> UInt8[np.ndarray, "n size size 4"]:
    return render_all(catalogue.invented_signs(_INVENTED_SIGNS, seed=0), size)


def outside_the_catalogue(classes: Sequence[str]) -> list[str]:
    indices = class_indices(classes, list(designs(Style())))
    return [name for name, index in zip(classes, indices, strict=True) if index < 0]


def _near_misses(classes: Sequence[str]) -> list[str]:
    """The catalogue's other signs, such as a 40 for a model that has only 30 and 50.

    A class with a name of its own could be any of them, so then none is safe to call unknown.
    """
    meanings = list(designs(Style()))
    indices = class_indices(classes, meanings)
    return [] if (indices < 0).any() else sorted(set(meanings) - {meanings[x] for x in indices})
