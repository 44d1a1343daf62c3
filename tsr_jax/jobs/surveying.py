"""Surveys scans, and writes their report."""

import collections
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.jobs.surveyor import Surveyor, pixel_writer
from tsr_jax.markings.scans.folders import scans_at
from tsr_jax.markings.survey.places import Place, read_places
from tsr_jax.markings.survey.totals import Survey
from tsr_jax.outputs import guard
from tsr_jax.storage import Location


def survey(
    scans: Location | Sequence[Location] = (),
    out: Location | None = None,
    *,
    country: Location | None = None,
    model: Location | None = None,
    checker: Location | None = None,
    columns: Location | None = None,
    corrections: Location | None = None,
    listing: Location | None = None,
    road: str = "",
    direction: str = "",
    line: str = "",
    chainage: str | float = "",
    gpx: Location | None = None,
    pixels: bool = False,
    **settings: object,
) -> Survey:
    """Surveys scans, or folders of them, and writes the report in the folder `out` if given.

    Args:
        scans: Tables with a row for each acquisition.
        out: A new folder, or that of the same call, which then resumes.
        country: A code or a file. It is France by default, unless the GPS says otherwise.
        model: The U-Net. By default the one accepted for a scan in the workbench, or `markings`.
        checker: A trained one, or `rules`. By default the accepted one, or the country's.
        columns: A YAML file that maps another layout.
        corrections: The folder that holds the workbench's NAME.review, if not the scan's own.
        listing: A table of more scans, each with its own road and so on.
        road: With `direction` and `line`, text for the report.
        direction: If it is `decreasing`, the chainage falls along the scan.
        line: Such as `centre`.
        chainage: That of the first row, in metres or as `12+340`.
        gpx: The scan's track.
        pixels: Whether to write `pixels.csv`, which is about as large as the scans.
        **settings: `interval_m` and `threshold`.
    """
    default = Place.of(Path(), road, direction, line, chainage, gpx)
    given = [scans] if isinstance(scans, str | os.PathLike) else scans
    places = [default._replace(path=x) for each in given for x in scans_at(each, columns)]
    if listing is not None:
        places += read_places(Path(listing).expanduser(), default)
    named = dict(zip(_names(places), places, strict=True))
    surveyor = Surveyor.of(country, model, checker, columns, corrections, **settings)
    surveyors = {name: surveyor.with_accepted_models(x.path) for name, x in named.items()}
    report = surveyor.new_report(*surveyors.values())
    if out is None:
        for name, place in named.items():
            report.add(surveyors[name].survey(name, place))
        return report.survey()
    inputs = {name: functools.partial(surveyors[name].digest, x) for name, x in named.items()}
    options = surveyor.options() | {"pixels": pixels}
    with guard.claim(out, "survey", options, inputs=inputs) as output:
        with pixel_writer(output.staging if pixels else None) as add_pixels:
            for number, (name, place) in enumerate(named.items(), 1):
                was_finished = bool(output.result(name))
                surveyed = surveyors[name].survey(name, place, resume=was_finished)
                report.add(surveyed)
                add_pixels(surveyed)
                del surveyed  # Before the next is read.
                if not was_finished:
                    output.finish(name, True)
                    if number < len(named):
                        output.summarise(lambda: report.survey().write_tables(output.staging))
        return report.write(output.staging)


def _names(places: Sequence[Place]) -> list[str]:
    """Each path relative to their common folder, since a report is passed around."""
    if not places:
        raise TsrError("There is no scan to survey; give one, or make one with `tsr simulate`.")
    paths = [x.path.absolute() for x in places]
    for path, count in collections.Counter(x.resolve() for x in paths).items():
        if count > 1:
            raise TsrError(f"{path} is given {count} times; give each scan once.")
    root = os.path.commonpath([x.parent for x in paths])
    return [storage.as_text(x.relative_to(root).as_posix()) for x in paths]
