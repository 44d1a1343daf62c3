"""The models and settings of a survey, which `survey` and the workbench both work with."""

import contextlib
import dataclasses
import functools
import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Self

from tsr_jax.data.edits.edit_log import existing_log
from tsr_jax.data.listing import file_stamp
from tsr_jax.data.tabular.number_tables import table_writer
from tsr_jax.errors import TsrError
from tsr_jax.geo.tracks import foreign_time_zone
from tsr_jax.jobs.loading import STORE, load_segmenter
from tsr_jax.markings.consistency.checker import Checker, choose_checker
from tsr_jax.markings.corrections import files as correction_files
from tsr_jax.markings.corrections.corrected import Corrected, Findings
from tsr_jax.markings.corrections.edits import Edit
from tsr_jax.markings.corrections.model_store import CHECKER, PAINT, latest_model
from tsr_jax.markings.corrections.overview import Overview
from tsr_jax.markings.corrections.scan_cache import ScanCache
from tsr_jax.markings.country import CODES, Country, load_country
from tsr_jax.markings.datasets.label_files import mapping_beside
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, Surveying
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.markings.scans.files import read_readings, track_beside
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.scans.scan import Scan
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.survey.places import Place
from tsr_jax.markings.survey.report import Report
from tsr_jax.markings.survey.surveyed import SurveyedScan
from tsr_jax.outputs.guard import file_digest
from tsr_jax.storage import Location

