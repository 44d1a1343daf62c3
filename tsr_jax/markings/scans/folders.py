"""Tells the scans in a folder from the files that lie among them."""

import collections
import logging
import re
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.tabular import tables
from tsr_jax.data.tabular.workbooks import LOCK_PREFIX
from tsr_jax.errors import TsrError
from tsr_jax.markings.datasets import label_files
from tsr_jax.markings.scans import units
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.outputs import locks
from tsr_jax.storage import Location

_COMPANIONS = (*label_files.SUFFIXES, ".gpx", *files.IMAGE_SUFFIXES)
# So many numbered headings, or numbers in a row, mark a scan whose headings we do not know.
_MANY_CHANNELS, _MANY_NUMBERS, _MIN_NUMBERS = 8, 16, 5
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
_log = logging.getLogger(__name__)


def scans_at(location: Location, columns: Location | None = None) -> list[Path]:
    """The file itself, or the scans in a folder and its subfolders. Other files are logged.

    A damaged scan is included, so that reading it gives the cause. `columns` is a YAML mapping.
    """
    if not (path := Path(location).expanduser()).is_dir():
        return [path]
    given = None if columns is None else Columns.read(Path(columns).expanduser())
    found, others = [], []
    for file in files.find_files(path, lambda x: not x.name.lower().endswith(_COMPANIONS)):
        name = file.relative_to(path)
        if any(x.suffix == ".review" or locks.is_output(path / x) for x in name.parents[:-1]):
            continue  # A workbench's folder holds copies of scans, and a report holds tables.
        is_table = file.suffix.lower() in tables.TABLE_SUFFIXES
        if is_table and not file.name.startswith(LOCK_PREFIX) and _may_be_scan(file, given):
            found.append(file)
        else:
            others.append(name.as_posix())
    if others:
        _log.warning(
            "%s: skipped what is not a CSV, TSV, TXT or Excel file with channels of R_L: %s.",
            path,
            ", ".join(others),
        )
    if not found:
        raise TsrError(
            f"{path} holds no scans; give CSV or Excel files with the columns distance_m, rl_00 "
            "and so on, or name their headings in a --columns file."
        )
    return found


def _may_be_scan(path: Path, columns: Columns | None) -> bool:
    if not path.is_file() or label_files.mapping_beside(path):
        return True

    def is_header(cells: list[str]) -> bool:
        return any(x.count_channels(cells) for x in (Columns(), columns) if x) or _numbered(cells)

    def rate(cells: list[str]) -> int:
        numbers = sum(bool(_NUMBER.fullmatch(x)) for x in cells)
        is_readings = numbers >= max(_MIN_NUMBERS, 0.9 * len(cells) - 1)
        return 3 if is_header(cells) else is_readings + (is_readings and numbers >= _MANY_NUMBERS)

    try:
        table = tables.find_table(path, rate, "", of_numbers=True)
    except TsrError as error:
        return not isinstance(error, tables.NoHeaderError)
    # A few columns of numbers are another table if they have headings of their own.
    return rate(table.header) > 1 or not "".join(table.title).strip()


def _numbered(cells: list[str]) -> bool:
    """Whether many headings differ only in a number that counts from 0 or 1."""
    numbers = collections.defaultdict(set)
    for cell in cells:
        if match := re.fullmatch(r"(\D+)(\d{1,3})(\D*)", units.split(cell)[0]):
            numbers[match[1], match[3]].add(int(match[2]))
    return any(len(x) >= _MANY_CHANNELS and min(x) <= 1 for x in numbers.values())
