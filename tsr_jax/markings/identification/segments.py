"""From the paint in a scan to segments with a type of the country's nomenclature."""

import enum
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from tsr_jax.markings.country import ARROW, CONTINUOUS, UNKNOWN, Country, Line
from tsr_jax.markings.identification import decoding
from tsr_jax.markings.identification.periodicity import find_periodicity, is_about
from tsr_jax.markings.identification.pieces import Pieces, find_pieces
from tsr_jax.markings.identification.strands import Strand, find_strands
from tsr_jax.markings.scans.scan import Flags, Image, Indices, Scan

# Coverage that hints at paint in a gap, and the length up to which an UNK mark is only a scrap.
_TRACE, _SCRAP_M = 0.2, 2.5
_ONE_ROW_M, _LONG_M = 0.75, 15


class Gap(enum.Enum):
    """What comes before a segment, in its line."""

    USUAL = enum.auto()
    ODD = enum.auto()
    CHANGE = enum.auto()
    # After these, nothing is known of what came before.
    BARE = enum.auto()
    OUT_OF_VIEW = enum.auto()
    DOUBTFUL = enum.auto()

    @property
    def is_known(self) -> bool:
        return self in (Gap.USUAL, Gap.ODD, Gap.CHANGE)


class Segment(NamedTuple):
    """A dash, a continuous line or an arrow, with distances along the drive.

    Attributes:
        side: 0 for the main line, or -1 or 1 beside it, by its lower or higher channels.
        is_standard: Its length suits its type, or is not known for sure.
        before: The type of the segment before it in its line.
        is_beside_continuous: It is the broken part of a mixed line, or the second of a double one.
        line: The pattern that a dash belongs to: its type's, or one that the country lacks.
        is_thinned: Its unlisted pattern may be what wear has left of the one next to it.
    """

    start_m: float
    end_m: float
    kind: str
    pieces: Indices
    side: int = 0
    is_standard: bool = True
    is_cut: bool = False
    gap: Gap = Gap.BARE
    gap_m: float = np.inf
    before: str = ""
    is_beside_continuous: bool = False
    line: Line | None = None
    is_thinned: bool = False

    @property
    def length_m(self) -> float:
        return self.end_m - self.start_m

    @property
    def is_unlisted(self) -> bool:
        return self.kind == UNKNOWN and self.line is not None


class Identification(NamedTuple):
    """The segments, by their starts. A mark beside another comes after it."""

    segments: list[Segment]
    pieces: Pieces
    coverage: Image

    def is_line(self) -> Flags:
        """For each segment, whether it is part of a line and not an arrow."""
        return np.array([x.kind != ARROW for x in self.segments], bool)

    def segment_of_piece(self) -> Int[np.ndarray, "pieces"]:
        """-1 for a speck that is part of none."""
        owner = np.full(len(self.pieces.start_m), -1, np.int32)
        for number, segment in enumerate(self.segments):
            owner[segment.pieces] = number
        return owner

    def segment_of_pixel(self) -> Int[np.ndarray, "pixels"]:
        slices = self.pieces.slices
        return np.repeat(self.segment_of_piece()[slices.piece], slices.size)

    def offsets_m(self) -> Float[np.ndarray, "segments"]:
        slices = self.pieces.slices
        owner = self.segment_of_piece()[slices.piece] + 1
        sums = np.bincount(owner, slices.size * slices.offset_m, minlength=1)
        return sums[1:] / np.bincount(owner, slices.size, minlength=1)[1:]


def identify(
    scan: Scan, coverage: Image, country: Country, typed: np.ndarray | None = None
) -> Identification:
    """`typed` has, for each pixel, 1 more than the index of the type that it was given, or 0."""
    pieces = find_pieces(scan, coverage)
    if typed is not None and typed.any():
        _assign_given_types(pieces, typed[pieces.pixel_rows, pieces.pixel_channels], country)
    ordered = [
        (pieces.start_m[x], Segment(pieces.start_m[x], pieces.end_m[x], ARROW, np.array([x])))
        for x in np.flatnonzero(pieces.is_arrow)
    ]
    is_continuous = np.zeros(len(pieces.start_m) + 1, bool)
    for strand in find_strands(scan, pieces):  # The main line comes first.
        for mark, segment in _discount_unclear(_segments(strand, country), scan, coverage, pieces):
            beside = strand.beside[mark]
            is_continuous[segment.pieces] = segment.kind == CONTINUOUS
            sort_m = max(segment.start_m, pieces.start_m[beside] + 0.01) if strand.side else None
            segment = segment._replace(is_beside_continuous=bool(is_continuous[beside]))
            ordered.append((segment.start_m if sort_m is None else sort_m, segment))
    return Identification([x for _, x in sorted(ordered, key=lambda x: x[0])], pieces, coverage)


