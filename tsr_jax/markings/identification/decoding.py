"""Gives each mark of a line the type that best explains its length, its gaps and its neighbours.

Costs are about negative log-likelihoods. They are capped, so that one odd mark cannot outweigh
the marks around it, and the cheapest sequence of types is found by Viterbi's algorithm.
"""

import numpy as np
from jaxtyping import Float

from tsr_jax.markings.country import CONTINUOUS, UNKNOWN, Country, Rules
from tsr_jax.markings.identification.periodicity import Periodicity, gaussian_nll
from tsr_jax.markings.identification.strands import Strand
from tsr_jax.markings.scans.scan import Indices

# Gaps up to this, within a continuous line, are wear or an entrance.
MAX_HOLE_M = 3.0
# The type of a dash in a pattern that the country lacks.
UNLISTED = -1
_MIN_CONTINUOUS_M = 17.0
_CHANGE, _FORBIDDEN, _ODD_GAP, _MISSING_DASH = 3.0, 2.0, 4.5, 2.0
_WORN_SHORT, _WRONG_LENGTH, _OF_NO_TYPE = 3.5, 7.5, 3.2


def viterbi_types(strand: Strand, country: Country, periodic: Periodicity) -> Indices:
    """Indices into `country.types`, or `UNLISTED`. An operator's type changes no other mark's."""
    listed = np.transpose(list(country.lines.values()))
    dash_m, gap_m = (
        np.column_stack([np.nan_to_num(own), np.tile(others, (len(own), 1))])
        for own, others in zip(periodic[:2], listed, strict=True)
    )
    lengths = _emission_costs(strand, dash_m)
    moves = _transition_costs(strand, country, dash_m, gap_m)
    lengths[np.isnan(periodic.dash_m), 0] = lengths[periodic.is_unlisted, 1:] = np.inf
    lengths[periodic.is_regular & ~strand.is_cut & (strand.gap_m <= MAX_HOLE_M), -2] += _CHANGE
    total, backpointers = lengths[0], np.zeros(lengths.shape, int)
    for mark in range(1, len(lengths)):
        options = total[:, None] + moves[mark]
        backpointers[mark], total = options.argmin(0), options.min(0) + lengths[mark]
    path = [int(total.argmin())]
    for mark in range(len(lengths) - 1, 0, -1):
        path.append(backpointers[mark, path[-1]])
    best = np.array(path[::-1]) + UNLISTED
    agrees = (best == UNLISTED) & (strand.given == country.types.index(UNKNOWN))
    return np.where((strand.given < 0) | agrees, best, strand.given)


def max_gap_m(dash_m: np.ndarray | float, gap_m: np.ndarray | float) -> np.ndarray:
    """Beyond this, a line has ended, and has not just lost some dashes."""
    return np.maximum(45, gap_m + 1.5 * (dash_m + gap_m))


def _emission_costs(strand: Strand, dashes_m: np.ndarray) -> Float[np.ndarray, "marks types"]:
    """The costs of the marks' lengths. The unlisted pattern is first, and the arrow is left out."""
    length_m, is_cut = (strand.end_m - strand.start_m)[:, None], strand.is_cut[:, None]
    is_worn = (length_m < dashes_m) & (length_m > np.minimum(dashes_m / 5, dashes_m - 3))
    cap = np.where(is_worn, _WORN_SHORT, np.where(length_m > 2 * dashes_m + 15, 30, _WRONG_LENGTH))
    cap = np.where(is_cut & (length_m < dashes_m), 0.5, cap)
    dashed = np.minimum(gaussian_nll(strand, length_m, dashes_m), cap)
    dashed += _OF_NO_TYPE * (strand.beside_count[:, None] > 1) * (length_m > _MIN_CONTINUOUS_M)
    is_long = length_m > np.maximum(_MIN_CONTINUOUS_M, 1.2 * dashes_m.max(1, keepdims=True))
    is_plausible = length_m > _MIN_CONTINUOUS_M
    continuous = np.select([is_long, is_cut], [0, 0.6], _OF_NO_TYPE + 0.3 * ~is_plausible)
    return np.hstack([dashed, continuous, np.where(is_plausible, 30, _OF_NO_TYPE)])


def _transition_costs(
    strand: Strand, country: Country, dash_m: np.ndarray, gap_m: np.ndarray
) -> np.ndarray:
    """`marks from to`. A gap is judged by the type of the dash before it."""
    measured_m, period_m = strand.gap_m[:, None].clip(0, 1e4), dash_m + gap_m
    # A dash that is worn at one end leaves the other where it was.
    periods_m = [np.diff(x, prepend=0)[:, None] for x in (strand.start_m, strand.end_m)]
    fit = np.minimum(gaussian_nll(strand, measured_m, gap_m), _ODD_GAP)
    stay = np.minimum.reduce(
        [fit]
        + [gaussian_nll(strand, x - dash_m, gap_m) + 1 for x in periods_m]
        + [gaussian_nll(strand, measured_m, gap_m + x * period_m) + _MISSING_DASH for x in (1, 2)]
    )
    is_interrupted = strand.has_arrow | strand.is_out_of_view
    np.minimum(stay, 1, out=stay, where=is_interrupted[:, None])
    is_hole = np.where(measured_m <= MAX_HOLE_M, strand.is_cut[:, None] - 1.0, 1.5)
    stay = np.hstack([stay, is_hole, np.ones_like(is_hole)])
    leave = np.hstack([np.minimum(fit, 1.5), np.full((len(fit), 2), 0.5)])

    kinds, rules = (UNKNOWN, *country.types[:-2]), country.rules or Rules()
    change = np.full((len(kinds) + 1,) * 2, _CHANGE / 2, np.float32)
    is_forbidden = np.array([[not rules.allows(x, y) for y in kinds] for x in kinds])
    change[:-1, :-1] = _CHANGE + _FORBIDDEN * is_forbidden
    moves = change + leave[:, :, None].astype(np.float32)
    each = np.arange(len(change))
    moves[:, each, each] = stay
    reach_m = np.hstack([max_gap_m(dash_m, gap_m), np.full((len(fit), 2), 45)])
    is_new = strand.is_blind[:, None] | (measured_m > reach_m)
    is_new |= strand.is_out_of_view[:, None] & (stay >= 1)
    restart = 1 - np.eye(len(change), dtype=np.float32) / 2
    # The same continuous line may go on, but a short mark is no part of it.
    restart[kinds.index(CONTINUOUS)] = 1
    return np.where(is_new[:, :, None], restart + 0.5, moves)
