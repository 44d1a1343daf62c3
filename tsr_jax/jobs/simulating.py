"""Writes simulated scans."""

from pathlib import Path

import numpy as np

from tsr_jax.markings.country import load_country
from tsr_jax.markings.datasets import labels
from tsr_jax.markings.datasets.label_files import PAINT_SUFFIX, SEGMENTS_SUFFIX, SPLITS, beside
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, Simulation
from tsr_jax.markings.scans.files import write_readings
from tsr_jax.markings.simulation import route
from tsr_jax.outputs import guard
from tsr_jax.storage import Location


def simulate(out: Location, *, country: Location = DEFAULT_COUNTRY, **settings: object) -> Path:
    """Writes a scan with its labels beside it, and gives its path.

    Args:
        out: A new CSV file, or a folder for `scan.csv`.
        country: A code or a file.
        **settings: `km`, `seed`, `pitch_m`, `fault_share` and `light`.
    """
    config, path = Simulation().override(settings), Path(out).expanduser()
    path = path if path.suffix.lower() == ".csv" else path / "scan.csv"
    names = [x.name for x in (path, beside(path, PAINT_SUFFIX), beside(path, SEGMENTS_SUFFIX))]
    options = {"country": country, **config.to_dict()}
    with guard.claim(path.parent, "simulate", options, only=names, keep_record=False) as output:
        rng = np.random.default_rng([len(SPLITS), config.seed])
        readings, truth = route.simulate(rng, load_country(country), config)
        write_readings(output.staging / path.name, readings)
        labels.write_labels(output.staging / path.name, readings, truth)
    return path
