"""Where a scan's corrections are kept, and whether they still belong to that scan."""

import contextlib
import hashlib
import os
from pathlib import Path

import numpy as np

from tsr_jax.data.edits import edit_log
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans.scan import Readings

DIGEST_KEY = "readings_sha256"
_BLOCK_ROWS = 1 << 14  # Part of format 1: the digest depends on it.


def review_folder(scan: Path, corrections: str | os.PathLike[str] | None) -> Path:
    """The scan's NAME.review. `corrections` may be that folder or its parent."""
    name, home = f"{scan.stem}.review", Path(corrections or scan.parent).expanduser()
    return home if corrections and home.name == name else home / name


def digest(readings: Readings) -> str:
    """The same however the file is saved. Stored corrections hold it, so it must never change."""
    content = hashlib.sha256(f"{readings.rl.shape[1]} {readings.width_m:.3f}".encode())
    for first in range(0, len(readings.rl), _BLOCK_ROWS):
        rows = slice(first, first + _BLOCK_ROWS)
        content.update(np.rint(readings.distance_m[rows] * 1000).astype("<i8").tobytes())
        content.update(np.rint(np.nan_to_num(readings.rl[rows], nan=-1)).astype("<i2").tobytes())
    return content.hexdigest()


def check_not_renamed(folder: Path, scan: Path, scan_digest: str) -> None:
    """Raises if corrections of these same readings lie under a name that no scan has."""
    if (folder / edit_log.FILE_NAME).exists():
        return
    stems = {x.stem for x in scan.parent.iterdir() if x.suffix.lower() in tables.TABLE_SUFFIXES}
    for other in (folder.parent, *folder.parent.glob("*.review")):
        is_orphan = other.suffix == ".review" and other.stem not in stems
        if is_orphan and _belongs_to(other, scan_digest):
            raise TsrError(
                f"{scan} was corrected under another name; rename {other} to {folder.name}, "
                "or move it away to do without those corrections."
            )


def _belongs_to(folder: Path, scan_digest: str) -> bool:
    with contextlib.suppress(TsrError):  # Another scan's damaged file is no reason to stop.
        log = edit_log.existing_log(folder)
        return bool(log and log.has("done") and log.get_metadata(DIGEST_KEY) == scan_digest)
    return False


def check_unchanged(log: edit_log.EditLog, scan: Path, scan_digest: str) -> None:
    if log.has("done") and log.get_metadata(DIGEST_KEY) != scan_digest:
        raise TsrError(
            f"{scan} has changed since the corrections in {log.path.parent} were made, or they "
            "are of another scan of that name. Restore it, move that folder away or, if its "
            "distances still mean the same places, run `tsr review --keep_corrections` once."
        )
