"""Groups pieces of paint into strands, the lines that run side by side, and bridges breaks."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from tsr_jax.markings.identification.pieces import Pieces
from tsr_jax.markings.scans.scan import Flags, Floats, Indices, Scan

# A single row with nothing near it is a stud, and no dash.
_SPECK_M, _FAINT_SPECK_M, _NEAR_M = 0.62, 1.3, 2.0
# A dash that drifts outwards this steeply, before a gap this long, is a lane change.
_DRIFT, _LANE_CHANGE_M = 0.02, 25
# A break of one row is wear, except beside a row of dashes that are as short.
_BREAK_M, _SHORT_M, _MIN_DOTS = 0.65, 1.1, 4
_IN_LINE_M, _ANOTHER_LINE_M = 0.12, 0.5
_ALIKE, _MIN_STUD_GAP_M = 0.75, 4.0
# For each row that one of the instrument's readings spans.
_ROW_M, _SLACK_M = 0.45, 0.25


class Strand(NamedTuple):
    """The marks of one line in the order of driving, each of one or more pieces.

    Attributes:
        side: 0 for the main line. -1 or 1 for marks beside a longer one, by its lower or higher
            channels.
        gap_m: To the mark before.
        is_blind: The gap before it was not all logged, so its length is unknown.
        is_out_of_view: The line left the instrument's view in that gap.
        has_arrow: An arrow lies in that gap.
        beside: The longer piece that it lies beside, or -1.
        beside_count: How many shorter pieces lie beside it.
        given: The index of the type that an operator gave it, or -1.
        slack_m: The added uncertainty of a length, if the instrument's rows are far apart.
    """

    side: int
    pieces: list[Indices]
    start_m: Float[np.ndarray, "marks"]
    end_m: Float[np.ndarray, "marks"]
    is_cut: Bool[np.ndarray, "marks"]
    gap_m: Float[np.ndarray, "marks"]
    is_blind: Bool[np.ndarray, "marks"]
    is_out_of_view: Bool[np.ndarray, "marks"]
    has_arrow: Bool[np.ndarray, "marks"]
    beside: Int[np.ndarray, "marks"]
    beside_count: Int[np.ndarray, "marks"]
    given: Int[np.ndarray, "marks"]
    slack_m: float


def find_strands(scan: Scan, pieces: Pieces) -> list[Strand]:
    order = np.argsort(pieces.start_m, kind="stable")
    lines = order[~pieces.is_arrow[order]]
    lines = lines[~_specks(scan, pieces, lines)]
    sides, beside_of = _sides(scan, pieces, lines)
    chosen = {side: lines[sides[lines] == side] for side in (0, -1, 1)}
    chosen = {s: x[~_specks(scan, pieces, x)] for s, x in chosen.items()}
    return [_strand(scan, pieces, side, x, beside_of) for side, x in chosen.items() if len(x)]


def _specks(scan: Scan, pieces: Pieces, own: Indices) -> Flags:
    """Short pieces that are neither in a row of such nor a fragment of a longer one."""
    start_m, end_m = pieces.start_m[own], pieces.end_m[own]
    min_m = np.where(pieces.is_faint[own], _FAINT_SPECK_M, _SPECK_M)
    is_short = end_m - start_m < np.maximum(min_m, _ROW_M * scan.coarseness[0])
    is_close = np.pad(abs(start_m[1:] - end_m[:-1]) < _BREAK_M, 1)[: len(own) + 1]
    is_long = np.pad(~is_short, 1)
    is_fragment = (is_close[:-1] & is_long[:-2]) | (is_close[1:] & is_long[2:])
    is_dash = _dots(start_m, end_m) | _evenly_spaced(start_m, end_m)
    return is_short & ~is_fragment & ~is_dash & (pieces.given[own] < 0)


def _evenly_spaced(start_m: Floats, end_m: Floats) -> Flags:
    """Marks runs of very short dashes that are further apart than dots, but closer than studs."""
    is_short, steps_m = end_m - start_m < _FAINT_SPECK_M, np.diff(start_m + end_m) / 2
    is_even = is_short[:-2] & is_short[1:-1] & is_short[2:] & (abs(np.diff(steps_m)) < _BREAK_M)
    is_even &= np.maximum(steps_m[1:], steps_m[:-1]) < _MIN_STUD_GAP_M
    middles = np.zeros(len(start_m), bool)
    middles[1:-1] = is_even
    return ndimage.binary_dilation(ndimage.binary_opening(middles, np.ones(_MIN_DOTS)))


def _dots(start_m: Floats, end_m: Floats) -> Flags:
    """Marks runs of very short dashes that are close together."""
    is_short = end_m - start_m < _SHORT_M
    goes_on = is_short & np.roll(is_short, 1) & (abs(start_m - np.roll(end_m, 1)) < _NEAR_M)
    run = np.cumsum(~goes_on)
    return np.bincount(run)[run] >= _MIN_DOTS


def _sides(scan: Scan, pieces: Pieces, lines: Indices) -> tuple[Indices, Indices]:
    sides, beside_of = np.zeros(len(pieces.start_m), int), np.full(len(pieces.start_m), -1)
    start, end = pieces.start_m.tolist(), pieces.end_m.tolist()
    active: list[int] = []
    for new in lines.tolist():
        active = [x for x in active if end[x] > start[new]]
        for old in active:
            short, long = sorted((old, new), key=lambda x: end[x] - start[x])
            shared_m = min(end[old], end[new]) - start[new]
            if shared_m < (end[short] - start[short]) / 2:
                continue
            row = int(np.searchsorted(scan.along_m, start[new] + shared_m / 2))
            side = 1 if pieces.offset_at(short, row) > pieces.offset_at(long, row) else -1
            if side < 0 and end[short] - start[short] > _ALIKE * (end[long] - start[long]):
                short, long, side = long, short, 1  # Of two like lines, the same one always leads.
            sides[short], beside_of[short] = side, long
        active.append(new)
    return sides, beside_of


def _strand(scan: Scan, pieces: Pieces, side: int, own: Indices, beside_of: Indices) -> Strand:
    start_m, end_m, offsets_m = pieces.start_m[own], pieces.end_m[own], pieces.ends_offset_m[own]
    is_dot = _dots(start_m, end_m)
    is_break = (start_m[1:] - end_m[:-1] < _BREAK_M) & ~is_dot[1:] & ~is_dot[:-1]
    is_break &= abs(offsets_m[1:, 0] - offsets_m[:-1, 1]) < _IN_LINE_M
    is_break &= np.diff(pieces.given[own]) == 0
    firsts = np.flatnonzero(np.append(True, ~is_break))
    lasts = np.append(firsts[1:], len(own)) - 1
    start_m, end_m = start_m[firsts], np.maximum.reduceat(end_m, firsts)
    before_m = np.append(-np.inf, end_m[:-1])

    def lies_in_the_gap(at_m: Floats, slack_m: float = 0) -> Flags:
        bounds = before_m - slack_m, start_m + slack_m
        return np.subtract(*(np.searchsorted(np.sort(at_m), x) for x in bounds)) < 0

    enters, leaves = pieces.leaves[own[firsts], 0], pieces.leaves[own[lasts], 1]
    from_m, to_m = np.roll(offsets_m[lasts, 1], 1), offsets_m[firsts, 0]
    is_out_of_view = enters | np.append(False, leaves[:-1])
    is_out_of_view[1:] |= (abs(to_m - from_m) > _ANOTHER_LINE_M * scan.width_m)[1:]
    slope = (offsets_m[lasts, 1] - to_m) / np.maximum(end_m - start_m, 2)
    is_drifting = (slope * np.sign(to_m) < -_DRIFT) | np.roll(slope * np.sign(to_m) > _DRIFT, 1)
    is_out_of_view[1:] |= (is_drifting & (start_m - before_m > _LANE_CHANGE_M))[1:]
    beside = beside_of[own[firsts]]
    is_blind = lies_in_the_gap(scan.along_m[~scan.is_measured], 0.01) | np.isinf(before_m)
    is_blind |= beside != np.roll(beside, 1) if side else False
    arrows_m = (pieces.start_m + pieces.end_m)[pieces.is_arrow] / 2
    return Strand(
        side,
        np.split(own, firsts[1:]),
        start_m,
        end_m,
        np.logical_or.reduceat(pieces.is_cut[own], firsts) | enters | leaves,
        np.maximum(start_m - before_m, 0),
        is_blind,
        is_out_of_view,
        lies_in_the_gap(arrows_m),
        beside,
        np.add.reduceat(np.bincount(beside_of + 1, minlength=len(beside_of) + 1)[own + 1], firsts),
        pieces.given[own[firsts]],
        _SLACK_M * (scan.coarseness[0] - 1),
    )
