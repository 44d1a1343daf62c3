"""Self-training as in Hillebrand et al.: 100 crops at a time, and no pseudo-label is revised."""

import dataclasses
import functools
import math

import numpy as np

from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import polynomial
from tsr_jax.signs.adaptation.config import Adaptation
from tsr_jax.signs.adaptation.learner import Learner, PoolOutputs
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.selection import PseudoLabels
from tsr_jax.signs.adaptation.supervised import SupervisedData
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.polynomial.fit import PolynomialFit
from tsr_jax.signs.polynomial.kind import PolynomialKind
from tsr_jax.signs.polynomial.recipe import PolynomialRecipe
from tsr_jax.signs.polynomial.samples import Sampling
from tsr_jax.training.kind import Plan
from tsr_jax.training.restore import model_in
from tsr_jax.training.runner import run_training
from tsr_jax.training.workdir import Workdir

_CROPS_AT_A_TIME = 100
# Each refit scores the whole pool again, so a large pool is taken in larger chunks.
_MAX_REFITS = 100


class PolynomialLearner(Learner):
    def __init__(
        self, recipe: PolynomialRecipe, pool: Pool, supervised: SupervisedData, config: Adaptation
    ) -> None:
        super().__init__(pool, supervised, config, recipe.seed)
        self._recipe = recipe
        self._labels = np.full(len(pool), -1)

    def train_supervised(self, start: PoolOutputs, workdir: Workdir) -> SignClassifier | None:
        """The moments forget nothing, so there are virtual samples only if the user asks."""
        supervised, sampling = self.supervised, Sampling(self._recipe, start.model.preprocessing)
        parts = [sampling.virtual(supervised.source)] if supervised.is_given else []
        if supervised.labelled:
            data = self._data(None)
            parts.append(sampling.real(data.train, data.labels(data.train)))
        fit = PolynomialFit.of(start.model.stored.variables)
        for vectors, labels, weights in parts:
            fit = fit.mixed(fit.terms(vectors), labels, len(supervised.classes), weights)
        return self._keep(fit, start.model, None, workdir) if parts else None

    def train_student(
        self, teacher: PoolOutputs, share: float, workdir: Workdir
    ) -> tuple[PseudoLabels, SignClassifier]:
        fit, pseudo = PolynomialFit.of(teacher.model.stored.variables), teacher.pseudo_labels
        terms = np.asarray(polynomial.quadratic_terms(teacher.pool.embedding))
        chunk = max(_CROPS_AT_A_TIME, len(self.pool) // _MAX_REFITS)
        while True:
            taken = self._labels >= 0
            waiting = np.flatnonzero(pseudo.acceptable & ~taken)
            room = math.ceil(share * (len(waiting) + taken.sum())) - taken.sum()
            if room <= 0:
                break
            widths = functools.partial(fit.signs.band_widths, terms, self._recipe.ridge)
            order = np.argsort(-self._priority(pseudo, widths)[waiting], kind="stable")
            chosen = waiting[order[: min(chunk, room)]]
            self._labels[chosen] = pseudo.label[chosen]
            fit = fit.mixed(terms[chosen], self._labels[chosen], len(self.supervised.classes))
            logits = polynomial.logits(fit.variables(self._recipe)["params"], terms)
            pseudo = self._pseudo_label(teacher.model, np.asarray(logits), teacher.mahalanobis)
        pseudo = pseudo.with_taken(taken, self._labels)
        return pseudo, self._keep(fit, teacher.model, pseudo, workdir)

    def _keep(
        self,
        fit: PolynomialFit,
        parent: SignClassifier,
        pseudo: PseudoLabels | None,
        workdir: Workdir,
    ) -> SignClassifier:
        def stored() -> StoredModel:
            variables = fit.variables(self._recipe)
            return model_in(workdir, 1, variables, parent.stored.calibration)

        data = self._data(pseudo)
        if not self.supervised.is_given:
            data = dataclasses.replace(data, synthetic=None)
        plan = Plan(self._recipe, parent=parent.stored)
        return run_training(PolynomialKind(), plan, workdir, data, stored)
