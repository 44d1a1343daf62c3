"""Turns retroreflectometer scans of road markings into a report.

Example:
  tsr survey scan.csv --out=report
  tsr survey a.csv folder --country=de --threshold=150 --interval_m=50 --out=report

It writes report.html, repaint.csv, inspect.csv, more tables and GeoJSON.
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
_MAX_OVERLAPS = 10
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
    given |= settings.given_settings(values, Surveying())
    survey = tsr_jax.survey(paths, values.out, **given)
    km = survey.km_by_result()
    shares = ", ".join(f"{x:.2f} km {name.replace('_', ' ')}" for name, x in km.items() if x)
    print(f"By the lines of {survey.country}, and a threshold of {survey.threshold:g} mcd/m2/lx.")
    print(f"{survey.segment_count:,} segments in {sum(km.values()):.2f} km: {shares}.")
    to_inspect = survey.inspect.group_by("reason", use_threads=False)
    for row in to_inspect.aggregate([("length_m", "sum")]).to_pylist():
        print(f"To inspect: {row['length_m_sum'] / 1000:.2f} km, {row['reason']}.")
    for row in survey.overlaps[:_MAX_OVERLAPS].to_pylist():
        counted = "once" if row["is_counted_once"] else f"twice, since {row['note']}"
        print(
            "{scan} and {other_scan} overlap from the chainage {chainage_from_m:.0f} m to "
            "{chainage_to_m:.0f} m".format(**row)
            + f", which is counted {counted}."
        )
    if (more := len(survey.overlaps) - _MAX_OVERLAPS) > 0:
        print(f"overlaps.csv has {more:,} more.")
    is_checked = not survey.intervals["inconsistencies"].null_count
    print(f"Inconsistencies: {len(survey.faults) if is_checked else 'not checked'}.")
    print(f"The report is {Path(values.out) / 'report.html'}.")
    return 0
