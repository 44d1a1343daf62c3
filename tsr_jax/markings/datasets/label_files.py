"""Names and finds the label files that lie beside a scan."""

import os
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.listing import split_name
from tsr_jax.errors import TsrError

SUFFIXES = ".paint.csv", ".segments.csv", ".columns.yaml"
PAINT_SUFFIX, SEGMENTS_SUFFIX, COLUMNS_SUFFIX = SUFFIXES
SPLITS = ("train", "validation", "test")


def beside(scan: Path, suffix: str) -> Path:
    return scan.with_name(scan.stem + suffix)


def mapping_beside(scan: Path) -> Path | None:
    return files.PathFinder().find(scan.parent, scan.stem + COLUMNS_SUFFIX)


def has_labelled_scans(data: str | os.PathLike[str]) -> bool:
    """Looks no deeper than the folders of splits."""
    try:
        path = files.locate(os.fspath(data))
    except TsrError:
        return False
    if path.is_file():
        return beside(path, PAINT_SUFFIX).exists()
    folders = path, *splits_in(path).values()
    return any(is_paint(x) for folder in folders for x in files.entries(folder))


def is_paint(path: Path) -> bool:
    return path.name.lower().endswith(PAINT_SUFFIX)


def splits_in(path: Path) -> dict[str, Path]:
    folders = files.subfolders(path) if path.is_dir() else []
    return {name: x for x in folders if (name := split_name(x.name))}