_PIXELS_AT_ONCE = 1 << 18
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Surveyor:
    """`named_country` is what the user gave, and `corrections` the folder of any NAME.review.

    `named_models` are those of `model_store.PAINT` and `model_store.CHECKER` that the user chose.
    """

    named_country: Location | None
    country: Country
    segmenter: Segmenter
    checker: Checker | None
    columns: Columns | None
    corrections: Location | None
    config: Surveying
    named_models: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls,
        country: Location | None = None,
        model: Location | None = None,
        checker: Location | None = None,
        columns: Location | None = None,
        corrections: Location | None = None,
        **settings: object,
    ) -> Self:
        config, loaded = Surveying().override(settings), load_country(country or DEFAULT_COUNTRY)
        layout = None if columns is None else Columns.read(Path(columns).expanduser())
        models = load_segmenter(model or "markings"), choose_checker(STORE, checker, loaded)
        named = frozenset(x for x, y in ((PAINT, model), (CHECKER, checker)) if y)
        return cls(country, loaded, *models, layout, corrections, config, named)

    def with_accepted_models(self, scan: Path) -> Self:
        """Uses the models accepted for a scan in the workbench, unless the user named others."""
        folder = correction_files.review_folder(scan, self.corrections)
        unnamed = (x for x in (PAINT, CHECKER) if x not in self.named_models)
        accepted = {x: path for x in unnamed if (path := latest_model(folder, x))}
        for path in accepted.values():
            _log.info("%s: with %s, which was accepted in the workbench.", scan, path)
        return self.with_models(accepted) if accepted else self

    def with_models(self, paths: Mapping[str, Path]) -> Self:
        segmenter, checker = self.segmenter, self.checker
        if path := paths.get(PAINT):
            segmenter = load_segmenter(path)
        if path := paths.get(CHECKER):
            checker = choose_checker(STORE, path, self.country)
        return dataclasses.replace(self, segmenter=segmenter, checker=checker)

    @functools.cached_property
    def _weight_digests(self) -> tuple[str, str | None]:
        checker = self.checker.stored.digest() if self.checker else None
        return self.segmenter.stored.digest(), checker

    def options(self) -> dict[str, object]:
        """What the results of every scan depend on, by flag."""
        model, checker = self._weight_digests
        given = {"country": self.country, "model": model, "checker": checker}
        return {**given, "columns": self.columns, **self.config.to_dict()}

    def digest(self, place: Place) -> str:
        """A hash of all that one scan's results depend on, or "" if the scan cannot be read."""
        contents = [file_digest(x) for x in self._files(place)]
        log = existing_log(correction_files.review_folder(place.path, self.corrections))
        edits = [x.id for x in log.done()] if log else []
        inputs = contents, edits, place._replace(path=Path(), gpx=None), self.options()
        return contents[0] and hashlib.sha256(ascii(inputs).encode()).hexdigest()

    def stamps(self, place: Place) -> object:
        """Changes when the scan's files do."""
        return [file_stamp(str(x)) for x in self._files(place)], bool(place.gpx)

    def _files(self, place: Place) -> list[Path]:
        track = place.gpx or track_beside(place.path)
        return [x for x in (place.path, track, mapping_beside(place.path)) if x]

    def scan_cache(self, stamps: object) -> ScanCache:
        model, checker = self._weight_digests
        return ScanCache((stamps, self.columns), model, (self.country.fingerprint, checker))

    def read(self, name: str, place: Place, cache: ScanCache) -> tuple[Scan, str]:
        """Reads a scan and caches it. Also gives the digest of its readings."""
        columns = self.columns or Columns.read(mapping_beside(place.path))
        readings = read_readings(place.path, columns, place.gpx)
        digest = correction_files.digest(readings)
        scan = make_regular(name, readings)
        km, ends_m = scan.along_m[-1] / 1000, place.chainage(scan, scan.along_m[[0, -1]])
        _log.info("%s: %.2f km, from the chainage %.0f m to %.0f m.", place.path, km, *ends_m)
        cache.save_scan(scan, digest)
        return scan, digest

    def check_country(self, scan: Scan, path: Path) -> None:
        """Countries' lines differ too little to be told apart, so a wrong one gives wrong types."""
        if self.named_country or scan.position is None:
            return
        if zone := foreign_time_zone(scan.position, self.country.time_zones):
            raise TsrError(
                f"By its GPS, {path} lies outside {self.country.name}, in the time zone {zone}; "
                f"give its --country: {', '.join(CODES)}, or a file."
            )

    def survey(self, name: str, place: Place, *, resume: bool = False) -> SurveyedScan:
        """Reads a scan afresh, and applies its corrections. To resume, its paint may be cached."""
        cache, edits = self.scan_cache(self.stamps(place)), {}
        scan, digest = self.read(name, place, cache)
        self.check_country(scan, place.path)
        folder = correction_files.review_folder(place.path, self.corrections)
        correction_files.check_not_renamed(folder, place.path, digest)
        if log := existing_log(folder):
            correction_files.check_unchanged(log, place.path, digest)
            edits = {x.id: Edit.of(x, scan) for x in log.done()}
            _log.info("%s: %d corrections.", folder, len(edits))
        elif self.corrections:
            _log.warning("%s has no corrections in %s.", place.path, self.corrections)
        if not resume or (coverage := cache.load_coverage()) is None:
            coverage = self.segmenter.segment(scan)
            cache.save_coverage(coverage)
        corrected = Corrected.of(scan, self.country, coverage, edits.values())
        findings = corrected.findings(self.checker)
        cache.save_overview(Overview.of(corrected, findings, edits))
        return self.measure(corrected, findings, place, len(edits))

    def measure(
        self, corrected: Corrected, whole: Findings, place: Place, edits: int
    ) -> SurveyedScan:
        return SurveyedScan(corrected, whole, edits, place, self.config.interval_m, self.threshold)

    def new_report(self, *used: "Surveyor") -> Report:
        """The report names the models of the `used` surveyors, or without any, of this one."""
        names = zip(*(x.model_names for x in used or [self]), strict=True)
        model, checked_by = (" and ".join(dict.fromkeys(x)) for x in names)
        models = model, checked_by if self.country.rules else ""
        return Report(self.country, self.config.interval_m, self.threshold, models)

    @property
    def threshold(self) -> float:
        return self.config.threshold or self.country.least_rl

    @property
    def model_names(self) -> tuple[str, str]:
        checker = self.checker.stored.path.name if self.checker else "the plain rules"
        return self.segmenter.stored.path.name, checker


@contextlib.contextmanager
def pixel_writer(out: Path | None) -> Iterator[Callable[[SurveyedScan], None]]:
    """Yields a function that adds a scan to `out/pixels.csv`, or without `out` does nothing."""
    if out is None:
        yield lambda _: None
        return
    with table_writer(out / "pixels.csv") as write:

        def add(surveyed: SurveyedScan) -> None:
            for first in range(0, len(surveyed.segment_of_pixel) + 1, _PIXELS_AT_ONCE):
                write(surveyed.pixels(slice(first, first + _PIXELS_AT_ONCE)))

        yield add
