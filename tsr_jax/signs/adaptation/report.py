"""The report and the tables of a self-training run."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.data.tabular.tables import write_table
from tsr_jax.report import page
from tsr_jax.signs.adaptation.queries import choose_queries
from tsr_jax.signs.adaptation.rounds import Adapted
from tsr_jax.signs.adaptation.selection import Decision, PseudoLabels
from tsr_jax.training.workdir import Workdir

_IN_A_STRIP = 8


class Strip(NamedTuple):
    crops: int
    pixels: np.ndarray | None


def write_report(workdir: Workdir, adapted: Adapted) -> None:
    crops, classes, last = adapted.pool.crops, adapted.model.classes, adapted.last.pseudo_labels
    paths = [os.path.abspath(example.name) for example in crops.examples]
    kept = [each.pseudo_labels for each in adapted.rounds if each.kept and each.pseudo_labels]
    final = kept[-1] if kept else last
    decisions = [Decision(decision).text for decision in final.decision]
    more = final.margin.astype(float).tolist(), adapted.pool.tracks.tolist()
    rows = sorted(zip(paths, [classes[x] for x in final.label], decisions, *more, strict=True))
    write_table(workdir.path / "pool.csv", [("path", "proposed", "fate", "lead", "track"), *rows])
    queries = [(*x, classes[last.label[x.row]]) for x in choose_queries(adapted.last)]
    # The user fills this table in, so a resumed run must not write over it.
    if not (to_label := workdir.path / "to_label.csv").exists():
        blanks = [(paths[index], "", guess, alike) for index, alike, guess in queries]
        write_table(to_label, [("path", "label", "guess", "stands_for"), *blanks])
    page.write_page(
        workdir.report,
        "tsr_jax.signs",
        "adaptation.html",
        adapted=adapted,
        decisions=list(Decision),
        by_class=lambda pseudo: list(_by_class(crops, pseudo)),
        queries=queries,
        base_name=os.path.basename,
    )


def _by_class(crops: ImageCache, pseudo: PseudoLabels) -> Iterator[tuple[int, Strip, Strip]]:
    """Each class's taken and refused crops, by falling margin. The commonest class is first."""
    order = np.argsort(-pseudo.margin, kind="stable")
    labels, taken, refused = (x[order] for x in (pseudo.label, pseudo.taken, ~pseudo.acceptable))
    for label in sorted(np.unique(labels).tolist(), key=lambda x: -np.sum(taken & (labels == x))):
        members = labels == label
        yield label, _strip(crops, order[members & taken]), _strip(crops, order[members & refused])


def _strip(crops: ImageCache, indices: np.ndarray) -> Strip:
    if not len(indices):
        return Strip(0, None)
    places = np.linspace(0, len(indices) - 1, min(len(indices), _IN_A_STRIP)).round().astype(int)
    return Strip(len(indices), np.concatenate(crops.pixels(indices[places]), axis=1))
