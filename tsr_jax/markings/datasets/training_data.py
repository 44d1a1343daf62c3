"""The examples of a U-Net's or a checker's run."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tsr_jax.data.readers import locate
from tsr_jax.errors import TsrError
from tsr_jax.inference.card import Card
from tsr_jax.markings.consistency import checker, tokens
from tsr_jax.markings.consistency.task import Sequences, sequences_of
from tsr_jax.markings.country import CODES, Country, load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.label_files import splits_in
from tsr_jax.markings.datasets.mixture import Mixture
from tsr_jax.markings.datasets.routes import Route
from tsr_jax.markings.recipe import SIMULATED, MarkingRecipe, Roads, SegmenterRecipe
from tsr_jax.markings.scans.scan import Scan

# A checker's fingerprint begins so if it is of the routes. One without it is of their tokens,
# which change with identification, and so cannot be worked out again.
OF_ROUTES = "r"
_HELD_OUT = 0.1
# A U-Net gains from many instruments and roads, and a checker from many faults.
_SHORT_ROUTE_KM, _LONG_ROUTE_KM, _MANY_FAULTS = 0.3, 10, 0.08
_VALIDATION_KM = 20
# These teach a U-Net nothing more, and its stored runs resume only on the roads that they began on.
_NOT_FOR_U_NETS = {
    "Germany": {"warning_4_2", "junction_6_6", "junction_3_3", "junction_1.5_1.5"},
    "the USA": {"extension"},
}
_log = logging.getLogger(__name__)


class MarkingData(NamedTuple):
    name: str
    examples: Mixture[Any]
    classes: list[str]
    preprocessing: dict[str, Any]
    seen: dict[str, np.ndarray]
    fingerprint: str
    summary: dict[str, Any]


def load(recipe: MarkingRecipe, data: str | None, earlier: Card | None = None) -> MarkingData:
    """`earlier` is the card of a checker that is trained further, and so keeps its lines."""
    roads, is_unet = recipe.roads, isinstance(recipe, SegmenterRecipe)
    # France has the most lines, and the hardest.
    names = (*CODES, CODES[0], CODES[0]) if roads.country == "all" and is_unet else [roads.country]
    countries = [load_country(x) for x in names]
    if is_unet:
        countries = [
            x.with_only(x.lines.keys() - _NOT_FOR_U_NETS.get(x.name, set())) for x in countries
        ]
    elif earlier:
        learnt = tokens.as_learnt(countries[0], earlier.classes)
        if learnt.fingerprint == earlier.preprocessing.get(checker.FINGERPRINT):
            countries = [learnt]
    if not is_unet and countries[0].rules is None:
        raise TsrError(f"{roads.country} has no rules, so there is nothing for a checker to learn.")
    data = None if data == SIMULATED else data
    splits = splits_in(locate(data)) if data else ()
    given = list(routes.read_routes(data, "train")) if data else []
    held = list(routes.read_routes(data, "validation")) if data and "validation" in splits else []
    if given and not roads.simulated_share:
        roads = dataclasses.replace(roads, simulated_km=0.2)
    _log.info("Simulating %g km of road.", roads.simulated_km)
    examples: Mixture[Any]
    if is_unet:
        examples, classes, preprocessing = _scans(roads, countries, given, held), ["paint"], {}
        arrays = [y for x in (*examples.given, *examples.simulated[:3]) for y in (x.rl, x.paint)]
        arrays += [x.paint for x in examples.validation[: len(held)]]
    else:
        country = countries[0]
        examples, classes = _sequences(roads, country, given, held), tokens.vocabulary(country)
        preprocessing = {checker.COUNTRY: country.name, checker.FINGERPRINT: country.fingerprint}
        # The recipe and the country fix the simulated roads.
        arrays = [np.array([country.fingerprint, str(len(given))])]
        arrays += [y for x in (*given, *held) for y in (x.scan.rl, x.scan.paint, *(x.truth or ()))]
    content = hashlib.sha256()
    for array in arrays:
        content.update(np.asarray(array, str if array.dtype == object else None).tobytes())
    fingerprint = ("" if is_unet else OF_ROUTES) + content.hexdigest()
    summary = {"data": data or SIMULATED, "has_test_split": "test" in splits or not data}
    seen = {"train": np.unique(routes.digests(given)), "validation": routes.digests(held)}
    name = data or SIMULATED
    return MarkingData(name, examples, classes, preprocessing, seen, fingerprint, summary)


def _scans(
    roads: Roads, countries: Sequence[Country], given: Sequence[Route], held: Sequence[Route]
) -> Mixture[Sequence[Scan]]:
    def simulated(split: str, km: float) -> list[Scan]:
        return [x.scan for x in routes.simulated(countries, split, km, _SHORT_ROUTE_KM)]

    train, validation = [x.scan for x in given], [x.scan for x in held]
    if given and not held:
        train, validation = map(list, zip(*map(_with_its_end_held_out, train), strict=True))
    validation = validation or simulated("validation", min(_VALIDATION_KM, roads.simulated_km))
    return Mixture(train, simulated("train", roads.simulated_km), validation)


def _with_its_end_held_out(scan: Scan) -> tuple[Scan, Scan]:
    labelled = np.cumsum(np.isfinite(scan.paint).any(1))
    is_held = (labelled > np.ceil((1 - _HELD_OUT) * labelled[-1]))[:, None]
    paints = np.where(is_held, np.nan, scan.paint), np.where(is_held, scan.paint, np.nan)
    return dataclasses.replace(scan, paint=paints[0]), dataclasses.replace(scan, paint=paints[1])


def _sequences(
    roads: Roads, country: Country, given: Sequence[Route], held: Sequence[Route]
) -> Mixture[Sequences]:
    def simulated(split: str, km: float, **more: Any) -> Sequences:
        found = routes.simulated([country], split, km, _LONG_ROUTE_KM, with_optics=False, **more)
        return sequences_of(found, country)

    whole = load_country(roads.country)
    train, validation = (
        sequences_of(x, whole, with_true_types=True, learnt=country) for x in (given, held)
    )
    if given and not held:
        cut = round((1 - _HELD_OUT) * len(train.tokens))
        validation = Sequences(*(x[cut + tokens.SEQUENCE :] for x in train))
        train = Sequences(*(x[:cut] for x in train))
    if not len(validation.tokens):
        validation = simulated("validation", min(3 * _VALIDATION_KM, roads.simulated_km))
    made = simulated("train", roads.simulated_km, fault_share=_MANY_FAULTS)
    return Mixture(train, made, validation)
