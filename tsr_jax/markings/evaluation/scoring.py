"""Scores the whole chain on labelled scans: pixels, types, consistency and measurements."""

import collections
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, SupportsFloat

import numpy as np

from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.consistency import tokens
from tsr_jax.markings.consistency.checker import Checker, check
from tsr_jax.markings.country import ARROW, CONTINUOUS, Country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.labels import Truth
from tsr_jax.markings.evaluation import matching
from tsr_jax.markings.evaluation.confusion import ConfusionCounts, pixel_confusion
from tsr_jax.markings.identification.segments import Identification, identify
from tsr_jax.markings.photometry.sampling import sample_paint
from tsr_jax.markings.photometry.statistics import by_segment
from tsr_jax.markings.recipe import SIMULATED
from tsr_jax.markings.scans.scan import HALF, Scan
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.storage import Location
from tsr_jax.training.metrics import read_metrics

# In the confusion matrix: a segment that was missed, or found where there is none.
NONE = "none"
# A line is worn below EN 1436's lowest class for white paint. Its rows include its gaps.
_WORN_RL, _AROUND_M = 100, 6.5
_LEVELS = 1024
# As long as the test set of Heinkelé et al.
_SIMULATED_KM, _ROUTE_KM = 124, 2
_HEADLINES = {
    "pixel_f1": "pixel F1 {:.2%}",
    "type_accuracy": "type accuracy {:.2%}",
    "consistency_f1": "consistency F1 {:.2%}",
    "rl_error": "median error of a segment's R_L {:.1%}",
    "length_error_m": "median error of a segment's length {:.2f} m",
}


