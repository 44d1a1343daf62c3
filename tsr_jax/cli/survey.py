"""Turns retroreflectometer scans of road markings into a report.

Example:
  tsr survey scan.csv --out=report
  tsr survey a.csv folder --country=de --threshold=150 --interval_m=50 --out=report

It writes report.html, segments.csv, intervals.csv, repaint.csv and GeoJSON.
"""

from pathlib import Path

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.markings.recipe import Surveying

TAKES_PATHS = True
_TEXTS = {
    "columns": "A YAML file that maps another layout of scan.",
    "road": "The road's name.",
    "direction": "The direction of driving; with decreasing, the chainage falls.",
    "line": "Which line it is, such as centre.",
    "chainage": "That of the first row, such as 12340 or 12+340.",
    "gpx": "The scan's track; by default NAME.gpx, if the scan has no GPS.",
    "corrections": "Where the workbench's NAME.review is; by default beside the scan.",
}
SCAN_FLAGS = ("country", "model", "checker", *_TEXTS)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new folder. The same command resumes in it.", values)
    define_scan_flags(values)
    flags.DEFINE_string("listing", None, "A table of scans: path, road, chainage and more.", values)
    flags.DEFINE_bool("pixels", False, "Also writes pixels.csv, which is large.", values)


def define_scan_flags(values: flags.FlagValues) -> None:
    settings.define_country(values)
    flags.DEFINE_string("model", None, "A U-Net; by default the workbench's, or markings.", values)
    settings.define_checker(values)
    settings.define_settings(values, Surveying())
    for name, description in _TEXTS.items():
        flags.DEFINE_string(name, None, description, values)


def run(values: flags.FlagValues, *paths: str) -> int:
    require(values, "out")
    if not (paths or values.listing):
        raise flags.Error("Give scans, or a folder of them")
    tsr_jax.prepare_process()
    given = settings.given(values, "listing", "pixels", *SCAN_FLAGS)
    survey = tsr_jax.survey(
        paths, values.out, **given, **settings.given_settings(values, Surveying())
    )
    km = survey.km_by_result()
    shares = ", ".join(f"{x:.2f} km {name.replace('_', ' ')}" for name, x in km.items() if x)
    print(f"{len(survey.segments):,} segments in {sum(km.values()):.2f} km: {shares}.")
    is_checked = not survey.intervals["inconsistencies"].null_count
    print(f"Inconsistencies: {len(survey.faults) if is_checked else 'not checked'}.")
    print(f"The report is {Path(values.out) / 'report.html'}.")
    return 0
