"""Connected components of paint, from its runs across each row, with no image of labels."""

from typing import Any

import numpy as np
from scipy import sparse

from tsr_jax.data import spill
from tsr_jax.markings.scans.scan import HALF, Scan


def connected(scan: Scan, coverage: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Each pixel's row and channel, by piece. Then each slice's piece, first pixel and count.

    A slice is the part of a piece in one row. Pixels that touch at a corner are connected.
    """
    stride = coverage.shape[1] + 1  # A blank column keeps the rows apart.

    def bounds(rows: slice) -> Any:
        is_paint = (coverage[rows] >= HALF) & scan.is_measured[rows, None]
        changes = np.flatnonzero(np.diff(is_paint, prepend=False, append=False))
        return (changes + rows.start * stride).astype(np.int32).reshape(-1, 2)

    starts, ends = np.concatenate([bounds(x) for x in spill.in_blocks(len(coverage))]).T
    low = np.searchsorted(ends, starts + stride).astype(np.int32)
    touched = np.searchsorted(starts, ends + stride, "right").astype(np.int32) - low
    links = np.ones(touched.sum()), _ranges(low, touched), _firsts(touched)
    graph = sparse.csr_array(links, (len(starts),) * 2)
    piece = sparse.csgraph.connected_components(graph, directed=False)[1]
    del low, touched, links, graph

    order = np.argsort(piece, kind="stable")
    piece, lengths, (row, left) = (
        piece[order],
        (ends - starts)[order],
        divmod(starts[order], stride),
    )
    heads = np.flatnonzero(np.diff(piece, prepend=-1) | np.diff(row, prepend=-1))
    first = _firsts(lengths)[np.append(heads, -1)]
    channels = _ranges(left, lengths).astype(np.int16)
    return row.repeat(lengths), channels, piece[heads], first[:-1], np.diff(first)


def _firsts(lengths: Any) -> Any:
    return np.cumulative_sum(lengths, dtype=np.int32, include_initial=True)


def _ranges(starts: Any, lengths: Any) -> Any:
    """`range(start, start + length)` for each, in one array."""
    joined = np.repeat(starts - _firsts(lengths)[:-1], lengths)
    joined += np.arange(len(joined), dtype=np.int32)
    return joined
