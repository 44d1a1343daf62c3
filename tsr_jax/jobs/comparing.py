"""Compares stored models on several data sets."""

import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tsr_jax.data.class_names import class_indices, distinct_classes
from tsr_jax.data.readers import open_dataset
from tsr_jax.errors import TsrError
from tsr_jax.jobs.evaluation import report_folder
from tsr_jax.jobs.loading import load_classifier
from tsr_jax.signs.comparison import results
from tsr_jax.signs.comparison.matrices import Comparison
from tsr_jax.signs.comparison.report import FILES, write_report
from tsr_jax.storage import Location


def compare(
    models: Iterable[Location] | Mapping[str, Location],
    data: Iterable[Location],
    *,
    split: str = "test",
    classes: Sequence[str] | None = None,
    out: Location | None = None,
) -> Comparison:
    """Scores each pair of models on the classes that it shares.

    Args:
        models: Two or more, as `load` takes them. A mapping gives them names.
        data: Labelled data sets.
        split: The split of each.
        classes: The only classes to score on.
        out: A folder for `report.html` and the CSV files.
    """
    paths = models if isinstance(models, Mapping) else _by_name(models, "--models")
    if len(paths) < 2:
        raise TsrError("Give two or more --models, with commas between; for one, use evaluate.")
    names = list(_by_name(data, "--data"))
    terms = {"models": list(paths.items()), "data": names, "split": split}
    with report_folder(out, "compare", terms | {"classes": list(classes or ())}, FILES) as folder:
        comparison = _compare(paths, names, split, classes)
        if folder:
            write_report(folder, comparison)
    return comparison


def _compare(
    paths: Mapping[str, Location], data: Sequence[str], split: str, classes: Sequence[str] | None
) -> Comparison:
    datasets = [open_dataset(path) for path in data]
    for dataset in datasets:
        dataset.resolve(split)
    loaded = {name: load_classifier(path) for name, path in paths.items()}
    known = distinct_classes(name for model in loaded.values() for name in model.classes)
    chosen = _subset(known, classes) if classes else known
    knows = np.stack([class_indices(chosen, model.classes) >= 0 for model in loaded.values()])
    collected = [results.collect(loaded, dataset, split, chosen) for dataset in datasets]
    if not any(len(each.labels) for each in collected):
        raise TsrError(
            f"No image has one of the classes to compare ({', '.join(chosen[:3])}, ...); "
            "classes are matched by name, so rename them."
        )
    return Comparison(list(loaded), chosen, knows, collected, split)


def _by_name(given: Iterable[Location], flag: str) -> dict[str, Location]:
    paths: dict[str, Location] = {}
    for path in [given] if isinstance(given, str | os.PathLike) else given:
        if os.path.realpath(path) in map(os.path.realpath, paths):
            raise TsrError(f"{path} is in {flag} twice; give it once.")
        paths[os.fspath(path)] = path
    return paths


def _subset(known: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    indices = class_indices(wanted, known)
    if (indices < 0).any():
        raise TsrError(
            f"No model has the class {wanted[int(indices.argmin())]}; theirs are "
            f"{', '.join(known[:3])}, and so on."
        )
    return tuple(name for index, name in enumerate(known) if index in indices)