class MarkingScores:
    """Without a segmenter, the labelled paint stands in for its output."""

    def __init__(
        self,
        model: StoredModel,
        name: str,
        country: Country,
        segmenter: Segmenter | None,
        checker: Checker | None,
    ) -> None:
        self.model, self.name, self.country = model, name, country
        self.segmenter, self.checker = segmenter, checker
        self.confusion: collections.Counter[tuple[str, str]] = collections.Counter()
        self._counts: dict[str, ConfusionCounts] = collections.defaultdict(ConfusionCounts)
        self._errors: dict[str, list[np.ndarray]] = collections.defaultdict(list)
        self._worn_levels = np.zeros((2, _LEVELS), int)
        self._km = self._seen = self._squares = self._pixels = 0.0

    def add(self, data: Location, split: str) -> Self:
        every = (
            routes.simulated([self.country], split, _SIMULATED_KM, _ROUTE_KM)
            if data == SIMULATED
            else routes.read_routes(data, split)
        )
        known = np.concatenate(list(self.model.seen.values()))
        for route in every:
            scan, truth = route
            self._km += scan.along_m[-1] / 1000
            self._seen += np.isin(routes.digests([route]), known).sum()
            coverage = self.segmenter.segment(scan) if self.segmenter else scan.paint
            if self.segmenter:
                self._add_pixels(scan, coverage, truth)
            if truth:
                is_labelled = np.isfinite(scan.paint).any(1, keepdims=True)
                self._add_segments(scan, np.where(is_labelled, coverage, 0), truth)
        return self

    def _add_pixels(self, scan: Scan, coverage: np.ndarray, truth: Truth | None) -> None:
        self._counts["pixel"] += pixel_confusion(scan, coverage)
        is_known = np.isfinite(scan.paint) & scan.is_measured[:, None]
        self._squares += ((np.float32(coverage) - (scan.paint >= HALF)) ** 2)[is_known].sum()
        self._pixels += is_known.sum()
        if truth is None:
            return
        is_worn = np.zeros(len(coverage), bool)
        spans = np.sort(scan.to_along(np.stack([truth.start_m, truth.end_m], -1)))
        for chosen, margin_m in ((truth.rl < _WORN_RL, _AROUND_M), (truth.rl >= _WORN_RL, 0.3)):
            for start_m, end_m in spans[chosen]:
                rows = np.searchsorted(scan.along_m, (start_m - margin_m, end_m + margin_m))
                is_worn[slice(*rows)] = margin_m == _AROUND_M
        self._counts["worn"] += pixel_confusion(scan, coverage, is_worn)
        is_known &= is_worn[:, None]
        levels = scan.rl[is_known].clip(0, _LEVELS - 1).astype(int)
        np.add.at(self._worn_levels, ((scan.paint[is_known] >= HALF).astype(int), levels), 1)

    def _add_segments(self, scan: Scan, coverage: np.ndarray, truth: Truth) -> None:
        found = identify(scan, coverage, self.country)
        partners = matching.match(scan, found, truth)
        kinds = [x.kind for x in found.segments] + [NONE]
        true_kinds = (self.country.types[x] for x in matching.true_types(scan, truth, self.country))
        self.confusion.update(zip(true_kinds, (kinds[x] for x in partners), strict=True))
        extra = np.setdiff1d(np.arange(len(found.segments)), partners)
        self.confusion.update((NONE, kinds[x]) for x in extra)

        is_found, paired = partners >= 0, partners[partners >= 0]
        lengths_m = np.array([x.length_m for x in found.segments])[paired]
        self._errors["length"].append(abs(lengths_m - (truth.end_m - truth.start_m)[is_found]))
        if self.segmenter:
            stats = by_segment(sample_paint(scan, found, self.country), len(found.segments))
            self._errors["rl"].append(abs(stats.rl_mean[paired] / truth.rl[is_found] - 1))
        self._add_faults(found, matching.faults(found, truth, partners), truth.is_fault[~is_found])

    def _add_faults(self, found: Identification, is_fault: np.ndarray, is_lost: np.ndarray) -> None:
        """A fault whose segment was missed counts as a faulty sequence that was passed."""
        if (faults := check(found.segments, self.country, self.checker)) is None:
            return
        country = self.checker.learnt(self.country) if self.checker else self.country
        lines = tokens.line_indices(found.segments, country)
        lost = ConfusionCounts(actual=int(is_lost.sum() + np.delete(is_fault, lines).sum()))
        predicted, actual = np.isin(lines, list(faults)), is_fault[lines]
        starts = np.arange(0, len(lines), tokens.SEQUENCE)
        either = [np.logical_or.reduceat(x, starts) for x in (predicted, actual)]
        self._counts["fault"] += ConfusionCounts.of(predicted, actual) + lost
        self._counts["consistency"] += ConfusionCounts.of(*either) + lost
        self._errors["sequence"].append(either[1])
        if self.checker:
            pairs = tokens.encode(found.segments, country)
            logits = self.checker.judge(tokens.windows(pairs, starts)).sequence
            self._counts["sequence_alone"] += ConfusionCounts.of(logits > 0, either[1]) + lost
            self._errors["alone"].append((1 / (1 + np.exp(-logits)) - either[1]) ** 2)

    def _type(self, kind: str) -> ConfusionCounts:
        predicted = sum(count for (_, found), count in self.confusion.items() if found == kind)
        actual = sum(count for (true, _), count in self.confusion.items() if true == kind)
        return ConfusionCounts(self.confusion[kind, kind], predicted, actual)

    def to_dict(self) -> dict[str, Any]:
        """docs/surveying.md defines each. What the labels cannot tell is `None`."""

        def summarise(name: str, how: Callable[[np.ndarray], SupportsFloat]) -> float | None:
            values = np.concatenate([np.zeros(0), *self._errors[name]])
            return float(how(values[np.isfinite(values)])) if np.isfinite(values).any() else None

        road, paint = self._worn_levels[:, ::-1].cumsum(1)
        best = (2 * paint / (paint + road + paint[-1])).max() if paint[-1] else None
        right, total = sum(self.confusion[x, x] for x in self.country.types), self.confusion.total()
        kinds = (*self.country.types, NONE)
        figures: dict[str, Any] = {"step": self.model.step, "km": round(float(self._km), 2)}
        figures |= {"seen": int(self._seen), "segments": total}
        for name in ("pixel", "worn", "consistency", "fault", "sequence_alone"):
            figures |= self._counts[name].to_dict(name)
        return figures | {
            "pixel_mse": float(self._squares / self._pixels) if self._pixels else None,
            "worn_threshold_f1": best and float(best),
            "type_accuracy": right / total if total else None,
            "continuous_recall": self._type(CONTINUOUS).recall,
            "arrow_precision": self._type(ARROW).precision,
            "arrow_recall": self._type(ARROW).recall,
            "faulty_sequences": summarise("sequence", np.mean),
            "sequence_alone_mse": summarise("alone", np.mean),
            "rl_error": summarise("rl", np.median),
            "length_error_m": summarise("length", np.median),
            "confusion": {x: {y: self.confusion[x, y] for y in kinds} for x in kinds},
        }

    def summary(self) -> Iterator[str]:
        """The lines that `tsr evaluate` prints."""
        scores = self.to_dict()
        yield f"On {scores['km']:g} km, at step {scores['step']}:"
        yield from (
            f"  {y.format(scores[x])}" for x, y in _HEADLINES.items() if scores[x] is not None
        )

    def write_report(self, path: Path) -> None:
        from tsr_jax.report import page, plots  # Matplotlib is slow to import.

        curves = plots.training_curves(read_metrics(self.model.path), self.model.step)
        values = {"scores": self, "summary": self.to_dict(), "curves": curves}
        page.write_page(path, "tsr_jax.markings", "scores.html", **values)
