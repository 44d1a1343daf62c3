"""Long tables of numbers, as instruments and spreadsheets save them, read by Arrow."""

import contextlib
import csv
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from tsr_jax import storage
from tsr_jax.data import spill, tables
from tsr_jax.errors import TsrError

MAX_ROWS = 5_000_000
_SAMPLE_BYTES = 1 << 18
_NOTHING = ["", "NA"]
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d+)?")


class NumberTable:
    """The rows under the header, which is the line that `rate` gives the highest score above 0.

    Raises:
        NoHeaderError: If no line scores.
    """

    def __init__(self, path: Path, rate: Callable[[list[str]], float], wanted: str) -> None:
        self.path = path
        storage.check_size(path, 4096, "a scan")
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        # Numbers are the same in every code page, so one of them can stand for all.
        pages = ["utf_8", "utf_16", "latin_1"]
        text = charset_normalizer.from_bytes(sample, cp_isolation=pages, threshold=9).best()
        self._encoding = text.encoding if text else "utf_8"
        lines = re.split("\r\n|\r|\n", str(text or ""))
        starts = itertools.product(tables.DELIMITERS, enumerate(lines[: tables.HEADER_SEARCH_ROWS]))
        score, self._delimiter, index = max(
            ((rate(_cells(line, mark)), mark, index) for mark, (index, line) in starts),
            key=lambda x: x[0],
        )
        if score <= 0:
            raise tables.NoHeaderError(f"{path}: no header row has {wanted}.")
        self.header, self._skipped = _cells(lines[index], self._delimiter), index + 1
        rows = (_cells(line, self._delimiter) for line in lines[self._skipped :])
        self._sample = [row for row in rows if any(row)]
        if not self._sample:
            raise TsrError(f"{path} has no rows under its header.")
        # Some programs end only the header with a separator, and some only the rows.
        short, long = sorted([self.header, self._sample[0]], key=len)
        self._width = len(self.header if any(long[len(short) :]) else self._sample[0])

    def read(self, groups: Mapping[str, tuple[Sequence[int], Any]]) -> dict[str, Any]:
        """Reads each group of columns as an array `rows columns` of its type. Nothing is NaN.

        A group of type `str` is one column, and comes as an Arrow array.
        """
        kinds = {place: kind for places, kind in groups.values() for place in places}
        numeric = [place for place, kind in kinds.items() if kind is not str]
        cells = " ".join(row[x] for row in self._sample for x in numeric if x < len(row))
        # A mark before three digits may set off thousands, and so only breaks a tie.
        point = max(
            ".,", key=lambda x: (len(re.findall(rf"[{x}](?!\d{{3}}\b)", cells)), cells.count(x))
        )
        texts: dict[str, list[Any]] = {x: [] for x, (_, kind) in groups.items() if kind is str}
        numbers = {name: spill.Pile() for name in groups.keys() - texts}
        try:
            for batch in self._batches(kinds, point):
                for name, (places, kind) in groups.items():
                    columns = batch.select(list(map(str, places)))
                    if kind is str:
                        texts[name].append(columns[0])
                    else:
                        numbers[name].add(columns.to_tensor(True).to_numpy())
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise TsrError(
                self._first_fault(numeric, point) or f"{self.path} cannot be read ({error})."
            ) from error
        arrays = {name: pile.array() for name, pile in numbers.items()}
        return arrays | {name: pa.chunked_array(parts) for name, parts in texts.items()}

    def where(self, row: int) -> str:
        """The file and the line of a row of `read`, for a message."""
        whole = (line for line, cells in self._rows() if len(cells) == self._width)
        return f"{self.path}, line {next(itertools.islice(whole, row, None))}"

    def _batches(self, kinds: Mapping[int, Any], point: str) -> Iterator[Any]:
        reading = pa.csv.ReadOptions(
            use_threads=False,
            block_size=1 << 20,
            skip_rows=self._skipped,
            column_names=list(map(str, range(self._width))),
            encoding=self._encoding.replace("_", "-"),
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self._delimiter,
            invalid_row_handler=lambda x: (
                "error" if x.text.strip(self._delimiter + " ") else "skip"
            ),
        )
        converting = pa.csv.ConvertOptions(
            column_types={str(x): pa.from_numpy_dtype(kind) for x, kind in kinds.items()},
            include_columns=list(map(str, kinds)),
            null_values=[*_NOTHING, " "],
            decimal_point=point,
        )
        count = 0
        with pa.csv.open_csv(self.path, reading, parsing, converting) as reader:
            for batch in reader:
                if (count := count + len(batch)) > MAX_ROWS:
                    raise TsrError(f"{self.path}: over the limit of {MAX_ROWS:,} rows; split it.")
                yield batch

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with self.path.open(encoding=self._encoding, errors="replace") as file:
            for number, line in itertools.islice(enumerate(file, 1), self._skipped, None):
                yield number, _cells(line, self._delimiter)

    def _first_fault(self, numeric: Sequence[int], point: str) -> str | None:
        """Arrow does not count the lines that it skips, so a fault is looked for again."""
        mark = re.escape(point)
        number = re.compile(rf"[+-]?((\d+{mark}?\d*|{mark}\d+)(e[+-]?\d+)?|nan|inf)", re.I | re.A)
        for line, cells in self._rows():
            if any(cells) and len(cells) != self._width:
                return (
                    f"{self.path}, line {line}: {len(cells)} cells where the header has "
                    f"{self._width}; mend or delete that row."
                )
            for place in numeric if any(cells) else ():
                if cells[place] not in _NOTHING and not number.fullmatch(cells[place]):
                    remedy = (
                        "save the file without thousands separators"
                        if _THOUSANDS.fullmatch(cells[place])
                        else "correct it, or leave the cell empty"
                    )
                    return (
                        f"{self.path}, line {line}, column {self.header[place]}: "
                        f"{cells[place][:40]!r} is not a number such as 12{point}5; {remedy}."
                    )
        return None


def _cells(line: str, delimiter: str) -> list[str]:
    with contextlib.suppress(csv.Error):  # A file that is not text has no header either.
        rows = csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(rows)]
    return []


def as_table(columns: Mapping[str, Any]) -> Any:
    """An Arrow table, in which NaN is nothing."""
    return pa.table({name: pa.array(x, from_pandas=True) for name, x in columns.items()})


@contextlib.contextmanager
def table_writer(path: Path) -> Iterator[Callable[[Any], None]]:
    """Yields a function that adds an Arrow table to a CSV file. Text stays text."""
    with storage.replacing(path) as scratch, scratch.open("wb") as file:

        def add(table: Any) -> None:
            options = pa.csv.WriteOptions(include_header=not file.tell(), quoting_header="none")
            safe = pa.table(list(map(_as_text_cells, table.columns)), table.column_names)
            pa.csv.write_csv(safe, file, options)

        yield add


def write_numbers(path: Path, table: Any) -> None:
    with table_writer(path) as add:
        add(table)


def _as_text_cells(column: Any) -> Any:
    if column.type != pa.string():
        return column
    coded = column.combine_chunks().dictionary_encode()
    texts = [tables.as_text_cell(x) or None for x in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)
