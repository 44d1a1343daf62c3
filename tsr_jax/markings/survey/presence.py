"""Labels each row of a scan: the line is there, is gone, or could not be observed."""

import enum
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from tsr_jax.markings.country import ARROW, CONTINUOUS, UNKNOWN
from tsr_jax.markings.identification.segments import Gap, Identification, Segment
from tsr_jax.markings.scans.scan import Flags, Floats, Indices, Scan

# A line that has worn away and one that was never painted look alike. Only a whole scan without
# paint, or a longer stretch than this at one of its ends, is taken to be unmarked.
UNMARKED_FROM_M = 2000
# A lane change takes no longer.
_LANE_CHANGE_M = 200
_MIN_HOLE_M, _ONE_ROW_M, _AROUND_AN_ARROW_M = 3.0, 0.65, 13.0
# The line's sideways drift is taken over these lengths. It is followed this far beyond a gap.
_DRIFTS_M, _ONWARD_M = (3.0, 30.0), 3.0
# Only dashes up to this length are told from a stretch of continuous line.
_MAX_SURE_DASH_M = 10
# Rows that are far apart may miss dashes of up to the first length, over up to the second.
_MISSABLE_M, _MAX_MISSED_M = 2.5, 45
# Studs light less than this share of the rows in a window of this size.
_MAX_STUD_SHARE, _AROUND_ROWS = 0.07, 101


class Presence(enum.IntEnum):
    LINE = 0
    WORN_AWAY = 1
    UNMARKED = 2
    NOT_LOGGED = 3
    OUT_OF_VIEW = 4
    # The readings show marks where no line was found.
    UNREAD = 5


def presence(scan: Scan, found: Identification, is_mark: Flags) -> Indices:
    """For each row. The gaps of a broken line are part of it, and the direction has no bearing.

    `is_mark` is for the rows that have a reading as bright as paint.
    """
    state = np.full(len(scan.along_m), Presence.LINE, np.int8)

    def rows(start_m: float, end_m: float) -> slice:
        return slice(*np.searchsorted(scan.along_m, (start_m, end_m)))

    for segment in (x for x in found.segments if not x.side):
        for start_m, end_m, beside_m in _holes(segment, found):
            state[rows(start_m, end_m)] = _bare_state(scan, end_m - start_m, beside_m)
    first, last = (Segment(x, x, "", np.zeros(0, int)) for x in scan.edges_m[[0, -1]])
    before, lateral = first, _LateralTrack(scan, found)
    for after in [*sorted(found.segments, key=lambda x: x.start_m), last]:
        if _is_too_long(before, after):
            bare = rows(before.end_m + _gap_m(before) / 2, after.start_m - _gap_m(after) / 2)
            bare_m = np.diff(scan.edges_m[bare.start : bare.stop + 1]) @ scan.is_measured[bare]
            is_at_an_end = before is first or after is last
            if lateral.is_out_of_view(before, after):
                state[bare] = Presence.OUT_OF_VIEW
            elif not found.segments or (is_at_an_end and bare_m > UNMARKED_FROM_M):
                state[bare] = Presence.UNMARKED
            elif (_is_scrap(before) or _is_scrap(after)) and is_mark[bare].any():
                state[bare] = Presence.UNREAD
            else:
                state[bare] = _bare_state(scan, bare_m, max(before.length_m, after.length_m))
        before = after if after.end_m > before.end_m else before
    is_open = ~spanned(scan, [x for x in found.segments if not _is_scrap(x)], _ONE_ROW_M)
    marks = ndimage.uniform_filter1d(is_mark & is_open, _AROUND_ROWS, output=np.float32)
    total = ndimage.uniform_filter1d(is_open, _AROUND_ROWS, output=np.float32)
    is_bare = np.isin(state, (Presence.WORN_AWAY, Presence.UNMARKED))
    is_marked = marks > np.maximum(_MAX_STUD_SHARE * total, 3.5 / _AROUND_ROWS)
    state[is_bare & is_marked] = Presence.UNREAD
    state[~scan.is_measured] = Presence.NOT_LOGGED
    return state


def lengths_m(scan: Scan, weights: Flags | Floats, bounds_m: Floats) -> Floats:
    """Integrates the rows' weights over each interval."""
    totals = np.append(0, np.cumsum(np.diff(scan.edges_m) * weights))
    return np.diff(np.interp(bounds_m, scan.edges_m, totals))


def spanned(scan: Scan, segments: Sequence[Segment], margin_m: float = 0) -> Flags:
    spans_m = np.reshape([x[:2] for x in segments], (-1, 2)) + np.array([-margin_m, margin_m])
    rows = np.searchsorted(scan.along_m, spans_m)
    starts, ends = (np.bincount(x, minlength=len(scan.rl) + 1) for x in rows.T)
    return np.cumsum(starts - ends)[:-1] > 0


