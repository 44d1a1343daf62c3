"""A comparison as a page of heat maps, and as CSV."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tsr_jax.data.tabular.tables import Cell, write_table
from tsr_jax.report import page
from tsr_jax.signs.comparison.matrices import MEANS, Comparison, SignMatrix

_TABLES = ("counts", "pairs", "models", "signs_own", *(f"signs_common_{mean}" for mean in MEANS))
FILES = ("report.html", *(f"{name}.csv" for name in _TABLES))
_NOTHING_SHARED = "no shared class"


def write_report(folder: Path, comparison: Comparison) -> None:
    own = comparison.own_domain()
    common = {mean: comparison.common(mean) for mean in MEANS}
    by_sign = [_signs(comparison.models, matrix) for matrix in (own, *common.values())]
    tables = _counts(comparison), _pairs(comparison), _models(comparison), *by_sign
    for name, rows in zip(_TABLES, tables, strict=True):
        write_table(folder / f"{name}.csv", rows)
    values = {"comparison": comparison, "own": own, "common": common}
    page.write_page(folder / "report.html", "tsr_jax.signs", "comparison.html", **values)


def _counts(comparison: Comparison) -> Iterator[Sequence[Cell]]:
    yield "model", "data", "class", "true", "false"
    for model, data, label in np.argwhere(comparison.counts.any(-1)).tolist():
        names = comparison.models[model], comparison.data[data].name, comparison.classes[label]
        yield *names, *comparison.counts[model, data, label].tolist()


def _pairs(comparison: Comparison) -> Iterator[Sequence[Cell]]:
    yield "model rival classes images score rival_score low high difference".split()
    for names in itertools.permutations(comparison.models, 2):
        if pair := comparison.pairs[names]:
            low, high, is_real = pair.difference
            scores = pair.score, pair.rival_score, low, high
            yield *names, pair.classes, pair.images, *scores, "real" if is_real else "unproven"
        else:
            yield *names, 0, 0, None, None, None, None, _NOTHING_SHARED


def _models(comparison: Comparison) -> Iterator[Sequence[Cell]]:
    yield "model", *comparison.models
    for model in comparison.models:
        pairs = (comparison.pairs[model, rival] for rival in comparison.models)
        yield model, *(pair.cell if pair else _NOTHING_SHARED for pair in pairs)


def _signs(models: Sequence[str], matrix: SignMatrix) -> Iterator[Sequence[Cell]]:
    yield "class", *models
    means = [(f"{name} mean", row) for name, row in matrix.means.items()]
    for name, row in (*matrix.rows.items(), *means):
        yield name, *(None if np.isnan(share) else share for share in row.tolist())
