"""The list of what to repaint: failing intervals, joined where they touch."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa

from tsr_jax.markings.survey.verdicts import FAIL

_NUMBERS = "start_m end_m chainage_from_m chainage_to_m length_m lowest_rl_mean latitude longitude"
_TEXTS = "type reason scan road direction line"
_SCHEMA = pa.schema(
    [(x, pa.float64()) for x in _NUMBERS.split()] + [(x, pa.string()) for x in _TEXTS.split()]
)


def repaint_list(intervals: Any) -> Any:
    """Takes one scan's intervals. The coordinates are those of a stretch's middle interval."""
    stretches = []
    for result, group in itertools.groupby(intervals.to_pylist(), lambda x: x["result"]):
        if result != FAIL:
            continue
        run = list(group)
        stretch = dict(run[len(run) // 2])
        for pick, names in ((min, "start_m chainage_from_m"), (max, "end_m chainage_to_m")):
            stretch |= {name: pick(x[name] for x in run) for name in names.split()}
        measured = [x["rl_dimmest_line"] for x in run if x["rl_dimmest_line"] is not None]
        stretch["length_m"] = np.round(stretch["end_m"] - stretch["start_m"], 2)
        stretch["lowest_rl_mean"] = min(measured, default=None)
        stretch["type"] = " ".join(dict.fromkeys(y for x in run for y in x["type"].split()))
        stretch["reason"] = "; ".join(dict.fromkeys(x["reason"] for x in run))
        stretches.append(stretch)
    return pa.Table.from_pylist(stretches, _SCHEMA)
