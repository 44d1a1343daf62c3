"""CSV on standard output."""

import csv
import io
import sys
from collections.abc import Callable


def csv_printer(*header: str) -> Callable[..., None]:
    """Prints the header, and gives a function that prints a row of text and shares."""
    from tsr_jax.data.tabular.tables import as_cells

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)
    writer = csv.writer(sys.stdout, lineterminator="\n")

    def print_row(*cells: str | float) -> None:
        writer.writerow(as_cells(cells))

    print_row(*header)
    return print_row
