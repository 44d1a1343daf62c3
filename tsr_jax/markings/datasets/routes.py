"""Labelled scans to train on and to score: a user's, or the simulator's."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt64

from tsr_jax.data import files
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError
from tsr_jax.markings.country import Country
from tsr_jax.markings.datasets import label_files, labels
from tsr_jax.markings.datasets.label_files import PAINT_SUFFIX, SEGMENTS_SUFFIX, SPLITS
from tsr_jax.markings.recipe import Simulation
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.markings.scans.files import read_readings
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.scans.scan import PITCH_M, Scan
from tsr_jax.markings.simulation.route import simulate

_NIGHT_SHARE = 0.15


class Route(NamedTuple):
    """A scan with ground-truth `paint`, and its ground-truth segments if it has any."""

    scan: Scan
    truth: labels.Truth | None


def simulated(
    countries: Sequence[Country],
    split: str,
    km: float,
    route_km: float,
    *,
    fault_share: float = Simulation().fault_share,
    with_optics: bool = True,
) -> Iterator[Route]:
    """Simulates routes, each with a random instrument and, in training, sometimes another pitch.

    Each split has its own random stream, and `tsr simulate` uses yet another.
    """
    if split not in SPLITS:
        raise TsrError(f"There is no split {split}; choose from {', '.join(SPLITS)}.")
    for number in range(max(1, round(km / route_km))):
        rng = np.random.default_rng([SPLITS.index(split), number])
        pitches = [PITCH_M, rng.uniform(0.28, 0.58), rng.uniform(0.6, 1.2)]
        pitch_m = rng.choice(pitches, p=(0.7, 0.22, 0.08)) if split == "train" else PITCH_M
        light = "night" if rng.random() < _NIGHT_SHARE else "day"
        config = Simulation(min(km, route_km), 0, pitch_m, fault_share, light)
        country = countries[number % len(countries)]
        readings, truth = simulate(rng, country, config, with_optics=with_optics)
        yield Route(make_regular(f"{split}_{number}", readings._replace(position=None)), truth)


def read_routes(data: str | os.PathLike[str], split: str) -> Iterator[Route]:
    """Reads a scan, or a folder of them. One without folders of splits serves as any split."""
    path = files.locate(os.fspath(data))
    if splits := label_files.splits_in(path):
        if split not in splits:
            raise TsrError(f"{data} has no split {split}, only {', '.join(splits)}.")
        path = splits[split]
    single = [label_files.beside(path, PAINT_SUFFIX)] if path.is_file() else None
    paints = single or list(files.find_files(path, label_files.is_paint))
    if not (paints and paints[0].exists()):
        raise TsrError(
            f"{data} holds no labelled scan, which is NAME.csv with NAME{PAINT_SUFFIX} beside it; "
            "`tsr simulate` writes an example."
        )
    finder = files.PathFinder()
    for paint in paints:
        stem = paint.name[: -len(PAINT_SUFFIX)]
        candidates = (finder.find(paint.parent, stem + x) for x in tables.TABLE_SUFFIXES)
        scan = path if single else next(filter(None, candidates), paint.with_name(f"{stem}.csv"))
        readings = read_readings(scan, Columns.read(label_files.mapping_beside(scan)))
        readings = readings._replace(paint=labels.read_paint(paint, readings))
        segments = finder.find(paint.parent, stem + SEGMENTS_SUFFIX)
        yield Route(make_regular(stem, readings), labels.read_truth(segments) if segments else None)


def digests(routes: Iterable[Route]) -> UInt64[np.ndarray, " routes"]:
    hashes = (hashlib.sha256(x.scan.rl.tobytes()).digest()[:8] for x in routes)
    return np.frombuffer(b"".join(hashes), np.uint64)
