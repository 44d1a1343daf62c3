"""Where along a scan the line is there, is gone, or could not be looked at."""

import enum
from typing import Any

import numpy as np

from tsr_jax.markings.country import ARROW, CONTINUOUS, Country
from tsr_jax.markings.identification import Gap, Identified, Segment
from tsr_jax.markings.scans.scan import Scan

# A line that has worn away and one that was never painted look alike. Only a whole scan without
# paint, or a longer stretch than this at one of its ends, is taken to be unmarked.
UNMARKED_FROM_M = 2000
# A lane change takes no longer.
_LONGEST_OUT_OF_VIEW_M = 200
_SMALLEST_HOLE_M = 3.0


class Presence(enum.IntEnum):
    LINE = 0
    WORN_AWAY = 1
    UNMARKED = 2
    NOT_MEASURED = 3


def presence(scan: Scan, found: Identified, country: Country) -> Any:
    """For each row. The gaps of a broken line are part of it."""
    segments, pieces = found.segments, found.pieces
    gaps_m = np.append(0, np.cumsum(np.diff(scan.edges_m) * ~scan.is_measured))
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
            bare_m -= np.ptp(np.interp([reached_m, segment.start_m], scan.edges_m, gaps_m))
            is_unmarked = bare_m > UNMARKED_FROM_M and (segment is ordered[0] or not segment.kind)
            kind = Presence.UNMARKED if is_unmarked else Presence.WORN_AWAY
            bounds = reached_m + allowed_m / 2, segment.start_m - own_m / 2
            state[slice(*np.searchsorted(scan.along_m, bounds))] = (
                Presence.NOT_MEASURED if is_aside else kind
            )
        if segment.kind == CONTINUOUS:
            for hole_m in zip(
                pieces.end_m[segment.pieces], pieces.start_m[segment.pieces[1:]], strict=False
            ):
                state[slice(*np.searchsorted(scan.along_m, hole_m))] = Presence.WORN_AWAY
        if segment.end_m > reached_m:
            reached_m, allowed_m = segment.end_m, own_m
    state[~scan.is_measured] = Presence.NOT_MEASURED
    return state


def lengths_m(scan: Scan, state: Any, bounds_m: Any) -> Any:
    """`states intervals`: how much of each interval is in each state."""
    sizes = np.diff(scan.edges_m)
    totals = (np.append(0, np.cumsum(sizes * (state == x))) for x in Presence)
    return np.diff([np.interp(bounds_m, scan.edges_m, x) for x in totals])
