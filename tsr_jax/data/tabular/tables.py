"""Reads tables with any delimiter and encoding, and writes CSV safe from formula injection."""

import contextlib
import csv
import dataclasses
import functools
import io
import itertools
import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from tsr_jax import storage
from tsr_jax.data.tabular import workbooks
from tsr_jax.data.tabular.text_files import decode, read_text
from tsr_jax.errors import TsrError

Cell = str | float | None
# Each wanted column's accepted headings, best first, in lower case and without punctuation.
Columns = Mapping[str, Sequence[str]]
Scorer = Callable[[list[str]], float]
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *workbooks.SUFFIXES)
DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS, _SAMPLE_BYTES = 100, 1 << 18
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FORMULA_ERRORS = ("#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!")
_reader = functools.partial(csv.reader, skipinitialspace=True)
_log = logging.getLogger(__name__)


class NoHeaderError(TsrError):
    """A table lacks a column that is needed."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


@dataclasses.dataclass(frozen=True)
class Table:
    """A header, and where to find the rows under it.

    Attributes:
        name: The file, with its sheet if it is a workbook, for a message.
        source: The text, or the file itself if that is too long to hold.
        title: The lines above the header.
        last_line: The line on which the header ends, counted from 1.
        other_sheets: Those of a workbook that are not read.
    """

    name: str
    source: Path | bytes
    encoding: str
    delimiter: str
    title: list[str]
    header: list[str]
    last_line: int
    other_sheets: tuple[str, ...] = ()

    def rows(self, *, with_empty: bool = False) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row."""
        file = io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")
        with io.TextIOWrapper(file, self.encoding, "replace", newline="") as text:
            reader = _reader(itertools.islice(text, self.last_line, None), delimiter=self.delimiter)
            try:
                for row in reader:
                    if any(cells := [cell.strip() for cell in row]) or with_empty:
                        yield self.last_line + reader.line_num, cells
            except csv.Error as error:
                line = self.last_line + reader.line_num
                raise TsrError(f"{self.name}, line {line}: {error}; check the quotes.") from error

    def pick(self, indices: Mapping[str, int]) -> list[Row]:
        """The rows, each with the cells at these column indices, by name."""
        keys = list(map(heading_key, self.header))
        for index in indices.values():
            if keys.count(keys[index]) > 1:
                heading = self.header[index]
                raise TsrError(f"{self.name}: two columns are headed {heading}; keep one.")
        self.name_other_sheets()
        rows = (x for x in self.rows() if x[1] != self.header)
        return [Row(line, self._picked(line, cells, indices)) for line, cells in rows]

    def name_other_sheets(self) -> None:
        if self.other_sheets:
            _log.warning("%s is read, and not %s.", self.name, ", ".join(self.other_sheets))

    def _picked(self, line: int, cells: list[str], indices: Mapping[str, int]) -> dict[str, str]:
        origin, width = f"{self.name}, line {line}", len(self.header)
        if any(cells[width:]):
            raise TsrError(
                f"{origin}: more cells than the header has; "
                "put quotes around text that holds the separator."
            )
        cells += [""] * (width - len(cells))
        picked = {column: _from_text_cell(cells[index]) for column, index in indices.items()}
        # A quote left open swallows the rows after it. A note may have lines, but not whole rows.
        later = (part for cell in cells for part in cell.splitlines()[1:])
        swallowed = any(part.count(self.delimiter) >= width - 1 for part in later)
        if swallowed or any("\n" in cell or "\r" in cell for cell in picked.values()):
            raise TsrError(f"{origin}: a cell runs over several lines; check the quotes.")
        for cell in (x for x in picked.values() if x in _FORMULA_ERRORS):
            raise TsrError(f"{origin}: a formula gives {cell}; mend it, or type the value.")
        return picked


def read_table(path: Path, columns: Columns, *, required: Collection[str]) -> list[Row]:
    """Reads a workbook or delimited text. A row has an optional column only if the file has."""
    table = table_with(path, columns, required)
    return table.pick(find_columns(table.header, columns))


