"""Places a folder of road photos along a scan."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import spatial

from tsr_jax.data import files
from tsr_jax.data.media import images
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError
from tsr_jax.geo.geodesy import geodesic_m
from tsr_jax.markings.scans.scan import Scan
from tsr_jax.markings.survey.places import read_chainage

TABLE = "photos.csv"
_HEADINGS = {"path": ("path", "file", "photo"), "distance_m": ("distancem", "distance")}
_IN_METRES = re.compile(r"(?:.*[^\d.,+])?(\d{1,8}(?:[.,]\d{1,2})?) ?m", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"(\d{1,8}(?:[.,]\d{1,2})?)")
_MAX_DISTANCE_M = 100
_log = logging.getLogger(__name__)


class Photo(NamedTuple):
    row: int
    path: Path


def place_photos(folder: Path, scan: Scan) -> list[Photo]:
    """In the order of driving. None lies outside the folder, even by a link."""
    if not folder.is_dir():
        raise TsrError(f"{folder} is not a folder; give --photos a folder of road photos.")
    root = folder.resolve()
    paths = [x for x in files.images_at(folder) if x.resolve().is_relative_to(root)]
    if table := files.PathFinder().find(folder, TABLE):
        distances_m = _from_table(table, paths)
    else:
        distances_m = _from_names(paths, _IN_METRES)
        for guess in (lambda: _from_gps(paths, scan), lambda: _from_plain_names(paths)):
            distances_m = guess() if np.isnan(distances_m).all() else distances_m
    along_m = scan.to_along(distances_m)
    is_near = (along_m > -_MAX_DISTANCE_M) & (along_m < scan.along_m[-1] + _MAX_DISTANCE_M)
    if not is_near.any():
        raise TsrError(
            f"No photo in {folder} can be placed on the scan. Name each for its distance, as in "
            f"1250m.jpg, or add {TABLE} with path and distance_m. GPS tags count only within "
            f"{_MAX_DISTANCE_M} m of the route."
        )
    if not is_near.all():
        _log.warning("%s: %d photos cannot be placed on the scan.", folder, (~is_near).sum())
    rows = np.searchsorted(scan.edges_m[1:-1], along_m).tolist()
    return sorted(Photo(rows[x], paths[x]) for x in np.flatnonzero(is_near))


def _from_table(table: Path, paths: list[Path]) -> Float[np.ndarray, " photos"]:
    finder, given = files.PathFinder(), {}
    for line, cells in tables.read_table(table, _HEADINGS, required=_HEADINGS):
        distance_m = read_chainage(cells["distance_m"], f"{table}, line {line}")
        given[finder.find(table.parent, cells["path"])] = distance_m
    return np.array([given.get(x) for x in paths], float)


def _from_names(paths: list[Path], pattern: re.Pattern[str]) -> Float[np.ndarray, " photos"]:
    matches = (pattern.fullmatch(x.stem) for x in paths)
    return np.array([float(x[1].replace(",", ".")) if x else np.nan for x in matches])


def _from_plain_names(paths: list[Path]) -> Float[np.ndarray, " photos"]:
    """Numbers that mostly go up by one count the frames, and say nothing of distance."""
    numbers = _from_names(paths, _BARE_NUMBER)
    steps = np.diff(np.sort(numbers[np.isfinite(numbers)]))
    return numbers * np.nan if len(steps) and np.median(steps) == 1 else numbers


def _from_gps(paths: list[Path], scan: Scan) -> Float[np.ndarray, " photos"]:
    distances_m = np.full(len(paths), np.nan)
    if scan.position is None:
        return distances_m
    fixes = np.array([images.position(x) or (np.nan, np.nan) for x in paths]).reshape(-1, 2)
    tagged, rows = (np.flatnonzero(np.isfinite(x[:, 0])) for x in (fixes, scan.position))
    if len(tagged):
        rows = rows[::5]
        tree = spatial.KDTree(_unit_vectors(scan.position[rows]))
        nearest = rows[tree.query(_unit_vectors(fixes[tagged]))[1]]
        is_near = geodesic_m(scan.position[nearest], fixes[tagged]) < _MAX_DISTANCE_M
        distances_m[tagged] = np.where(is_near, scan.distance_m[nearest], -np.inf)
    return distances_m


def _unit_vectors(positions: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 3"]:
    north, east = np.radians(positions).T
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)