def _assign_given_types(pieces: Pieces, typed: Indices, country: Country) -> None:
    """A piece takes the commonest type of its pixels, if at least a quarter of them have one."""
    piece = np.repeat(pieces.slices.piece, pieces.slices.size)[typed > 0]
    named, inverse = np.unique(piece, return_inverse=True)
    votes = np.zeros((len(named), len(country.types)), int)
    np.add.at(votes, (inverse, typed[typed > 0] - 1), 1)
    is_kept = 4 * votes.sum(1) >= np.bincount(pieces.slices.piece, pieces.slices.size)[named]
    named, given = named[is_kept], votes[is_kept].argmax(1)
    pieces.given[named], pieces.is_arrow[named] = given, given == country.types.index(ARROW)


def _discount_unclear(
    line: Iterable[tuple[int, Segment]], scan: Scan, coverage: Image, pieces: Pieces
) -> Iterator[tuple[int, Segment]]:
    """Where the paint is unclear, an odd length or gap is put down to the segmentation."""
    was_sure = True
    for mark, segment in line:
        is_sure = _is_sure(segment, pieces)
        if segment.gap in (Gap.ODD, Gap.CHANGE):
            is_unclear = segment.gap is Gap.ODD and _is_unclear(segment, scan, coverage, pieces)
            if is_unclear or not (is_sure and was_sure):
                segment = segment._replace(gap=Gap.DOUBTFUL)
        yield mark, segment._replace(is_standard=segment.is_standard or not is_sure)
        was_sure = is_sure


def _is_sure(segment: Segment, pieces: Pieces) -> bool:
    length_m, is_clear = segment.length_m, pieces.is_sure[segment.pieces].all()
    is_clear &= len(segment.pieces) == 1 or length_m > _LONG_M
    if segment.kind == CONTINUOUS:  # A short one may be dashes that ran together.
        return bool(is_clear or length_m > 3 * _LONG_M)
    is_scrap = segment.kind == UNKNOWN and length_m < _SCRAP_M
    return segment.is_standard or bool(is_clear and not is_scrap and segment.gap_m > _ONE_ROW_M)


def _is_unclear(segment: Segment, scan: Scan, coverage: Image, pieces: Pieces) -> bool:
    """Whether the gap before it is too short to measure, or may hold a faint dash."""
    first, last = np.searchsorted(scan.along_m, (segment.start_m - segment.gap_m, segment.start_m))
    offset_m = pieces.ends_offset_m[segment.pieces[0], 0]
    is_near = abs(scan.to_offset(np.arange(coverage.shape[1])) - offset_m) < 0.07
    traces = coverage[first + 1 : max(last - 1, 0), is_near].max(1) > _TRACE
    is_traced = traces.sum() > max(2, len(traces) / 10) and not segment.side
    return bool(is_traced or segment.gap_m < _ONE_ROW_M)


def _segments(strand: Strand, country: Country) -> Iterator[tuple[int, Segment]]:
    """Each with the index of its first mark."""
    pending: tuple[int, Segment] | None = None
    types, periodic = country.types, find_periodicity(strand, country)
    for mark, index in enumerate(decoding.viterbi_types(strand, country, periodic)):
        kind, before = types[index], pending[1].kind if pending else ""
        line = country.lines.get(kind)
        if index == decoding.UNLISTED:
            kind, line = UNKNOWN, Line(float(periodic.dash_m[mark]), float(periodic.gap_m[mark]))
        start_m, end_m = float(strand.start_m[mark]), float(strand.end_m[mark])
        gap_m, is_cut = float(strand.gap_m[mark]), bool(strand.is_cut[mark])
        is_hole = gap_m <= decoding.MAX_HOLE_M and not strand.is_blind[mark]
        if pending and kind == before == CONTINUOUS and is_hole:
            joined = np.append(pending[1].pieces, strand.pieces[mark])
            whole = pending[1]._replace(end_m=max(end_m, pending[1].end_m), pieces=joined)
            pending = pending[0], whole._replace(is_cut=is_cut or whole.is_cut)
            continue
        if pending:
            yield pending
        fits = is_about(strand, end_m - start_m, line.dash_m) if line else kind == CONTINUOUS
        gap = _gap(strand, mark, before, kind, pending[1].line if pending else None)
        if index == decoding.UNLISTED and periodic.is_unlisted[mark]:
            fits, gap = True, Gap.USUAL if periodic.follows[mark] and kind == before else gap
        state = bool(fits or is_cut), is_cut, gap, gap_m, before
        is_thinned = bool(periodic.is_thinned[mark] and strand.given[mark] < 0)
        segment = Segment(start_m, end_m, kind, strand.pieces[mark], strand.side, *state)
        pending = mark, segment._replace(line=line, is_thinned=is_thinned)
    if pending:
        yield pending


def _gap(strand: Strand, mark: int, before: str, kind: str, line: Line | None) -> Gap:
    """`line` is the pattern of the mark before."""
    gap_m = strand.gap_m[mark]
    if line and kind == before and is_about(strand, gap_m, line.gap_m):
        return Gap.USUAL
    if strand.is_out_of_view[mark]:
        return Gap.OUT_OF_VIEW
    if strand.is_blind[mark] or gap_m > decoding.max_gap_m(*(line or (0, 0))):
        return Gap.BARE
    if kind != before:
        return Gap.CHANGE
    return Gap.BARE if not line else Gap.USUAL if strand.has_arrow[mark] else Gap.ODD