def table_with(
    path: Path, columns: Columns, required: Collection[str], *, of_numbers: bool = False
) -> Table:
    """Finds the header that has the required columns, and most of the others."""

    def score(header: list[str]) -> int:
        indices = find_columns(header, columns)
        return len(indices) if indices.keys() >= set(required) else 0

    names, example = " and ".join(required), ",".join(required)
    wanted = f"the columns {names}; give a table under a line such as `{example}`"
    return find_table(path, score, wanted, of_numbers=of_numbers)


def find_columns(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """The index of each column that the header has."""
    keys = list(map(heading_key, header))
    return {
        column: keys.index(found[0])
        for column, accepted in columns.items()
        if (found := [key for key in accepted if key in keys])
    }


def find_table(path: Path, score: Scorer, wanted: str, *, of_numbers: bool = False) -> Table:
    """Finds the sheet, line and delimiter that give the header with the highest score above 0.

    Args:
        path: A workbook, or text.
        score: Scores a row of cells as the header.
        wanted: The end of the message "no header row has ...".
        of_numbers: The text may be long and in any code page, and only its start is decoded.

    Raises:
        NoHeaderError: If no line scores.
    """
    if workbooks.is_workbook(path):
        table = _in_workbook(path, score)
    elif of_numbers:
        text, encoding = decode(_sample(path))
        start = io.StringIO(text, newline="")
        table = _best_header(str(path), path, encoding, start, score, DELIMITERS)
    else:
        table = _in_content(str(path), read_text(path).encode(), score, DELIMITERS)
    if table is None:
        raise NoHeaderError(f"{path}: no header row has {wanted}.")
    return table


def _sample(path: Path) -> bytes:
    """The start of a file, cut where no character of UTF-8 or UTF-16 is split."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    ends = range(len(start), 0, -2) if len(start) == _SAMPLE_BYTES else ()
    return start[: next((x for x in ends if start[x - 2 : x].isascii()), None)]


def _in_workbook(path: Path, score: Scorer) -> Table | None:
    # A row that is all in one cell, as when a CSV file was opened wrongly, is still split.
    delimiters = workbooks.DELIMITER + DELIMITERS
    names, found = [], {}
    for name, is_visible, content in workbooks.sheets(path):
        names.append(name)
        if table := _in_content(f"{path}, sheet {name}", content, score, delimiters):
            found[name] = (is_visible, score(table.header)), table
    if not found:
        return None
    top = max(rank for rank, _ in found.values())
    best = [name for name, (rank, _) in found.items() if rank == top]
    if len(best) > 1:
        raise TsrError(
            f"{path}: the sheets {', '.join(best)} each hold such a table; "
            "save each as a file of its own, or hide all but one."
        )
    others = tuple(x for x in names if x not in best)
    return dataclasses.replace(found[best[0]][1], other_sheets=others)


def _in_content(name: str, content: bytes, score: Scorer, delimiters: str) -> Table | None:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    return _best_header(name, content, "utf_8", text, score, delimiters)


def _best_header(
    name: str, source: Path | bytes, encoding: str, text: TextIO, score: Scorer, delimiters: str
) -> Table | None:
    """Of equal scores, the earliest line wins, and then the delimiter that gives most cells."""
    lines = text.readlines(_SAMPLE_BYTES)
    starts = (i for i, line in enumerate(lines) if line.strip(DELIMITERS + ' "\r\n'))
    best, top = None, (0.0, 1, 0)
    for start in itertools.islice(starts, _HEADER_SEARCH_ROWS):
        for delimiter in delimiters:
            # Each line is tried afresh, since a title may leave a quote open.
            reader = _reader(lines[start : start + _HEADER_SEARCH_ROWS], delimiter=delimiter)
            with contextlib.suppress(csv.Error):  # A file that is not text has no header either.
                header = [cell.strip() for cell in next(reader)]
                if (rank := (score(header), -start, len(header))) > top:
                    end, top = start + reader.line_num, rank
                    best = Table(name, source, encoding, delimiter, lines[:start], header, end)
    return best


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
    """Escapes text that looks like a formula, and rounds floats to four decimals."""
    return [
        as_text_cell(x) if isinstance(x, str) else f"{x:.4f}" if isinstance(x, float) else x
        for x in row
    ]


def as_text_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def _from_text_cell(cell: str) -> str:
    return cell.removeprefix("'") if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell
