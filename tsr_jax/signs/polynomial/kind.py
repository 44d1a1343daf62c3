"""The polynomial classifier as a `ModelKind`. It is fitted by least squares, with no loop."""

import dataclasses
from typing import NoReturn

import numpy as np

from tsr_jax.data.splitting import splits
from tsr_jax.errors import TsrError
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models.polynomial import GARBAGE_PENALTY
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.kind import ClassifierKind, preprocessing_of
from tsr_jax.signs.polynomial.fit import PolynomialFit
from tsr_jax.signs.polynomial.recipe import PolynomialRecipe
from tsr_jax.signs.polynomial.samples import Samples, Sampling
from tsr_jax.signs.synthesis import backgrounds
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.kind import Plan
from tsr_jax.training.restore import model_in
from tsr_jax.training.workdir import Workdir

# The filter and the threshold each get half of the share of signs that may be rejected.
_HALF = 0.5


class PolynomialKind(ClassifierKind[PolynomialRecipe]):
    def inherited_settings(self, parent: SignClassifier) -> NoReturn:
        raise TsrError("A polynomial takes no --init; `tsr adapt --labelled` adds to one.")

    def fit(self, plan: Plan[PolynomialRecipe], data: SignData, workdir: Workdir) -> StoredModel:
        recipe = plan.recipe
        fit = _fit(recipe, data, Sampling(recipe, preprocessing_of(plan)))
        stored = model_in(workdir, 1, fit.variables(recipe), {})
        return dataclasses.replace(stored, calibration=_calibration(stored, recipe, data))


def make_kind(store: object) -> PolynomialKind:
    return PolynomialKind()


def _fit(recipe: PolynomialRecipe, data: SignData, sampling: Sampling) -> PolynomialFit:
    parts = [sampling.real(data.train, data.labels(data.train))] if data.train else []
    parts += [sampling.virtual(data.synthetic)] if data.synthetic else []
    signs = Samples(*map(np.concatenate, zip(*parts, strict=True)))
    scenes = data.synthetic.backgrounds if data.synthetic else backgrounds.procedural()
    fit = PolynomialFit.begin(signs.vectors, recipe.components)
    for vectors, labels, weights in (signs, sampling.garbage(scenes, data.train)):
        fit = fit.mixed(fit.terms(vectors), labels, len(data.classes), weights)
    estimates = fit.terms(signs.vectors) @ fit.sign_filter(recipe.ridge)
    lenient = np.quantile(estimates, _HALF * recipe.reject_share) if recipe.reject_share else -1e9
    return dataclasses.replace(fit, cut=min(fit.cut, float(lenient)))


def _calibration(stored: StoredModel, recipe: PolynomialRecipe, data: SignData) -> dict[str, float]:
    filtered = -GARBAGE_PENALTY / 2
    if not data.validation:
        return open_set.calibration(filtered)
    logits = SignClassifier(stored).logits(data.validation)
    passed = logits.max(-1) > filtered
    groups = splits.group_ids(data.validation)[passed]
    found = open_set.calibrate(logits[passed], groups, _HALF * recipe.reject_share)
    return found or open_set.calibration(filtered)
