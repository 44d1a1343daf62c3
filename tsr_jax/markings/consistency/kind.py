"""The checker as a `ModelKind`."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.consistency import tokens
from tsr_jax.markings.consistency.checker import COUNTRY, FINGERPRINT, Checker
from tsr_jax.markings.consistency.recipe import CheckerRecipe
from tsr_jax.markings.consistency.task import CheckerTask, Sequences, sequences_of
from tsr_jax.markings.country import Country, load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.training_data import HELD_OUT, MarkingData, UserRoutes, hash_arrays
from tsr_jax.markings.evaluation.scoring import MarkingScores
from tsr_jax.markings.kind import MarkingKind
from tsr_jax.storage import Location
from tsr_jax.training.kind import Options, Plan, Scores

# A fingerprint begins so if it is of the routes. One without it is of their tokens, which change
# with identification, and so cannot be worked out again.
_OF_ROUTES = "r"
# Long routes with many faults teach the most.
_ROUTE_KM, _FAULT_SHARE, _VALIDATION_KM = 10, 0.08, 60


class CheckerKind(MarkingKind[CheckerRecipe, Sequences, Checker]):
    role, used_with, survey_flag = "a checker of markings", "`tsr survey --checker`", "checker"
    options, architecture = ("country",), ("attention_heads",)

    def load_data(self, plan: Plan[CheckerRecipe]) -> MarkingData[Sequences]:
        whole = load_country(plan.recipe.roads.country)
        country = _as_learnt(whole, plan)
        if country.rules is None:
            raise TsrError(
                f"{plan.recipe.roads.country} has no rules, so there is nothing for a checker "
                "to learn."
            )
        given = UserRoutes.read(plan.data, plan.recipe.roads)
        simulate = functools.partial(routes.simulated, [country], with_optics=False)
        train, held = (
            sequences_of(x, whole, with_true_types=True, learnt=country)
            for x in (given.train, given.validation)
        )
        if given.train and not given.validation:
            cut = round((1 - HELD_OUT) * len(train.tokens))
            held = Sequences(*(x[cut + tokens.SEQUENCE :] for x in train))
            train = Sequences(*(x[:cut] for x in train))
        if not len(held.tokens):
            km = min(_VALIDATION_KM, given.simulated_km)
            held = sequences_of(simulate("validation", km, _ROUTE_KM), country)
        faulty = simulate("train", given.simulated_km, _ROUTE_KM, fault_share=_FAULT_SHARE)
        # The recipe and the country fix the simulated roads.
        arrays = [np.array([country.fingerprint, str(len(given.train))])]
        for scan, truth in (*given.train, *given.validation):
            arrays += [scan.rl, scan.paint, *(truth or ())]
        data = MarkingData(
            *(given.name, tuple(tokens.vocabulary(country)), train, held, given.has_test_split),
            simulated=sequences_of(faulty, country),
            seen=given.digests(),
            content_hash=_OF_ROUTES + hash_arrays(arrays),
            preprocessing={COUNTRY: country.name, FINGERPRINT: country.fingerprint},
        )
        return _as_resumed(data, plan)

    def make_task(self, plan: Plan[CheckerRecipe], data: MarkingData[Sequences]) -> CheckerTask:
        return CheckerTask(plan.recipe, data, plan.parent)

    def load(self, stored: StoredModel, options: Options) -> Checker:
        return Checker(stored).checked()

    def evaluate(self, model: Checker, data: Location, split: str, options: Options) -> Scores:
        """A checker alone is scored on the labelled paint, in the country that it learnt."""
        country = load_country(options.get("country") or model.recipe.roads.country)
        model.check_serves(country)
        return MarkingScores(model.stored, Path(data).name, country, None, model).add(data, split)


def make_kind(store: object) -> CheckerKind:
    return CheckerKind()


def _as_learnt(country: Country, plan: Plan[CheckerRecipe]) -> Country:
    """A checker that is fine-tuned or resumed keeps its lines, if the country has gained some."""
    card = plan.parent.card if plan.parent else plan.resumed and plan.resumed.read_card()
    if not card:
        return country
    learnt = tokens.restrict_to_vocabulary(country, card.classes)
    return learnt if learnt.fingerprint == card.preprocessing.get(FINGERPRINT) else country


def _as_resumed(data: MarkingData[Sequences], plan: Plan[CheckerRecipe]) -> MarkingData[Sequences]:
    """Keeps a stored fingerprint of tokens, if its run had the same country and the same scans."""
    fingerprint, run = plan.resumed_fingerprint, plan.resumed
    if not fingerprint or fingerprint.startswith(_OF_ROUTES):
        return data
    if run:
        card, seen = run.read_card(), data.seen_with(plan.parent)
        stored = run.read_seen() if run.seen.exists() else seen
        is_same = all(np.array_equal(x, stored[part]) for part, x in seen.items())
        if not (is_same and card.preprocessing == data.preprocessing):
            return data
        fingerprint = card.data_fingerprint
    return dataclasses.replace(data, content_hash=fingerprint)
