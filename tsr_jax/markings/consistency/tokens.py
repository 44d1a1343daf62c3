"""The paper's vocabulary: tokens for lengths of mark and kinds of gap, on three channels."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from tsr_jax.markings.country import ARROW, CONTINUOUS, UNKNOWN, Country
from tsr_jax.markings.identification.segments import Gap, Segment

# A sequence is this many segments, each after its gap: 16 tokens.
SEQUENCE = 8
_LEFT, _CENTRE, _RIGHT = range(3)


def vocabulary(country: Country) -> list[str]:
    """The tokens by id. The first is the padding for an empty channel."""
    kinds = country.types[:-1]
    marks = sorted({x.dash_m for x in country.lines.values()})
    return [
        "",
        *(f"M_{x:g}" for x in marks),
        CONTINUOUS,
        UNKNOWN,
        *(f"BG_{x}" for x in kinds),
        *(f"BG_{x}_{y}" for x in kinds for y in kinds if x != y),
    ]


def restrict_to_vocabulary(country: Country, tokens: Sequence[str]) -> Country:
    """The country without the lines that a checker's vocabulary lacks."""
    return country.with_only([x for x in country.lines if f"BG_{x}" in tokens])


def line_indices(segments: Sequence[Segment], country: Country) -> Int[np.ndarray, " lines"]:
    """The indices of the segments that get tokens. Arrows and other patterns do not."""
    kinds = set(country.types) - {ARROW}
    return np.flatnonzero([x.kind in kinds and not x.is_unlisted for x in segments])


def encode(segments: Sequence[Segment], country: Country) -> Int[np.ndarray, "lines 2 3"]:
    """Each segment's gap token and then its mark token, on the three channels."""
    ids = {token: index for index, token in enumerate(vocabulary(country))}
    lines = [segments[x] for x in line_indices(segments, country)]
    unknown = ids[f"BG_{CONTINUOUS}"]  # As where nothing is known of what came before.
    tokens = np.zeros((len(lines), 2, 3), np.int32)
    for pair, segment in zip(tokens, lines, strict=True):
        if segment.is_beside_continuous:
            pair[:, _CENTRE] = ids[CONTINUOUS]
        is_central = segment.kind == CONTINUOUS and not segment.side
        channel = _CENTRE if is_central else _RIGHT if segment.side > 0 else _LEFT
        pair[:, channel] = ids.get(_gap(segment), unknown), ids[_mark(segment, country)]
    return tokens


def windows(pairs: Int[np.ndarray, "lines 2 3"], starts: np.ndarray) -> Int[np.ndarray, "n 16 3"]:
    """The sequence at each start, padded beyond either end with the empty token."""
    padded = np.pad(pairs, [(SEQUENCE, SEQUENCE), (0, 0), (0, 0)])
    return padded[SEQUENCE + starts[:, None] + np.arange(SEQUENCE)].reshape(-1, 2 * SEQUENCE, 3)


def _mark(segment: Segment, country: Country) -> str:
    if not segment.is_standard:
        return UNKNOWN
    if segment.kind == CONTINUOUS:
        return CONTINUOUS
    # A mark of no type and of doubtful length passes as the one before it.
    line = country.lines.get(segment.kind) or country.lines.get(segment.before)
    return f"M_{line.dash_m:g}" if line else CONTINUOUS


def _gap(segment: Segment) -> str:
    if segment.gap is Gap.CHANGE:
        return f"BG_{segment.before}_{segment.kind}"
    return "BG_" + {Gap.USUAL: segment.kind, Gap.ODD: UNKNOWN}.get(segment.gap, CONTINUOUS)
