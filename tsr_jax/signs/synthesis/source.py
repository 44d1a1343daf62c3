"""Everything that the generator draws from, and how often it takes each drawing."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from tsr_jax.data.class_names import class_indices
from tsr_jax.data.readers import locate
from tsr_jax.signs import catalogue
from tsr_jax.signs.catalogue.designs import designs
from tsr_jax.signs.catalogue.style import Style
from tsr_jax.signs.drawings import CATALOGUE, Drawings, from_catalogue, load_drawings, render_all
from tsr_jax.signs.synthesis import backgrounds, look_alikes
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.generator import Materials

NO_CLASS = -1
_INVENTED_SIGNS = 800
_NO_SIGN_SHARE = 0.3
_RARE_WEIGHT = 0.4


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
    def is_catalogue(self) -> bool:
        return self.drawings.partition(":")[0] == CATALOGUE

    def load_drawings(self, image_size: int) -> Drawings:
        return load_drawings(self.drawings, image_size * 3 // 2, self.names)


@dataclasses.dataclass(frozen=True)
class Source:
    """Drawings with their classes. The last one is blank, and gives a scene with no sign.

    Attributes:
        emphasis: How often the class of each drawing that has one is taken, relative to others.
        class_weights: Further factors on that, from `refine`.
    """

    artwork: Artwork
    images: UInt8[np.ndarray, "n s s 4"]
    labels: Int[np.ndarray, " n"]
    backgrounds: UInt8[np.ndarray, "m b b 3"]
    emphasis: Float[np.ndarray, " known"]
    class_weights: Mapping[int, float] = dataclasses.field(default_factory=dict)

    def materials(self, processes: Processes) -> Materials:
        chances = {name: np.float32(chance) for name, chance in processes.to_dict().items()}
        return Materials(self.images, self.backgrounds, chances)

    def has_drawing(self, class_count: int) -> Bool[np.ndarray, " classes"]:
        return np.isin(np.arange(class_count), self.labels)

    def shares(self, unknown_share: float) -> Float[np.ndarray, " n"]:
        """A class's share does not depend on how many variants it has."""
        known = self.labels != NO_CLASS
        labels = self.labels[known]
        weights = [self.class_weights.get(label, 1.0) for label in labels.tolist()]
        each = self.emphasis * weights / np.bincount(labels)[labels]
        shares = np.full(len(known), unknown_share * (1 - _NO_SIGN_SHARE) / ((~known).sum() - 1))
        shares[known] = (1 - unknown_share) * each / each.sum()
        shares[-1] = unknown_share * _NO_SIGN_SHARE
        return shares

    def fingerprint(self) -> bytes:
        """Covers the user's own pictures only, so that a run outlives a new renderer."""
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
    near_misses = (
        [from_catalogue(size, "all").only(found).images] if (found := _near_misses(classes)) else []
    )
    extra = np.concatenate([_invented(size), *near_misses, np.zeros_like(drawn.images[:1])])
    scenes = (
        backgrounds.from_photos(locate(artwork.backgrounds))
        if artwork.backgrounds
        else backgrounds.painted()
    )
    labels = np.concatenate(
        [class_indices(drawn.labels, classes), np.full(len(extra), NO_CLASS, np.int32)]
    )
    images, known = np.concatenate([drawn.images, extra]), labels != NO_CLASS
    seldom = catalogue.RARE if artwork.is_catalogue else ()
    rare = class_indices(classes, seldom)[labels[known]] >= 0
    emphasis = look_alikes.weights(images[known], labels[known]) * np.where(rare, _RARE_WEIGHT, 1)
    return Source(artwork, images, labels, scenes, emphasis)


@functools.cache
def _invented(size: int) -> UInt8[np.ndarray, "n size size 4"]:
    return render_all(catalogue.invented_signs(_INVENTED_SIGNS, seed=0), size)


def outside_the_catalogue(classes: Sequence[str]) -> list[str]:
    places = class_indices(classes, list(designs(Style())))
    return [name for name, place in zip(classes, places, strict=True) if place < 0]


def _near_misses(classes: Sequence[str]) -> list[str]:
    """The catalogue's other signs, such as a 40 for a model that has only 30 and 50.

    A class with a name of its own could be any of them, so then none is safe to call unknown.
    """
    meanings = list(designs(Style()))
    places = class_indices(classes, meanings)
    return [] if (places < 0).any() else sorted(set(meanings) - {meanings[x] for x in places})
