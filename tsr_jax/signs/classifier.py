"""A trained sign classifier, ready to use."""

import collections
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from jaxtyping import Float, PyTree

from tsr_jax.data import files, memmap
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import ImageCache, Unreadable, require_readable
from tsr_jax.errors import TsrError
from tsr_jax.inference import open_set, probe
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import folding, polynomial
from tsr_jax.models.classifier import Outputs
from tsr_jax.models.layers import Mode
from tsr_jax.parallel import devices
from tsr_jax.signs.gate import Gate
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.network import Forward, build_model
from tsr_jax.signs.polynomial.recipe import PolynomialRecipe
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.storage import Location

ClassifierRecipe = SignRecipe | PolynomialRecipe
C = TypeVar("C", bound=ClassifierRecipe)
Images = images.ImageSource | Iterable[images.ImageSource]


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The answer for one image.

    Attributes:
        path: Its file, or `image N` for the one at place N among those given.
        label: The likeliest class, or `unknown`.
        confidence: That answer's probability.
        probabilities: Every class's, in the order of the classifier's `classes`. What they
            lack of 1 is the probability of `unknown`.
    """

    path: str
    label: str
    confidence: float
    probabilities: Float[np.ndarray, " classes"] = dataclasses.field(repr=False, compare=False)


class SignClassifier:
    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored
        self.classes = tuple(stored.card.classes)
        default = SignRecipe() if stored.card.kind == SignRecipe.KIND else PolynomialRecipe()
        self.recipe: ClassifierRecipe = default.override(stored.card.recipe)
        self.preprocessing = Preprocessing(**stored.card.preprocessing)
        self.threshold = open_set.threshold_of(stored.calibration)
        outputs: Callable[..., PyTree] = polynomial.outputs
        variables = stored.variables["params"]
        if isinstance(self.recipe, SignRecipe):
            model = build_model(self.recipe.architecture, len(self.classes))
            outputs = functools.partial(model.apply, mode=Mode(), method="outputs")
            with probe.fitting(stored.path):
                variables = folding.fold(model, stored.variables, self.preprocessing.shape)
        self._forward = Forward(lambda *given: outputs(*given).logits, self.preprocessing)
        self._with_embedding = Forward(outputs, self.preprocessing)
        self.batch_size = self._forward.batch_size
        self._variables = devices.replicate(variables)
        probe.check(stored.path, stored.probe_output, self.run_probe)
        self._start = SignClassifier(stored.gate) if stored.gate else None
        self._gate = Gate.of(stored.calibration, len(self.classes))

    def run_probe(self) -> Float[np.ndarray, "n classes"]:
        return self._forward.on_probe(self._variables)

    @property
    def network_recipe(self) -> SignRecipe:
        """The recipe, for the jobs that train a network further."""
        if not isinstance(self.recipe, SignRecipe):
            raise TsrError(
                f"{self.stored.path} is a polynomial classifier, not a network; "
                "`tsr adapt` is how it learns more."
            )
        return self.recipe

    def predict(self, given: Images, *, reject: bool = True) -> list[Prediction]:
        """Classifies a file, folder, Pillow image or array, or a list or 4-D array of them.

        Arrays are RGB, RGBA or grey with the channels last: 8 or 16 bits, or floats from 0 to 1.
        With `reject=False`, the answer is never `unknown`.

        Raises:
            TsrError: If an image cannot be read. `stream` goes on instead.
        """
        return require_readable(self.stream(given, reject=reject))

    def stream(self, given: Images, *, reject: bool = True) -> Iterator[Prediction | Unreadable]:
        """Like `predict`, in bounded memory, with an `Unreadable` in the place of a bad image."""
        waiting: collections.deque[str | Unreadable] = collections.deque()

        def batches() -> Iterator[np.ndarray]:
            batch = []
            for index, source in enumerate(each_image(given)):
                name = str(source) if isinstance(source, Path) else f"image {index}"
                try:
                    pixels = images.decode(source)
                except images.UnreadableImageError as error:
                    waiting.append(Unreadable(name, str(error)))
                    continue
                waiting.append(name)
                batch.append(images.resize(pixels, self.preprocessing.stored_size))
                if len(batch) == self.batch_size:
                    yield np.stack(batch)
                    batch = []
            if batch:
                yield np.stack(batch)

        answers = (*self.classes, open_set.UNKNOWN)
        for logits in self._on_batches(batches()):
            for row in open_set.probabilities(logits, self.threshold if reject else -np.inf):
                while isinstance(entry := waiting.popleft(), Unreadable):
                    yield entry
                yield Prediction(entry, answers[row.argmax()], float(row.max()), row[:-1])
        yield from (entry for entry in waiting if isinstance(entry, Unreadable))

    def probabilities(self, crops: Iterable[images.Pixels]) -> Iterator[np.ndarray]:
        """For each decoded crop, those of the classes and last that of `unknown`."""
        stored = (images.resize(crop, self.preprocessing.stored_size) for crop in crops)
        batches = iter(lambda: list(itertools.islice(stored, self.batch_size)), [])
        for logits in self._on_batches(map(np.stack, batches)):
            yield from open_set.probabilities(logits, self.threshold)

    def logits(self, data: ImageCache) -> Float[np.ndarray, "n classes"]:
        return self._gated(self._forward.on_data(self._variables, data), data)

    def outputs(self, data: ImageCache) -> Outputs:
        logits, embedding = self._with_embedding.on_data(self._variables, data)
        return Outputs(self._gated(logits, data), embedding)

    def _on_batches(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if not (start := self._start):
            yield from self._forward.on_batches(self._variables, batches)
            return
        first, second = itertools.tee(batches)
        both = self._forward.on_batches(self._variables, first), start._on_batches(second)
        for ours, theirs in zip(*both, strict=True):
            yield self._gate.apply(ours, self.threshold, theirs, start.threshold)

    def _gated(self, logits: np.ndarray, data: ImageCache) -> Float[np.ndarray, "n classes"]:
        if not (start := self._start):
            return logits
        theirs = start.logits(data)
        return memmap.by_rows(
            lambda x: self._gate.apply(logits[x], self.threshold, theirs[x], start.threshold),
            len(data),
        )


def each_image(
    given: Images, files_at: Callable[[Location], Iterator[Path]] = files.images_at
) -> Iterator[images.ImageSource]:
    if isinstance(given, str | os.PathLike):
        yield from files_at(given)
    elif hasattr(given, "shape"):
        array = np.asarray(given)
        yield from array if array.ndim == 4 else [array]
    elif isinstance(given, Iterable) and not isinstance(given, bytes):
        for item in given:
            yield from each_image(item, files_at)
    else:
        yield given
