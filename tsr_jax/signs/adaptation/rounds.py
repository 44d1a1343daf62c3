"""The rounds of self-learning, each kept only if the guard finds no harm in it."""

import dataclasses
import logging
from pathlib import Path
from typing import NamedTuple

from tsr_jax.errors import TsrError
from tsr_jax.signs.adaptation import gating, guard
from tsr_jax.signs.adaptation.learner import Learner, Look
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.selection import PseudoLabels
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.training.workdir import Workdir

# So many crops, and this share more, may pass for signs beyond what scenery suggests.
_STRAYS, _STRAY_SHARE = 2, 0.01
_ALWAYS_ENOUGH = 0.6
_log = logging.getLogger(__name__)


class NoSignsError(TsrError):
    """The pool holds nothing to learn from."""


class Round(NamedTuple):
    """Round 0 teaches the drawings and the labelled crops, and has no verdicts."""

    number: int
    verdicts: PseudoLabels | None
    checks: list[guard.Check]

    @property
    def kept(self) -> bool:
        return not any(check.is_harmful for check in self.checks)

    @property
    def summary(self) -> str:
        harm = [x for x in self.checks if x.is_harmful]
        falls = "; ".join(f"{x.name} fell from {x.before:.1%} to {x.after:.1%}" for x in harm)
        taught = "taught drawings and labelled crops"
        if self.verdicts:
            taught = f"took {self.verdicts.taken.sum():,} of {len(self.verdicts.fate):,} crops"
        end = f"undone: {falls}" if harm else "kept"
        return f"Round {self.number} {taught}, and was {end}."


@dataclasses.dataclass(frozen=True, repr=False)
class Adapted:
    """The end of self-learning.

    Attributes:
        last: The look of the last model that was kept, which may be the starting one.
        model: That model, with the starting one as its gate for `unknown`.
    """

    start: SignClassifier
    pool: Pool
    rounds: list[Round]
    last: Look
    model: SignClassifier

    @property
    def changed(self) -> bool:
        return any(each.kept for each in self.rounds)


def run(start: SignClassifier, learner: Learner, folder: Path) -> Adapted:
    """Each round is a workdir in the folder, so a second call resumes. Harm ends the rounds."""
    first = learner.look(start)
    rounds, last = _train(first, learner, folder)
    model = start
    if last is not first:
        is_new = not learner.material.was_drawn_for(start) and rounds[0].number == 0
        model = gating.gated(first, last, learner.config.rescue_share, drawings_are_new=is_new)
    return Adapted(start, learner.pool, rounds, last, model)


def _train(look: Look, learner: Learner, folder: Path) -> tuple[list[Round], Look]:
    """Gives the rounds, and the look of the last model that was kept."""
    config, material, rounds = learner.config, learner.material, []
    is_drawn = material.is_drawn[: len(look.model.classes)]
    if not (is_drawn.all() or material.is_given or material.labelled):
        _check_for_signs(look, learner)  # Before any garbage is rehearsed as a sign.
    if prepared := learner.prepare(look, Workdir(folder / "0")):
        candidate = learner.look(prepared)
        if not material.labelled:
            _check_for_signs(candidate, learner)
        checks = guard.without_the_pool(look, candidate, is_drawn, config.tolerance)
        rounds.append(Round(0, None, checks))
        _log.info("%s", rounds[0].summary)
        if not rounds[0].kept:
            return rounds, look
        look = candidate
        if not _has_signs(look, learner):
            _log.warning("The crops without labels look like no known sign, so none is taught.")
            return rounds, look
    else:
        _check_for_signs(look, learner)
    baseline = look
    for number in range(1, config.rounds + 1):
        share = config.pool_share * (number + 1) / (config.rounds + 1)
        verdicts, taught = learner.teach(look, share, Workdir(folder / str(number)))
        candidate = learner.look(taught)
        checks = guard.with_the_pool(baseline, candidate, config.tolerance)
        rounds.append(Round(number, verdicts, checks))
        _log.info("%s", rounds[-1].summary)
        if not rounds[-1].kept:
            break
        look = candidate
    return rounds, look


def _has_signs(look: Look, learner: Learner) -> bool:
    size, by_chance = len(learner.pool), _STRAY_SHARE + 2 * learner.garbage_that_passes(look.model)
    least = min(_STRAYS + by_chance * size, _ALWAYS_ENOUGH * size)
    return bool(look.verdicts.acceptable.sum() > least)


def _check_for_signs(look: Look, learner: Learner) -> None:
    if not _has_signs(look, learner):
        pool, count = learner.pool, look.verdicts.acceptable.sum()
        raise NoSignsError(
            f"Only {count} of the {len(pool)} crops in {pool.name} look like a known sign, so no "
            "model was made; give crops of single signs, and --drawings if they are unlike the "
            "model's."
        )