def _bare_state(scan: Scan, length_m: float, beside_m: float) -> Presence:
    """Labels a bare length between marks of up to `beside_m`. The rows may miss a short dash."""
    if scan.coarseness[0] > 1:
        is_unclear = length_m < (_MAX_MISSED_M if beside_m < _MISSABLE_M else _MIN_HOLE_M)
    else:
        is_unclear = max(length_m, beside_m) < 2 * _ONE_ROW_M
    return Presence.UNREAD if is_unclear else Presence.WORN_AWAY


def _is_scrap(segment: Segment) -> bool:
    return segment.kind == UNKNOWN and segment.length_m < 2 * _ONE_ROW_M


def _gap_m(segment: Segment) -> float:
    return segment.line.gap_m if segment.line else _AROUND_AN_ARROW_M * (segment.kind == ARROW)


def _is_too_long(before: Segment, after: Segment) -> bool:
    is_one_line = before.line and after.line and before.kind == after.kind
    usual_m = max(_gap_m(before), _gap_m(after))
    longest_m = max(1.4 * usual_m, usual_m + _ONE_ROW_M if is_one_line else _MIN_HOLE_M)
    return after.start_m - before.end_m > longest_m and after.gap is not Gap.USUAL


def _holes(segment: Segment, found: Identification) -> list[tuple[float, float, float]]:
    """The holes in a continuous line, or the share of its period that a short dash has lost.

    Each is its start, its end and the length of the longer piece of paint beside it.
    """
    pieces, line = found.pieces, segment.line
    if segment.kind == CONTINUOUS:
        start_m, end_m = pieces.start_m[segment.pieces], pieces.end_m[segment.pieces]
        lengths_m = end_m - start_m
        holes = zip(end_m[:-1], start_m[1:], np.maximum(lengths_m[1:], lengths_m[:-1]), strict=True)
        return [x for x in holes if x[1] - x[0] > _ONE_ROW_M]
    if not line or line.dash_m > _MAX_SURE_DASH_M or segment.is_cut:
        return []
    lost_m = line.dash_m - segment.length_m
    if lost_m < max(_ONE_ROW_M, line.dash_m / 4) or segment.is_unlisted:
        return []
    middle_m, reach_m = (segment.start_m + segment.end_m) / 2, lost_m / line.dash_m * sum(line) / 2
    return [(middle_m - reach_m, middle_m + reach_m, line.dash_m - lost_m)]


class _LateralTrack:
    """Follows the paint sideways, to see whether it left the instrument's view."""

    def __init__(self, scan: Scan, found: Identification) -> None:
        self._scan, self._found = scan, found
        slices, owner = found.pieces.slices, found.segment_of_piece()
        is_line = np.append(found.is_line(), False)[owner][slices.piece]
        rows, offsets_m = slices.row[is_line], slices.offset_m[is_line]
        counts, sums = (np.bincount(rows, x, len(scan.rl)) for x in (None, offsets_m))
        self._along_m = scan.along_m[counts > 0]
        self._offset_m = sums[counts > 0] / counts[counts > 0]

    def is_out_of_view(self, before: Segment, after: Segment) -> bool:
        """Whether the line leaves at a side, comes in at one, or comes back as another."""
        if self._leaves(before, 1) or self._leaves(after, -1):
            return True
        if not (before.kind and after.kind) or after.start_m - before.end_m > _LANE_CHANGE_M:
            return False
        offsets_m = self._found.pieces.ends_offset_m
        jump_m = offsets_m[after.pieces[0], 0] - offsets_m[before.pieces[-1], 1]
        return bool(abs(jump_m) > self._scan.width_m / 2)

    def _leaves(self, segment: Segment, sign: int) -> bool:
        """Beyond its end if `sign` is 1, and before its start if it is -1."""
        if not segment.kind:
            return False
        pieces, scan, end = self._found.pieces, self._scan, int(sign > 0)
        piece, at_m = segment.pieces[-end], (segment.start_m, segment.end_m)[end]
        offset_m = pieces.ends_offset_m[piece, end]
        edge_m = scan.width_m / 2 - (scan.stretch + 1) * scan.channel_m
        if pieces.leaves[piece, end] or abs(offset_m) > edge_m:
            return True
        if segment.kind == ARROW:  # A dash that is crossed steeply is taken for one too.
            outward_m = (offset_m - pieces.ends_offset_m[piece, 1 - end]) * np.sign(offset_m)
            return bool(outward_m > 0 and abs(offset_m) + outward_m > edge_m)
        onward_m = _gap_m(segment) + _ONWARD_M
        for length_m in (*_DRIFTS_M, _gap_m(segment) + 2 * _ONWARD_M):
            near = slice(*np.searchsorted(self._along_m, sorted((at_m, at_m - sign * length_m))))
            along_m, offsets_m = self._along_m[near], self._offset_m[near]
            if len(along_m) > 2 and np.ptp(offsets_m) > 1.5 * scan.channel_m:
                slope = np.polyfit(along_m - at_m, offsets_m, 1)[0]
                if abs(offset_m + sign * slope * onward_m) > edge_m:
                    return True
        return False
