"""Surveys scans, and writes simulated ones."""

import collections
import contextlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tsr_jax import storage
from tsr_jax.data.number_tables import table_writer
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import Model, choose_checker, load_segmenter
from tsr_jax.markings import labels
from tsr_jax.markings.country import CODES, Country, load_country
from tsr_jax.markings.label_files import PAINT_SUFFIX, SEGMENTS_SUFFIX, SPLITS, beside
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, Simulation, Surveying
from tsr_jax.markings.scans import positions
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.markings.scans.files import read_readings, write_readings
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.scans.scan import Scan
from tsr_jax.markings.simulation import route
from tsr_jax.markings.survey import places
from tsr_jax.markings.survey.places import Place
from tsr_jax.markings.survey.report import Report, Survey
from tsr_jax.markings.survey.surveyed import Surveyed

Location = str | os.PathLike[str]
_PIXELS_AT_ONCE = 1 << 18
_log = logging.getLogger(__name__)


def survey(
    scans: Location | Sequence[Location] = (),
    out: Location | None = None,
    *,
    country: Location | None = None,
    model: Model = "markings",
    checker: Model | None = None,
    columns: Location | None = None,
    listing: Location | None = None,
    road: str = "",
    direction: str = "",
    line: str = "",
    chainage: str | float = "",
    gpx: Location | None = None,
    pixels: bool = False,
    **settings: Any,
) -> Survey:
    """Surveys scans, or folders of them, and writes the report in the new folder `out` if given.

    Args:
        scans: Tables with a row for each acquisition.
        out: A new folder.
        country: A code or a file. It is France by default, unless the GPS says otherwise.
        model: The U-Net.
        checker: A trained one, or `rules`. By default the country's shipped Transformer.
        columns: A YAML file that maps another layout.
        listing: A table of more scans, each with its own road and so on.
        road: With `direction` and `line`, text for the report.
        direction: If it is `decreasing`, the chainage falls along the scan.
        line: Such as `centre`.
        chainage: That of the first row, in metres or as `12+340`.
        gpx: The scan's track.
        pixels: Whether to write `pixels.csv`, which is about as large as the scans.
        **settings: `interval_m` and `threshold`.
    """
    config, folder = Surveying().override(settings), None if out is None else _path(out)
    if folder:
        storage.check_empty(folder)
    start_m = places.read_chainage(str(chainage), "--chainage")
    usual = Place(Path(), road, direction, line, start_m, None if gpx is None else _path(gpx))
    given = [scans] if isinstance(scans, str | os.PathLike) else scans
    every = [usual._replace(path=x) for each in given for x in places.scans_at(_path(each))]
    every += [] if listing is None else places.read_places(_path(listing), usual)
    names = _names(every)
    layout = Columns() if columns is None else Columns.read(_path(columns))
    land = load_country(country or DEFAULT_COUNTRY)
    segmenter, judge = load_segmenter(model), choose_checker(checker, land)
    checked_by = (
        "" if land.rules is None else judge.stored.path.name if judge else "the plain rules"
    )
    limits = config.interval_m, config.threshold or land.least_rl
    report = Report(land, *limits, (segmenter.stored.path.name, checked_by))

    with contextlib.ExitStack() as stack:
        write = folder and pixels and stack.enter_context(table_writer(folder / "pixels.csv"))
        for name, place in zip(names, every, strict=True):
            scan = make_regular(name, read_readings(place.path, layout, place.gpx))
            if not country:
                _check_lies_in(land, scan, place.path)
            _log.info("%s: %.2f km.", place.path, scan.along_m[-1] / 1000)
            surveyed = Surveyed(scan, segmenter.segment(scan), place, land, judge, *limits)
            report.add(surveyed)
            for first in range(0, len(surveyed.segment_of_pixel) + 1, _PIXELS_AT_ONCE):
                if write:
                    write(surveyed.pixels(slice(first, first + _PIXELS_AT_ONCE)))
            del scan, surveyed
    if folder:
        report.write(folder)
    return report.whole()


def simulate(out: Location, *, country: Location = DEFAULT_COUNTRY, **settings: Any) -> Path:
    """Writes a scan with its labels beside it, and gives its path.

    Args:
        out: A new CSV file, or a folder for `scan.csv`.
        country: A code or a file.
        **settings: `km`, `seed`, `pitch_m`, `fault_share` and `light`.
    """
    config, path = Simulation().override(settings), _path(out)
    path = path if path.suffix.lower() == ".csv" else path / "scan.csv"
    for each in (path, beside(path, PAINT_SUFFIX), beside(path, SEGMENTS_SUFFIX)):
        if each.exists():
            raise TsrError(f"{each} is already there; choose a new --out.")
    rng = np.random.default_rng([len(SPLITS), config.seed])
    readings, truth = route.simulate(rng, load_country(country), config)
    write_readings(path, readings)
    labels.write_labels(path, readings, truth)
    return path


def _path(given: Location) -> Path:
    return Path(given).expanduser()


def _names(every: Sequence[Place]) -> list[str]:
    """As little of each path as tells it from the others, since a report is passed around."""
    if not every:
        raise TsrError("There is no scan to survey; give one, or make one with `tsr simulate`.")
    paths = [x.path.absolute() for x in every]
    for path, count in collections.Counter(x.resolve() for x in paths).items():
        if count > 1:
            raise TsrError(f"{path} is given {count} times; give each scan once.")
    root = os.path.commonpath([x.parent for x in paths])
    texts = (x.relative_to(root).as_posix() for x in paths)
    return [x.encode(errors="backslashreplace").decode() for x in texts]


def _check_lies_in(country: Country, scan: Scan, path: Path) -> None:
    """Countries' lines differ too little to be told apart, and a wrong one gives wrong types."""
    if scan.position is not None and (
        zone := positions.foreign_zone(scan.position, country.time_zones)
    ):
        raise TsrError(
            f"By its GPS, {path} lies outside {country.name}, in the time zone {zone}; "
            f"give its --country: {', '.join(CODES)}, or a file."
        )
