"""The sheets of an Excel or OpenDocument workbook, as the text that a table is read from."""

import csv
import datetime
import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import python_calamine as calamine

from tsr_jax import storage
from tsr_jax.errors import TsrError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DELIMITER = "\t"
LOCK_PREFIX = "~$"  # Excel keeps a `~$NAME` beside a workbook that is open.
# A sheet is held in memory whole, which takes about twice its unzipped size.
MAX_UNZIPPED_MIB = 512
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_Ranges = list[tuple[tuple[int, int], tuple[int, int]]]


def is_workbook(path: Path) -> bool:
    """Goes by the content, since instruments write plain text under the name `.xls`."""
    with path.open("rb") as file:
        return file.read(4) in (_ZIP, _COMPOUND_FILE)


def sheets(path: Path) -> Iterator[tuple[str, bool, bytes]]:
    """The name, visibility and content of each sheet that has any, as tab-separated UTF-8."""
    try:
        _check_size(path)
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            for about in book.sheets_metadata:
                is_worksheet = about.typ == calamine.SheetTypeEnum.WorkSheet
                if is_worksheet and (content := _content(*_load(book, about.name))):
                    yield about.name, about.visible == calamine.SheetVisibleEnum.Visible, content
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise TsrError(
            f"{path} cannot be read as a workbook ({error}); "
            "save it again, as .xlsx without a password or as CSV."
        ) from error


def _check_size(path: Path) -> None:
    storage.check_size(path, MAX_UNZIPPED_MIB, "a workbook")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(x.file_size for x in archive.infolist()) > MAX_UNZIPPED_MIB << 20:
                raise TsrError(
                    f"{path}: over the limit of {MAX_UNZIPPED_MIB} MiB for a workbook when "
                    "unzipped; save it as CSV."
                )


def _load(book: calamine.CalamineWorkbook, name: str) -> tuple[calamine.CalamineSheet, _Ranges]:
    """A sheet and its merged ranges, which calamine cannot give for OpenDocument."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []


def _content(sheet: calamine.CalamineSheet, merged_ranges: _Ranges) -> bytes:
    """A line for each row from the first, so that line numbers are row numbers."""
    if sheet.start is None:
        return b""
    # A cell that is merged downwards stands for each of its rows.
    last_rows: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, _) in merged_ranges:
        last_rows.setdefault(top, {})[left - sheet.start[1]] = bottom
    merged: dict[int, int] = {}
    above: list[str] = []
    with io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=DELIMITER, lineterminator="\n")
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for number, row in enumerate(rows):
            cells = list(map(_as_text, row))
            merged = {x: last for x, last in merged.items() if number <= last}
            for column in (x for x in merged if 0 <= x < len(cells)):
                cells[column] = above[column]
            merged |= last_rows.get(number, {})
            above = cells
            writer.writerow(cells if any(cells) else ())
            if content.tell() > MAX_UNZIPPED_MIB << 20:  # One long text may fill many cells.
                raise calamine.CalamineError(f"over the limit of {MAX_UNZIPPED_MIB} MiB of text")
        text.flush()
        return content.getvalue()


def _as_text(cell: object) -> str:
    match cell:
        case float():
            return f"{cell:.15g}"  # A spreadsheet's own precision. The label 10 is not 10.0.
        case str():
            return " ".join(cell.splitlines())
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case calamine.CellError():
            return cell.value
    return str(cell)
