"""Tables as people save them, and cells that a spreadsheet will not run."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from tsr_jax import storage
from tsr_jax.errors import TsrError

Cell = str | float | None
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 50
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class NoHeaderError(TsrError):
    """A table lacks a column that is needed."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], *, required: Collection[str]
) -> list[Row]:
    """Reads the rows under the first header that has the required columns.

    Args:
        path: A file in UTF-8 or UTF-16, separated by commas, semicolons, tabs or bars.
        columns: For each column that we want, the headings that it may have, best first, in
            lower case and without punctuation.
        required: The columns that must be there. Others are in a row only if they are.
    """
    text = read_text(path)
    for delimiter in DELIMITERS:
        rows = _rows(path, text, delimiter)
        for _, header in itertools.islice(rows, HEADER_SEARCH_ROWS):
            headings = [heading_key(cell) for cell in header]
            places = {
                column: headings.index(found[0])
                for column, accepted in columns.items()
                if (found := [heading for heading in accepted if heading in headings])
            }
            if places.keys() >= set(required):
                for place in places.values():
                    if headings.count(headings[place]) > 1:
                        raise TsrError(f"{path}: two columns are headed {header[place]}; keep one.")
                return [
                    _pick(path, line, cells, places, len(header), delimiter)
                    for line, cells in rows
                    if cells != header
                ]
    raise NoHeaderError(
        f"{path}: no header row has the columns {' and '.join(required)}; "
        f"give a table under a line such as `{','.join(required)}`."
    )


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def write_table(path: Path, rows: Iterable[Iterable[Cell]]) -> None:
    """Writes CSV whose first row is the header."""
    storage.write_text(path, table_text(rows))


def table_text(rows: Iterable[Iterable[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_cells, rows))
    return text.getvalue()


def as_cells(row: Iterable[Cell]) -> list[object]:
    """Keeps text as text, and gives shares four places."""
    return [
        as_text_cell(x) if isinstance(x, str) else f"{x:.4f}" if isinstance(x, float) else x
        for x in row
    ]


def as_text_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def _from_text_cell(cell: str) -> str:
    return cell.removeprefix("'") if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def read_text(path: Path) -> str:
    storage.check_size(path, 1024, "a table")
    # Older code pages cannot be told apart, and a wrong guess would garble class names.
    match = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16"], threshold=9).best()
    if match is None:
        raise TsrError(f'{path}: not text in UTF-8 or UTF-16; save it as "CSV UTF-8".')
    return str(match)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise TsrError(f"{path}, line {reader.line_num}: {error}; check the quotes.") from error


def _pick(
    path: Path, line: int, cells: list[str], places: Mapping[str, int], width: int, delimiter: str
) -> Row:
    if any(cells[width:]):
        raise TsrError(
            f"{path}, line {line}: more cells than the header has; "
            "put quotes around text that holds the separator."
        )
    cells += [""] * (width - len(cells))
    picked = {column: _from_text_cell(cells[place]) for column, place in places.items()}
    # A quote left open swallows the rows after it. A note may have lines, but not whole rows.
    swallowed = any(
        part.count(delimiter) >= width - 1 for cell in cells for part in cell.splitlines()[1:]
    )
    if swallowed or any("\n" in cell or "\r" in cell for cell in picked.values()):
        raise TsrError(f"{path}, line {line}: a cell runs over several lines; check the quotes.")
    return Row(line, picked)
