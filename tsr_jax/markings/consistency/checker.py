"""A trained checker, ready to use."""

import functools
import logging
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Int
from scipy import ndimage

from tsr_jax.arrays import Variables
from tsr_jax.errors import TsrError
from tsr_jax.inference import probe
from tsr_jax.inference.batching import BatchedInference
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.consistency import rules, tokens
from tsr_jax.markings.consistency.recipe import CheckerRecipe
from tsr_jax.markings.country import ARROW, CODES, UNKNOWN, Country
from tsr_jax.markings.identification.segments import Gap, Segment
from tsr_jax.markings.recipe import RULES
from tsr_jax.models.sequences import FaultLogits, SequenceChecker
from tsr_jax.parallel import devices
from tsr_jax.storage import Location
from tsr_jax.training.kind import ModelStore

# The keys in a card's preprocessing.
COUNTRY, FINGERPRINT = "country", "country_fingerprint"
_BATCH = 256
_log = logging.getLogger(__name__)


@functools.cache
def _inference(model: SequenceChecker) -> BatchedInference:
    """Loading a model again, or another of its shape, compiles nothing."""
    return BatchedInference(model.apply, _BATCH)


def infer(model: SequenceChecker, replicated: Variables, sequences: np.ndarray) -> FaultLogits:
    batches = (sequences[x : x + _BATCH] for x in range(0, max(len(sequences), 1), _BATCH))
    results = _inference(model)(replicated, batches)
    return FaultLogits(*map(np.concatenate, zip(*results, strict=True)))


def run_probe(model: SequenceChecker, variables: Variables) -> FaultLogits:
    sequences = probe.pixels(16, 2 * tokens.SEQUENCE, 3, 1)[..., 0].astype(np.int32)
    return infer(model, devices.replicate(variables), sequences % model.vocabulary_size)


class Checker:
    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored
        self.recipe = CheckerRecipe().override(stored.card.recipe)
        self.network = SequenceChecker(len(stored.card.classes), self.recipe.attention_heads)

    @functools.cached_property
    def _variables(self) -> Variables:
        """A checker that is only asked whether it serves a country needs none."""
        self.stored.check_code(functools.partial(run_probe, self.network))
        return devices.replicate(self.stored.variables)

    def checked(self) -> Self:
        """Runs the probe now, instead of at the first use."""
        _ = self._variables
        return self

    def learnt(self, country: Country) -> Country:
        """The country without any lines that it has gained since this checker was trained."""
        return tokens.restrict_to_vocabulary(country, self.stored.card.classes)

    def serves(self, country: Country) -> bool:
        return bool(self.stored.card.preprocessing[FINGERPRINT] == self.learnt(country).fingerprint)

    def check_serves(self, country: Country) -> None:
        if not self.serves(country):
            raise TsrError(
                f"{self.stored.path} learnt the lines and rules of "
                f"{self.stored.card.preprocessing[COUNTRY]}, which are not this --country's; "
                "give that country, or --checker=rules."
            )

    def judge(self, sequences: Int[np.ndarray, "n 16 3"]) -> FaultLogits:
        return infer(self.network, self._variables, sequences)

    def faults(self, segments: Sequence[Segment], country: Country) -> dict[int, str]:
        """Judges each segment in the middle of a sequence. The rules say what was expected.

        They alone judge the segments near a line that the checker has not learnt.
        """
        learnt = self.learnt(country)
        lines = tokens.line_indices(segments, learnt)
        pairs, middle = tokens.encode(segments, learnt), tokens.SEQUENCE // 2 - 1
        sequences = tokens.windows(pairs, np.arange(0, len(pairs), 2) - middle)
        logits = self.judge(sequences).pairs[:, middle : middle + 2].ravel()[: len(pairs)]
        named = rules.faults(segments, country)
        is_new = np.array([x.kind != ARROW for x in segments], bool)
        is_new[lines] = False
        is_new = ndimage.maximum_filter1d(is_new, tokens.SEQUENCE + 1)
        return {x: text for x, text in named.items() if is_new[x]} | {
            number: named.get(number) or rules.expectation(segments[number], country)
            for number in lines[(logits > 0) & ~is_new[lines]].tolist()
            if number in named or not _is_blurred(segments[number])
        }


def choose_checker(store: ModelStore, given: Location | None, country: Country) -> Checker | None:
    """`None` stands for the plain rules. They are the default where no shipped checker serves."""
    if given == RULES or country.rules is None:
        return None
    if given is not None:
        checker = Checker(store.read(given, CheckerRecipe.KIND))
        checker.check_serves(country)
        return checker
    for code in CODES:
        if (checker := Checker(store.shipped(f"checker_{code}"))).serves(country):
            return checker
    _log.info("No shipped checker knows these lines and rules, so the plain rule check is used.")
    return None


def _is_blurred(segment: Segment) -> bool:
    """The labelled paint that a checker learns from has no dashes that ran together."""
    return segment.kind == UNKNOWN and segment.gap is Gap.DOUBTFUL


def check(
    segments: Sequence[Segment], country: Country, checker: Checker | None
) -> dict[int, str] | None:
    """The faults, by the plain rules if there is no checker. `None` if the country has no rules."""
    if country.rules is None:
        return None
    return (checker.faults if checker else rules.faults)(segments, country)
