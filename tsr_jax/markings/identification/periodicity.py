"""Finds the runs of a line that keep a regular pattern, whether or not the country lists it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsr_jax.markings.country import Country, Line
from tsr_jax.markings.identification.strands import Strand
from tsr_jax.markings.scans.scan import Flags, Floats

# A pattern repeats after this many dashes at most, as in a long dash and two short ones.
_MAX_MOTIF = 3
# Wear may look regular for a few metres, and what repeats more slowly than this is no pattern.
_MIN_RUN_M, _MAX_PERIOD_M = 20, 80
# How many marks beyond its runs a pattern is looked for, where wear has broken them up.
_REACH = 8


class Periodicity(NamedTuple):
    """Parallel arrays, for the marks of a strand.

    Attributes:
        dash_m: With `gap_m`, the nearest pattern that the country lacks, or NaN.
        is_unlisted: The mark is in a regular run of that pattern.
        is_regular: It is in a regular run of any pattern.
        follows: The mark before it is in the same run.
        is_thinned: Its unlisted pattern may be what wear has left of the one next to it.
    """

    dash_m: Floats
    gap_m: Floats
    is_unlisted: Flags
    is_regular: Flags
    follows: Flags
    is_thinned: Flags


def gaussian_nll(strand: Strand, measured_m: np.ndarray, nominal_m: np.ndarray) -> np.ndarray:
    """The negative log-likelihood of a length, up to a constant. Its spread grows with it."""
    return ((measured_m - nominal_m) / (0.13 + 0.06 * nominal_m + strand.slack_m)) ** 2 / 2


def is_about(strand: Strand, measured_m: Floats | float, nominal_m: float) -> np.bool_:
    """Whether all the measured lengths are within tolerance of the nominal one."""
    return np.all(np.abs(measured_m - nominal_m) <= 0.4 + 0.16 * nominal_m + strand.slack_m)


def find_periodicity(strand: Strand, country: Country) -> Periodicity:
    count, length_m = len(strand.start_m), strand.end_m - strand.start_m
    pattern = np.full((count, 2), np.nan)
    is_regular, follows, is_thinned = np.zeros((3, count), bool)
    for motif in range(1, _MAX_MOTIF + 1):
        for run in _runs(strand, motif):
            if is_regular[run].mean() > 0.5:
                continue
            whole_m = length_m[run][~strand.is_cut[run]]
            dashes_m = _median_by_phase(whole_m if len(whole_m) >= motif else length_m[run], motif)
            gaps_m = _median_by_phase(strand.gap_m[run][1:], motif)
            if dashes_m.sum() + gaps_m.sum() > _MAX_PERIOD_M:
                continue
            # If the unworn pattern shows in the run or on both sides, this is wear and no pattern.
            neighbours = _neighbours(strand, run)
            worn = [x for x in neighbours if _is_worn_from(x, strand, dashes_m, gaps_m)]
            closest = Line(dashes_m.mean(), gaps_m.min())
            if len(worn) == 2 or _is_worn_from(closest, strand, dashes_m, gaps_m):
                continue
            is_regular[run] = follows[run][1:] = True
            if not any(_matches(x, strand, run, dashes_m, gaps_m) for x in country.lines.values()):
                pattern[run] = dashes_m.mean(), gaps_m.mean()
                is_thinned[run] = bool(worn)
    is_unlisted = np.isfinite(pattern[:, 0])
    if len(own := np.flatnonzero(is_unlisted)):
        nearest = own[np.searchsorted((own[1:] + own[:-1]) / 2, np.arange(count))]
        is_far = abs(nearest - np.arange(count)) > _REACH
        pattern = np.where(is_far[:, None], np.nan, pattern[nearest])
    return Periodicity(pattern[:, 0], pattern[:, 1], is_unlisted, is_regular, follows, is_thinned)


def _matches(line: Line, strand: Strand, run: slice, dashes_m: Floats, gaps_m: Floats) -> bool:
    """The run's median lengths are that line's, or are near them with no mark out of tolerance."""
    usual_m, nominal_m = np.append(dashes_m, gaps_m), np.repeat(line, len(gaps_m))
    if (abs(usual_m - nominal_m) < 0.2 + 0.04 * nominal_m + strand.slack_m / 2).all():
        return True
    whole_m = (strand.end_m - strand.start_m)[run][~strand.is_cut[run]]
    return bool(
        gaussian_nll(strand, usual_m, nominal_m).max() < 2
        and is_about(strand, whole_m, line.dash_m)
        and is_about(strand, strand.gap_m[run][1:], line.gap_m)
    )


def _median_by_phase(lengths_m: Floats, motif: int) -> Floats:
    return np.array([np.median(lengths_m[x::motif]) for x in range(motif)])


def _tolerance_m(strand: Strand, length_m: Floats) -> Floats:
    """An end is known to about a row."""
    return 0.45 + 0.08 * length_m + 3 * strand.slack_m


def _runs(strand: Strand, motif: int) -> Iterator[slice]:
    """In a run, each dash and each gap is like the one that lies `motif` before it."""

    def is_alike(lengths_m: Floats) -> Flags:
        before, after = lengths_m[:-motif], lengths_m[motif:]
        return abs(after - before) <= _tolerance_m(strand, np.minimum(before, after))

    length_m, is_cut = strand.end_m - strand.start_m, strand.is_cut
    is_shorter = length_m[motif:] < length_m[:-motif]
    is_shorter_cut = np.where(is_shorter, is_cut[motif:], is_cut[:-motif])
    dashes = is_alike(length_m) | is_shorter_cut
    gaps = is_alike(np.where(strand.is_blind, np.nan, strand.gap_m)[1:])
    repeats = gaps & dashes[:-1] & dashes[1:]
    for first, end in np.flatnonzero(np.diff(repeats, prepend=False, append=False)).reshape(-1, 2):
        run = slice(first, end + motif + 1)
        is_long = strand.end_m[run.stop - 1] - strand.start_m[first] >= _MIN_RUN_M
        is_whole = run.stop - first >= len(length_m) - 2 and motif == 1
        if is_long and (end - first >= 3 * motif or is_whole):
            yield run


def _neighbours(strand: Strand, run: slice) -> Iterator[Line]:
    """The patterns just before and just after the run, where they are steady."""
    for middles in ((run.start - 1, run.start - 2), (run.stop, run.stop + 1)):
        for mark in (x for x in middles if 0 < x < len(strand.gap_m) - 1):
            gaps_m = strand.gap_m[mark : mark + 2]
            if np.ptp(gaps_m) <= _tolerance_m(strand, gaps_m).min():
                yield Line(strand.end_m[mark] - strand.start_m[mark], gaps_m.mean())
                break


def _is_worn_from(line: Line, strand: Strand, dashes_m: Floats, gaps_m: Floats) -> bool:
    """Whether that line would look like this with some dashes gone, or with a part of each."""
    missing, lost_m = np.rint((gaps_m - line.gap_m) / sum(line)), line.dash_m - dashes_m
    slack_m = _tolerance_m(strand, dashes_m)
    if (abs(lost_m) <= slack_m).all():
        errors_m = abs(gaps_m - line.gap_m - missing * sum(line))
        return bool(missing.max() > 0 and (errors_m <= _tolerance_m(strand, gaps_m)).all())
    return bool((lost_m > 0).all() and (abs(gaps_m - line.gap_m - lost_m) <= slack_m).all())
