"""The sequence check, as a task for the training loop."""

from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import PRNGKeyArray

from tsr_jax.arrays import Variables
from tsr_jax.data.batches import BatchSpec, shuffled_batches
from tsr_jax.errors import TsrError
from tsr_jax.markings.consistency import tokens
from tsr_jax.markings.consistency.checker import Judge
from tsr_jax.markings.consistency.tokens import SEQUENCE
from tsr_jax.markings.country import Country
from tsr_jax.markings.datasets.label_files import SEGMENTS_SUFFIX
from tsr_jax.markings.datasets.mixture import Mixture
from tsr_jax.markings.datasets.routes import Route
from tsr_jax.markings.evaluation import matching
from tsr_jax.markings.evaluation.confusion import ConfusionCounts
from tsr_jax.markings.identification.segments import identify
from tsr_jax.markings.recipe import CheckerRecipe
from tsr_jax.models.layers import Mode
from tsr_jax.models.sequences import SequenceChecker
from tsr_jax.parallel import devices
from tsr_jax.training.task import Loss, Validation


class Sequences(NamedTuple):
    """`n 16 3` tokens, and for each of the 8 segments whether it is at fault."""

    tokens: Any
    is_fault: Any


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
    parts = [Sequences(np.zeros((0, 2 * SEQUENCE, 3), np.int32), np.zeros((0, SEQUENCE), bool))]
    for scan, truth in routes:
        if truth is None:
            raise TsrError(f"A checker learns from {scan.name}{SEGMENTS_SUFFIX}; add that file.")
        found = identify(scan, scan.paint, country)
        if with_true_types:
            typed = matching.corrections(scan, found, truth, country)
            found = identify(scan, scan.paint, country, typed)
        is_fault = matching.faults(found, truth, matching.match(scan, found, truth))
        is_fault = np.pad(is_fault[tokens.lines_among(found.segments, learnt or country)], SEQUENCE)
        pairs = tokens.encode(found.segments, learnt or country)
        starts = np.arange(len(pairs)) - SEQUENCE // 2
        places = SEQUENCE + starts[:, None] + np.arange(SEQUENCE)
        parts.append(Sequences(tokens.windows(pairs, starts), is_fault[places]))
    return Sequences(*map(np.concatenate, zip(*parts, strict=True)))


class CheckerTask:
    constants = ()

    def __init__(
        self,
        recipe: CheckerRecipe,
        data: Mixture[Sequences],
        vocabulary_size: int,
        start: Variables | None,
    ) -> None:
        self.recipe, self._data, self._start = recipe, data, start
        self._model = SequenceChecker(vocabulary_size, recipe.attention_heads)
        self._judge = Judge(self._model)

    def init(self, key: PRNGKeyArray) -> Variables:
        return self._start or jax.jit(self.fresh)(key)

    def fresh(self, key: PRNGKeyArray) -> Variables:
        return dict(self._model.init(key, np.zeros((1, 2 * SEQUENCE, 3), np.int32)))

    def batches(self, spec: BatchSpec) -> Generator[Sequences, None, None]:
        parts = self._data.given, self._data.simulated
        every = Sequences(*map(np.concatenate, zip(*parts, strict=True)))
        given, simulated = (np.ones(len(x.tokens)) for x in parts)
        slots = self._data.slots(given, simulated, self.recipe.roads)
        return shuffled_batches(
            len(slots), lambda x: Sequences(*(y[slots[x]] for y in every)), spec
        )

    def augment(self, key: PRNGKeyArray, example: Sequences, constants: object) -> Sequences:
        return example

    def loss(
        self, variables: Variables, batch: Sequences, key: object, mode: Mode, constants: object
    ) -> Loss:
        verdicts: Any = self._model.apply(variables, batch.tokens)
        whole = optax.sigmoid_binary_cross_entropy(verdicts.sequence, batch.is_fault.any(1))
        pairs = optax.sigmoid_binary_cross_entropy(verdicts.pairs, batch.is_fault)
        return Loss(whole.mean() + pairs.sum(1).mean(), {}, {})

    def validate(self, variables: Variables) -> Validation | None:
        held, middle = self._data.validation, SEQUENCE // 2
        verdicts = self._judge(devices.replicate(variables), held.tokens)
        metrics = {
            "f1": ConfusionCounts.of(verdicts.sequence > 0, held.is_fault.any(1)).f1 or 0,
            "segment_f1": ConfusionCounts.of(
                verdicts.pairs[:, middle] > 0, held.is_fault[:, middle]
            ).f1
            or 0,
        }
        return Validation(metrics, (sum(metrics.values()),))
