"""The self-training loop. A round's student becomes the teacher only if it passes the checks."""

import dataclasses
import logging
from pathlib import Path
from typing import NamedTuple

from tsr_jax.errors import TsrError
from tsr_jax.signs.adaptation import gating, harm_checks
from tsr_jax.signs.adaptation.learner import Learner, PoolOutputs
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.selection import PseudoLabels
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.training.workdir import Workdir

# A pool has signs if its acceptable crops exceed chance by this count plus this share.
_MIN_EXCESS, _MIN_EXCESS_SHARE = 2, 0.01
_ALWAYS_ENOUGH = 0.6
_log = logging.getLogger(__name__)


class NoSignsError(TsrError):
    """The pool holds nothing to learn from."""


class Round(NamedTuple):
    """Round 0 trains on the drawings and the labelled crops, and has no pseudo-labels."""

    number: int
    pseudo_labels: PseudoLabels | None
    checks: list[harm_checks.Check]

    @property
    def kept(self) -> bool:
        return not any(check.is_harmful for check in self.checks)

    @property
    def summary(self) -> str:
        harm = [x for x in self.checks if x.is_harmful]
        falls = "; ".join(f"{x.name} fell from {x.before:.1%} to {x.after:.1%}" for x in harm)
        did = "taught drawings and labelled crops"
        if pseudo := self.pseudo_labels:
            did = f"took {pseudo.taken.sum():,} of {len(pseudo.decision):,} crops"
        end = f"undone: {falls}" if harm else "kept"
        return f"Round {self.number} {did}, and was {end}."


@dataclasses.dataclass(frozen=True, repr=False)
class Adapted:
    """The result of self-training.

    Attributes:
        last: The predictions of the last model that was kept, which may be the starting one.
        model: That model, with the starting one as its gate for `unknown`.
    """

    start: SignClassifier
    pool: Pool
    rounds: list[Round]
    last: PoolOutputs
    model: SignClassifier

    @property
    def changed(self) -> bool:
        return any(each.kept for each in self.rounds)


def run(start: SignClassifier, learner: Learner, folder: Path) -> Adapted:
    """Runs rounds until one is harmful. Each has a workdir in `folder`, so a rerun resumes."""
    first = learner.predict(start)
    rounds, last = _train(first, learner, folder)
    model = start
    if last is not first:
        is_new = not learner.supervised.was_drawn_for(start) and rounds[0].number == 0
        model = gating.with_gate(first, last, learner.config.rescue_share, drawings_are_new=is_new)
    return Adapted(start, learner.pool, rounds, last, model)


def _train(teacher: PoolOutputs, learner: Learner, folder: Path) -> tuple[list[Round], PoolOutputs]:
    """Gives the rounds, and the predictions of the last model that was kept."""
    config, supervised, rounds = learner.config, learner.supervised, []
    is_drawn = supervised.is_drawn[: len(teacher.model.classes)]
    if not (is_drawn.all() or supervised.is_given or supervised.labelled):
        _check_for_signs(teacher, learner)  # Before any garbage is replayed as a sign.
    if prepared := learner.train_supervised(teacher, Workdir(folder / "0")):
        student = learner.predict(prepared)
        if not supervised.labelled:
            _check_for_signs(student, learner)
        checks = harm_checks.check_supervised(teacher, student, is_drawn, config.tolerance)
        rounds.append(Round(0, None, checks))
        _log.info("%s", rounds[0].summary)
        if not rounds[0].kept:
            return rounds, teacher
        teacher = student
        if not _has_signs(teacher, learner):
            _log.warning("The crops without labels look like no known sign, so none is taught.")
            return rounds, teacher
    else:
        _check_for_signs(teacher, learner)
    baseline = teacher
    for number in range(1, config.rounds + 1):
        share = config.pool_share * (number + 1) / (config.rounds + 1)
        pseudo, model = learner.train_student(teacher, share, Workdir(folder / str(number)))
        student = learner.predict(model)
        checks = harm_checks.check_student(baseline, student, config.tolerance)
        rounds.append(Round(number, pseudo, checks))
        _log.info("%s", rounds[-1].summary)
        if not rounds[-1].kept:
            break
        teacher = student
    return rounds, teacher


def _has_signs(outputs: PoolOutputs, learner: Learner) -> bool:
    size = len(learner.pool)
    by_chance = _MIN_EXCESS_SHARE + 2 * learner.false_accept_rate(outputs.model)
    min_count = min(_MIN_EXCESS + by_chance * size, _ALWAYS_ENOUGH * size)
    return bool(outputs.pseudo_labels.acceptable.sum() > min_count)


def _check_for_signs(outputs: PoolOutputs, learner: Learner) -> None:
    if not _has_signs(outputs, learner):
        pool, count = learner.pool, outputs.pseudo_labels.acceptable.sum()
        raise NoSignsError(
            f"Only {count} of the {len(pool)} crops in {pool.name} look like a known sign, so no "
            "model was made; give crops of single signs, and --drawings if they are unlike the "
            "model's."
        )
