"""Holds out validation data, keeping the pictures of one physical sign on one side."""

import hashlib

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse
from scipy.sparse import csgraph

from tsr_jax.data.class_names import class_indices, distinct_classes
from tsr_jax.data.decoded import Decoded

# So that a class with few tracks is not starved for the sake of its validation score.
_MAX_SHARE_OF_A_CLASS = 1 / 3


def group_ids(data: Decoded) -> Int[np.ndarray, " n"]:
    """Numbers the groups of images that are joined by a track or by equal pixels."""
    tracks: dict[str, int] = {}
    first_of_track = np.fromiter(
        (tracks.setdefault(x.track, i) if x.track else i for i, x in enumerate(data.examples)), int
    )
    _, firsts, image = np.unique(data.digests, return_index=True, return_inverse=True)
    links = np.stack([first_of_track, firsts[image]], 1).ravel()
    starts = np.arange(0, len(links) + 1, 2)
    graph = sparse.csr_array((np.ones(len(links)), links, starts), (len(data), len(data)))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def independent_groups(data: Decoded) -> Int[np.ndarray, " n"]:
    """The units of a statistical test. A class stands in for tracks that are withheld."""
    if data.tracks_withheld:
        return class_indices(data.labels, distinct_classes(data.labels))
    return group_ids(data)


def choose_validation(data: Decoded, share: float, seed: int) -> Bool[np.ndarray, " n"]:
    """Marks about `share` of each class, and at least one group where the class can spare it.

    The choice follows the pixels, not the order or the names of the files.
    """
    if share == 0:
        return np.zeros(len(data), bool)
    groups = group_ids(data)
    labels = class_indices(data.labels, distinct_classes(data.labels))
    totals = np.bincount(labels)
    members = sparse.csr_array((np.ones(len(data), int), (groups, labels)))
    lowest = np.full(members.shape[0], np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(lowest, groups, data.digests)
    keys = np.fromiter((hashlib.md5(b"%d %d" % (seed, x)).digest() for x in lowest), "S16")

    held = np.zeros_like(totals)
    most = totals * max(_MAX_SHARE_OF_A_CLASS, 1.1 * share) + 1e-9
    chosen = []
    for group in np.argsort(keys, kind="stable"):
        own = slice(*members.indptr[group : group + 2])
        counts = list(zip(members.indices[own], members.data[own], strict=True))
        fits = all(held[label] + count <= most[label] for label, count in counts)
        wanted = any(
            held[label] == 0 or held[label] + count / 2 <= share * totals[label]
            for label, count in counts
        )
        if fits and wanted:
            chosen.append(group)
            for label, count in counts:
                held[label] += count
    return np.isin(groups, chosen)
