"""Where along a scan the line is there, is gone, or could not be looked at."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsr_jax.markings.country import ARROW, Country
from tsr_jax.markings.identification import Gap, Segment
from tsr_jax.markings.scans.scan import Scan

# A line that has worn away and one that was never painted look alike. Only a longer stretch
# without paint than this, or a whole scan, is taken to be unmarked.
UNMARKED_FROM_M = 2000
# A lane change takes no longer.
_LONGEST_OUT_OF_VIEW_M = 200
_SMALLEST_HOLE_M = 3.0


class Presence(enum.IntEnum):
    LINE = 0
    WORN_AWAY = 1
    UNMARKED = 2
    NOT_MEASURED = 3


def presence(scan: Scan, segments: Sequence[Segment], country: Country) -> Any:
    """For each row. The gaps of a broken line are part of it."""
    state = np.full(len(scan.along_m), Presence.LINE if segments else Presence.UNMARKED, np.int8)
    last_m = scan.edges_m[-1]
    ordered = [*sorted(segments, key=lambda x: x.start_m), Segment(last_m, last_m, "", ())]
    longest_m = max(x.gap_m for x in country.lines.values())
    reached_m, allowed_m = scan.edges_m[0], 0.0
    for segment in ordered if segments else ():
        line = country.lines.get(segment.kind)
        own_m = line.gap_m if line else longest_m if segment.kind == ARROW else 0
        bare_m, usual_m = segment.start_m - reached_m, max(allowed_m, own_m)
        if bare_m > max(_SMALLEST_HOLE_M, 1.4 * usual_m) and segment.gap is not Gap.USUAL:
            is_aside = segment.gap is Gap.OUT_OF_VIEW and bare_m < _LONGEST_OUT_OF_VIEW_M
            kind = Presence.UNMARKED if bare_m > UNMARKED_FROM_M else Presence.WORN_AWAY
            bounds = reached_m + allowed_m / 2, segment.start_m - own_m / 2
            state[slice(*np.searchsorted(scan.along_m, bounds))] = (
                Presence.NOT_MEASURED if is_aside else kind
            )
        if segment.end_m > reached_m:
            reached_m, allowed_m = segment.end_m, own_m
    state[~scan.is_measured] = Presence.NOT_MEASURED
    return state


def lengths_m(scan: Scan, state: Any, bounds_m: Any) -> Any:
    """`states intervals`: how much of each interval is in each state."""
    sizes = np.diff(scan.edges_m)
    totals = (np.append(0, np.cumsum(sizes * (state == x))) for x in Presence)
    return np.diff([np.interp(bounds_m, scan.edges_m, x) for x in totals])
