"""Long tables of numbers, as instruments and spreadsheets save them, read by Arrow."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from tsr_jax import storage
from tsr_jax.data import memmap
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError

MAX_ROWS = 5_000_000
_SAMPLE_ROWS = 2000
_NULLS = ["", "NA", "#N/A"]
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d+)?")


class NumberTable:
    """The rows under the header that `tables.find_table` finds.

    Attributes:
        units: For each heading, its cell in a row of units under the header, or "".
    """

    def __init__(self, path: Path, score: tables.Scorer, wanted: str) -> None:
        storage.check_size(path, 4096, "a scan")
        self.path, self._table = (path, tables.find_table(path, score, wanted, of_numbers=True))
        self.header, self.title = self._table.header, self._table.title
        self._table.name_other_sheets()
        self.units = [""] * len(self.header)
        rows = list(itertools.islice(self._table.rows(), _SAMPLE_ROWS))
        if rows and _are_units(rows[0][1]):
            line, units = rows.pop(0)
            self.units = (units + self.units)[: len(self.header)]
            self._table = dataclasses.replace(self._table, last_line=line)
        if not rows:
            raise TsrError(f"{self._table.name} has no rows under its header.")
        self._sample = [cells for _, cells in rows]
        # Some programs end only the header with a separator, and some only the rows.
        short, long = sorted([self.header, self._sample[0]], key=len)
        self._width = len(self.header if any(long[len(short) :]) else self._sample[0])

    def read(self, groups: Mapping[str, tuple[Sequence[int], type]]) -> dict[str, Any]:
        """Reads each group of columns as a `rows columns` array of its type. Empty cells are NaN.

        A group of type `str` is one column, and comes as an Arrow array.
        """
        kinds = {index: kind for indices, kind in groups.values() for index in indices}
        numeric = [index for index, kind in kinds.items() if kind is not str]
        cells = " ".join(row[x] for row in self._sample for x in numeric if x < len(row))
        # A mark before three digits may be a thousands separator, and so only breaks a tie.
        point = max(
            ".,", key=lambda x: (len(re.findall(rf"[{x}](?!\d{{3}}\b)", cells)), cells.count(x))
        )
        texts: dict[str, list[pa.Array]] = {x: [] for x in groups if groups[x][1] is str}
        numbers = {name: memmap.MemmapBuilder() for name in groups.keys() - texts}
        try:
            for batch in self._batches(kinds, point):
                for name, (indices, kind) in groups.items():
                    columns = batch.select(list(map(str, indices)))
                    if kind is str:
                        texts[name].append(columns[0])
                    else:
                        numbers[name].add(columns.to_tensor(True).to_numpy())
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise TsrError(
                self._first_error(numeric, point) or f"{self.path} cannot be read ({error})."
            ) from error
        arrays = {name: builder.array() for name, builder in numbers.items()}
        return arrays | {name: pa.chunked_array(parts) for name, parts in texts.items()}

    def where(self, row: int) -> str:
        """The file and the line of a row of `read`, for a message."""
        rows = self._table.rows(with_empty=True)
        whole = (line for line, cells in rows if len(cells) == self._width)
        return f"{self._table.name}, line {next(itertools.islice(whole, row, None))}"

    def _batches(self, kinds: Mapping[int, type], point: str) -> Iterator[pa.RecordBatch]:
        reading = pa.csv.ReadOptions(
            use_threads=False,
            block_size=1 << 20,
            skip_rows=self._table.last_line,
            column_names=list(map(str, range(self._width))),
            encoding=self._table.encoding.replace("_", "-"),
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self._table.delimiter,
            invalid_row_handler=lambda x: (
                "error" if x.text.strip(self._table.delimiter + " ") else "skip"
            ),
        )
        converting = pa.csv.ConvertOptions(
            column_types={str(x): pa.from_numpy_dtype(kind) for x, kind in kinds.items()},
            include_columns=list(map(str, kinds)),
            null_values=[*_NULLS, " "],
            decimal_point=point,
        )
        count = 0
        source = self._table.source
        opened = pa.BufferReader(source) if isinstance(source, bytes) else source
        with pa.csv.open_csv(opened, reading, parsing, converting) as reader:
            for batch in reader:
                if (count := count + len(batch)) > MAX_ROWS:
                    raise TsrError(f"{self.path}: over the limit of {MAX_ROWS:,} rows; split it.")
                yield batch

    def _first_error(self, numeric: Sequence[int], point: str) -> str | None:
        """Describes the first bad row. Arrow's line numbers leave out the lines that it skips."""
        mark = re.escape(point)
        number = re.compile(rf"[+-]?((\d+{mark}?\d*|{mark}\d+)(e[+-]?\d+)?|nan|inf)", re.I | re.A)
        for line, cells in self._table.rows():
            if len(cells) != self._width:
                return (
                    f"{self._table.name}, line {line}: {len(cells)} cells where the header has "
                    f"{self._width}; mend or delete that row."
                )
            for index in numeric:
                if cells[index] not in _NULLS and not number.fullmatch(cells[index]):
                    remedy = (
                        "save the file without thousands separators"
                        if _THOUSANDS.fullmatch(cells[index])
                        else "correct it, or leave the cell empty"
                    )
                    return (
                        f"{self._table.name}, line {line}, column {self.header[index]}: "
                        f"{cells[index][:40]!r} is not a number such as 12{point}5; {remedy}."
                    )
        return None


def _are_units(cells: Sequence[str]) -> bool:
    """A unit may hold a digit, as cd/m2 does, but none begins with one."""
    has_number = any(re.match(r"[+-]?[.,]?\d|nan$", x, re.I | re.A) for x in cells)
    return not has_number and any(x not in _NULLS for x in cells)


def as_table(columns: Mapping[str, object]) -> pa.Table:
    """An Arrow table, with NaN as null."""
    return pa.table({name: pa.array(x, from_pandas=True) for name, x in columns.items()})


@contextlib.contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """Yields a function that adds an Arrow table to a CSV file. Text stays text."""
    with storage.atomic_write(path) as scratch, scratch.open("wb") as file:

        def add(table: pa.Table) -> None:
            options = pa.csv.WriteOptions(include_header=not file.tell(), quoting_header="none")
            safe = pa.table(list(map(_as_text_cells, table.columns)), table.column_names)
            pa.csv.write_csv(safe, file, options)

        yield add


def write_numbers(path: Path, table: pa.Table) -> None:
    with table_writer(path) as add:
        add(table)


def _as_text_cells(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if column.type != pa.string():
        return column
    coded = column.combine_chunks().dictionary_encode()
    texts = [tables.as_text_cell(x) or None for x in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)
