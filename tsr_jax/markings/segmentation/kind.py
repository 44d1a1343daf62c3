"""The U-Net as a `ModelKind`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.consistency.checker import choose_checker
from tsr_jax.markings.country import CODES, load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.label_files import has_labelled_scans
from tsr_jax.markings.datasets.training_data import HELD_OUT, MarkingData, UserRoutes, hash_arrays
from tsr_jax.markings.evaluation.scoring import MarkingScores
from tsr_jax.markings.kind import MarkingKind
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, SIMULATED
from tsr_jax.markings.scans.scan import Scan
from tsr_jax.markings.segmentation.recipe import SegmenterRecipe
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.segmentation.task import SegmenterTask
from tsr_jax.storage import Location
from tsr_jax.training.kind import ModelStore, Options, Plan, Scores

Scans = MarkingData[Sequence[Scan]]
# Short routes give many instruments and roads.
_ROUTE_KM, _VALIDATION_KM = 0.3, 20
# These teach a U-Net nothing more, and its stored runs resume only on the roads that they began on.
_LINES_LEFT_OUT = {
    "Germany": {"warning_4_2", "junction_6_6", "junction_3_3", "junction_1.5_1.5"},
    "the USA": {"extension"},
}


class SegmenterKind(MarkingKind[SegmenterRecipe, Sequence[Scan], Segmenter]):
    role, used_with, survey_flag = "a U-Net for markings", "`tsr survey --model`", "model"
    options, architecture = ("country", "checker"), ("depth", "width")
    default_model = "markings"

    def __init__(self, store: ModelStore) -> None:
        self._store = store

    def recognises(self, data: Location) -> bool:
        return data == SIMULATED or has_labelled_scans(data)

    def load_data(self, plan: Plan[SegmenterRecipe]) -> Scans:
        roads = plan.recipe.roads
        # France has the most lines, and the hardest.
        codes = (*CODES, CODES[0], CODES[0]) if roads.country == "all" else [roads.country]
        countries = [
            x.with_only(x.lines.keys() - _LINES_LEFT_OUT.get(x.name, set()))
            for x in map(load_country, codes)
        ]
        given = UserRoutes.read(plan.data, roads)

        def simulate(split: str, km: float) -> list[Scan]:
            return [x.scan for x in routes.simulated(countries, split, km, _ROUTE_KM)]

        train, held = [x.scan for x in given.train], [x.scan for x in given.validation]
        if train and not held:
            train, held = map(list, zip(*map(_with_its_end_held_out, train), strict=True))
        held = held or simulate("validation", min(_VALIDATION_KM, given.simulated_km))
        simulated = simulate("train", given.simulated_km)
        arrays = [y for x in (*train, *simulated[:3]) for y in (x.rl, x.paint)]
        arrays += [x.scan.paint for x in given.validation]
        return MarkingData(
            *(given.name, ("paint",), train, held, given.has_test_split),
            simulated=simulated,
            seen=given.digests(),
            content_hash=hash_arrays(arrays),
        )

    def make_task(self, plan: Plan[SegmenterRecipe], data: Scans) -> SegmenterTask:
        return SegmenterTask(plan.recipe, data, plan.parent)

    def load(self, stored: StoredModel, options: Options) -> Segmenter:
        return Segmenter(stored).checked()

    def evaluate(self, model: Segmenter, data: Location, split: str, options: Options) -> Scores:
        country = load_country(options.get("country") or DEFAULT_COUNTRY)
        checker = choose_checker(self._store, options.get("checker"), country)
        scores = MarkingScores(model.stored, Path(data).name, country, model, checker)
        return scores.add(data, split)


make_kind = SegmenterKind


def _with_its_end_held_out(scan: Scan) -> tuple[Scan, Scan]:
    labelled = np.cumsum(np.isfinite(scan.paint).any(1))
    is_held = (labelled > np.ceil((1 - HELD_OUT) * labelled[-1]))[:, None]
    paints = np.where(is_held, np.nan, scan.paint), np.where(is_held, scan.paint, np.nan)
    return dataclasses.replace(scan, paint=paints[0]), dataclasses.replace(scan, paint=paints[1])
