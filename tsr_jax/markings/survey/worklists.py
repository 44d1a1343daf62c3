"""The lists of what to repaint and what to inspect: intervals, joined where they touch."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tsr_jax.markings.survey.verdicts import FAIL, PASS

Row = dict[str, Any]  # Of an Arrow table.
_NUMBERS = "start_m end_m chainage_from_m chainage_to_m length_m lowest_rl_mean latitude longitude"
_TEXTS = "type reason scan road direction line"
_TYPES = dict.fromkeys(_NUMBERS.split(), pa.float64()) | dict.fromkeys(_TEXTS.split(), pa.string())


def repaint_list(intervals: pa.Table) -> pa.Table:
    """Takes one scan's intervals. The coordinates are those of a stretch's middle interval."""
    rows = [x for x in intervals.to_pylist() if x["result"] == FAIL]
    return pa.Table.from_pylist([_merge(x) for x in _contiguous_runs(rows)], pa.schema(_TYPES))


def inspect_list(intervals: pa.Table) -> pa.Table:
    """The stretches without a verdict, each with one reason. A broken line's gaps have none."""
    rows = [x for x in intervals.to_pylist() if x["result"] not in (PASS, FAIL) and x["reason"]]
    alike = (list(x) for _, x in itertools.groupby(rows, lambda x: x["reason"]))
    stretches = [_merge(y) for x in alike for y in _contiguous_runs(x)]
    types = {name: x for name, x in _TYPES.items() if name != "lowest_rl_mean"}
    return pa.Table.from_pylist(stretches, pa.schema(types | {"result": pa.string()}))


def _contiguous_runs(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    cuts = [x for x in range(1, len(rows)) if rows[x]["start_m"] > rows[x - 1]["end_m"] + 0.05]
    return (rows[x:y] for x, y in itertools.pairwise([0, *cuts, len(rows)]) if y > x)


def _merge(run: Sequence[Row]) -> Row:
    stretch = dict(run[len(run) // 2])
    for pick, names in ((min, "start_m chainage_from_m"), (max, "end_m chainage_to_m")):
        stretch |= {name: pick(x[name] for x in run) for name in names.split()}
    measured = [x["rl_dimmest_line"] for x in run if x["rl_dimmest_line"] is not None]
    stretch["length_m"] = np.round(stretch["end_m"] - stretch["start_m"], 2)
    stretch["lowest_rl_mean"] = min(measured, default=None)
    stretch["type"] = " ".join(dict.fromkeys(y for x in run for y in x["type"].split()))
    stretch["reason"] = "; ".join(dict.fromkeys(x["reason"] for x in run))
    return stretch
