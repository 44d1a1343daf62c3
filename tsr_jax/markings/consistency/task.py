"""The sequence check, as a task for the training loop."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Bool, Int, PRNGKeyArray, PyTree

from tsr_jax.arrays import Variables
from tsr_jax.data.batches import BatchSpec, shuffled_batches
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.consistency import tokens
from tsr_jax.markings.consistency.checker import infer, run_probe
from tsr_jax.markings.consistency.recipe import CheckerRecipe
from tsr_jax.markings.consistency.tokens import SEQUENCE
from tsr_jax.markings.country import Country
from tsr_jax.markings.datasets.label_files import SEGMENTS_SUFFIX
from tsr_jax.markings.datasets.routes import Route
from tsr_jax.markings.datasets.training_data import MarkingData, mixed_slots
from tsr_jax.markings.evaluation import matching
from tsr_jax.markings.evaluation.confusion import ConfusionCounts
from tsr_jax.markings.identification.segments import identify
from tsr_jax.models.layers import Mode
from tsr_jax.models.sequences import SequenceChecker
from tsr_jax.parallel import devices
from tsr_jax.training.task import Loss, Validation


class Sequences(NamedTuple):
    """Tokens, and for each of the 8 segments whether it is at fault."""

    tokens: Int[np.ndarray, "n 16 3"]
    is_fault: Bool[np.ndarray, "n 8"]


def sequences_of(
    routes: Iterable[Route],
    country: Country,
    *,
    with_true_types: bool = False,
    learnt: Country | None = None,
) -> Sequences:
    """Every run of 8 of the segments that the labelled paint gives.

    Simulated ones keep the types that identification gives, so that its slips are learnt too.
    `learnt` is the country as the checker knows it, if it has gained lines since.
    """
    learnt = learnt or country
    parts = [Sequences(np.zeros((0, 2 * SEQUENCE, 3), np.int32), np.zeros((0, SEQUENCE), bool))]
    for scan, truth in routes:
        if truth is None:
            raise TsrError(f"A checker learns from {scan.name}{SEGMENTS_SUFFIX}; add that file.")
        found = identify(scan, scan.paint, country)
        if with_true_types:
            typed = matching.true_type_mask(scan, found, truth, country)
            found = identify(scan, scan.paint, country, typed)
        is_fault = matching.faults(found, truth, matching.match(scan, found, truth))
        is_fault = np.pad(is_fault[tokens.line_indices(found.segments, learnt)], SEQUENCE)
        pairs = tokens.encode(found.segments, learnt)
        starts = np.arange(len(pairs)) - SEQUENCE // 2
        places = SEQUENCE + starts[:, None] + np.arange(SEQUENCE)
        parts.append(Sequences(tokens.windows(pairs, starts), is_fault[places]))
    return Sequences(*map(np.concatenate, zip(*parts, strict=True)))


class CheckerTask:
    constants = ()

    def __init__(
        self, recipe: CheckerRecipe, data: MarkingData[Sequences], parent: StoredModel | None
    ) -> None:
        self.recipe, self._data, self._parent = recipe, data, parent
        self._model = SequenceChecker(len(data.classes), recipe.attention_heads)

    def init(self, key: PRNGKeyArray) -> Variables:
        return self._parent.variables if self._parent else jax.jit(self.fresh)(key)

    def fresh(self, key: PRNGKeyArray) -> Variables:
        return dict(self._model.init(key, np.zeros((1, 2 * SEQUENCE, 3), np.int32)))

    def run_probe(self, variables: Variables) -> PyTree:
        return run_probe(self._model, variables)

    def batches(self, spec: BatchSpec) -> Generator[Sequences, None, None]:
        parts = self._data.train, self._data.simulated
        every = Sequences(*map(np.concatenate, zip(*parts, strict=True)))
        given, simulated = (np.ones(len(x.tokens)) for x in parts)
        slots = mixed_slots(given, simulated, self.recipe.roads)
        return shuffled_batches(
            len(slots), lambda x: Sequences(*(y[slots[x]] for y in every)), spec
        )

    def augment(self, key: PRNGKeyArray, example: Sequences, constants: object) -> Sequences:
        return example

    def loss(
        self, variables: Variables, batch: Sequences, key: object, mode: Mode, constants: object
    ) -> Loss:
        logits: PyTree = self._model.apply(variables, batch.tokens)
        whole = optax.sigmoid_binary_cross_entropy(logits.sequence, batch.is_fault.any(1))
        pairs = optax.sigmoid_binary_cross_entropy(logits.pairs, batch.is_fault)
        return Loss(whole.mean() + pairs.sum(1).mean(), {}, {})

    def validate(self, variables: Variables) -> Validation | None:
        held, middle = self._data.validation, SEQUENCE // 2
        logits = infer(self._model, devices.replicate(variables), held.tokens)
        whole = ConfusionCounts.of(logits.sequence > 0, held.is_fault.any(1))
        each = ConfusionCounts.of(logits.pairs[:, middle] > 0, held.is_fault[:, middle])
        metrics = {"f1": whole.f1 or 0, "segment_f1": each.f1 or 0}
        return Validation(metrics, (sum(metrics.values()),))
