"""Opens the workbench, to correct a scan or to label crops in a browser.

Example:
  tsr review scan.csv --photos=road_photos
  tsr review crops          # a folder from `harvest`, or a workdir of `adapt`

It prints an address on this machine. --helpfull lists the flags that it shares with `survey`.
"""

import contextlib
import os
from pathlib import Path

from absl import flags

import tsr_jax
from tsr_jax import runtime
from tsr_jax.cli import settings, survey
from tsr_jax.markings.recipe import Retraining, Surveying

TAKES_PATHS = True
MAIN_FLAGS = ("photos", "port", "country", "model", "corrections", "keep_corrections")


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("photos", None, "A folder of photos along the scan.", values)
    flags.DEFINE_integer("port", 0, "The port; by default any free one.", 0, 65535, values)
    flags.DEFINE_bool("keep_corrections", False, "Keeps them on a scan that has changed.", values)
    survey.define_scan_flags(values)
    settings.define_settings(values, Retraining())


def run(values: flags.FlagValues, *paths: str) -> int:
    if len(paths) != 1:
        raise flags.Error("Give one scan, or one folder of crops")
    runtime.raise_gc_threshold()
    from tsr_jax.review.controller.app import serve
    from tsr_jax.review.opening import open_app

    def announce(address: str) -> None:
        print(f"The workbench is at {address}")
        print("Ctrl-C stops it. Edits are saved as you go.", flush=True)

    # Retraining is another process, which needs its share of a GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    tsr_jax.prepare_process()
    options = settings.given(values, "photos", "keep_corrections", *survey.SCAN_FLAGS)
    options |= settings.given_settings(values, Surveying(), Retraining())
    with (
        open_app(Path(paths[0]).expanduser(), **options) as app,
        contextlib.suppress(KeyboardInterrupt),
    ):
        serve(app, values.port, announce)
    return 0
