"""Holds out validation data, keeping the pictures of one physical sign on one side."""

import collections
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
    first_of_track: dict[str, int] = {}
    first_of_image: dict[int, int] = {}
    links = []
    for index, (example, digest) in enumerate(zip(data.examples, data.digests, strict=True)):
        links.append((index, first_of_image.setdefault(int(digest), index)))
        if example.track:
            links.append((index, first_of_track.setdefault(example.track, index)))
    graph = sparse.coo_array((np.ones(len(links)), np.transpose(links)), (len(data), len(data)))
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
    members: dict[int, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    for group, label in zip(groups.tolist(), labels.tolist(), strict=True):
        members[group][label] += 1
    lowest = np.full(len(members), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(lowest, groups, data.digests)

    held = np.zeros_like(totals)
    most = totals * max(_MAX_SHARE_OF_A_CLASS, 1.1 * share) + 1e-9
    chosen = []
    for group in sorted(members, key=lambda g: hashlib.md5(b"%d %d" % (seed, lowest[g])).digest()):
        counts = members[group].items()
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
