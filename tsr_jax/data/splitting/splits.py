"""Holds out validation crops without leakage: all images of a physical sign stay on one side."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np
from jaxtyping import Bool, Int, UInt64
from scipy import sparse

from tsr_jax.data.class_names import class_indices, distinct_classes
from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.data.splitting import frame_names, grouping
from tsr_jax.data.splitting.grouping import Groups, Pairs, SimilarityGraph

# So that a class with few tracks is not starved for the sake of its validation score.
_MAX_SHARE_OF_A_CLASS = 1 / 3
# Crops of more frames than this in a row are not of one sign.
_MAX_FRAMES_OF_A_SIGN = 300
_MIN_COSINE = 0.35
# Each photo of a harvest is a track, although several may show one sign.
_MANY_LONE_TRACKS = 1 / 3
_log = logging.getLogger(__name__)


class Fingerprinted(Protocol):
    def fingerprint(self) -> str: ...


Data = TypeVar("Data", bound=Fingerprinted)
# The digests of a model's `train` and `validation` images.
Seen = Mapping[str, UInt64[np.ndarray, " n"]]


def group_ids(data: ImageCache) -> Groups:
    """A group id for each image. Images that share a track or have equal pixels share an id."""
    return grouping.components(len(data), _given_pairs(data))


def inferred_groups(data: ImageCache, share: float) -> Groups:
    """As `group_ids`, also joining near-duplicates and runs of frames in classes without tracks."""
    given, found = group_ids(data), []
    for rows, graph in _graphs_by_class(data, lacking_tracks(data)):
        named = (x.members for x in graph.series if x.are_frames and x.is_named)
        runs = (x for x in named if len(x) <= _MAX_FRAMES_OF_A_SIGN)
        certain = [grouping.equal_pairs(given[rows].tolist()), graph.copies, graph.duplicates]
        groups = graph.groups([*certain, grouping.chain_pairs(runs)], share, _max_share(share))
        found.append(rows[grouping.equal_pairs(groups.tolist())])
    return grouping.components(len(data), _given_pairs(data), *found)


def lacking_tracks(data: ImageCache) -> Bool[np.ndarray, " n"]:
    """Marks the classes in which some image has no track, or many tracks are of one image."""
    labels = _class_ids(data)
    indices, firsts = grouping.equal_pairs(x.track for x in data.examples)
    untracked = np.array([not x.track for x in data.examples], bool)
    is_alone = np.bincount(firsts)[firsts] == 1
    alone, tracks = (np.bincount(labels, x)[labels] for x in (is_alone, indices == firsts))
    return np.isin(labels, labels[untracked]) | (alone >= _MANY_LONE_TRACKS * tracks)


def near_duplicates(both: ImageCache, train_count: int) -> Bool[np.ndarray, " validation"]:
    """Marks the images after the first `train_count` that are near-duplicates of one of those."""
    copies = grouping.equal_pairs(frame_names.roboflow_source(x.name) for x in both.examples)
    found = [copies[:, np.equal(*_class_ids(both)[copies])]]
    found += [rows[x.duplicates] for rows, x in _graphs_by_class(both, lacking_tracks(both))]
    is_held = np.arange(len(both)) >= train_count
    return leaked(np.concatenate(found, 1), is_held)[train_count:]


def leaked(pairs: Pairs, is_held: Bool[np.ndarray, " n"]) -> Bool[np.ndarray, " n"]:
    crossing = pairs[:, np.not_equal(*is_held[pairs])]
    return is_held & np.isin(np.arange(len(is_held)), crossing)


def without_near_duplicates(
    is_near: Bool[np.ndarray, " n"], names: Sequence[str]
) -> Bool[np.ndarray, " n"]:
    """The mask of validation images to keep. If all leak, all are kept, with a warning."""
    if not is_near.any():
        return ~is_near
    if is_near.all():
        _log.warning("Every validation image nearly repeats a training one, so its score flatters.")
        return is_near
    _log.warning(
        "Left out: %d validation images that nearly repeat training images, such as %s.",
        *(is_near.sum(), names[int(is_near.argmax())]),
    )
    return ~is_near


def unseen_by_parent(
    digests: UInt64[np.ndarray, " n"],
    is_held: Bool[np.ndarray, " n"],
    seen: Seen | None,
    groups: Groups | None = None,
) -> Bool[np.ndarray, " n"]:
    """Holds out no group that the `--init` model trained on, unless that would leave nothing.

    The groups that it held out replace those. Without `groups`, each image is its own group.
    """
    if seen is None:
        return is_held
    ids = np.arange(len(digests)) if groups is None else groups
    is_seen, was_held = (
        np.isin(ids, ids[np.isin(digests, seen[part])]) for part in ("train", "validation")
    )
    if not is_seen[is_held].any():
        return is_held
    if not (is_new := (is_held | was_held) & ~is_seen).any():
        _log.warning("The --init model trained on every validation sign, so its score flatters.")
        return is_held
    _log.info("Not validated on: %d images that the --init model knows.", is_seen[is_held].sum())
    return np.asarray(is_new)


def load_resumable(load: Callable[[bool], Data], fingerprint: str) -> Data:
    """Loads with inferred groups, unless the run with this fingerprint was split without them."""
    data = load(True)
    if fingerprint and not data.fingerprint().startswith(fingerprint):
        earlier = load(False)
        if earlier.fingerprint().startswith(fingerprint):
            _log.warning(
                "This run keeps the split that it began with, which may have frames of one sign "
                "on both sides. A new --workdir keeps them apart."
            )
            return earlier
    return data


def independent_groups(data: ImageCache) -> Int[np.ndarray, " n"]:
    """The units of a statistical test. A class stands in for tracks that are withheld."""
    return _class_ids(data) if data.tracks_withheld else group_ids(data)


def choose_validation(
    data: ImageCache, share: float, seed: int, groups: Groups | None = None
) -> Bool[np.ndarray, " n"]:
    """Marks about `share` of each class, and at least one group where the class can spare it.

    The choice among `groups`, which are `group_ids` by default, follows the pixels, not the order
    or the names of the files.
    """
    if share == 0:
        return np.zeros(len(data), bool)
    is_inferred = groups is not None
    groups = group_ids(data) if groups is None else groups
    labels = _class_ids(data)
    totals = np.bincount(labels)
    members = sparse.csr_array((np.ones(len(data), int), (groups, labels)))
    held = np.zeros_like(totals)
    max_counts = totals * _max_share(share) + 1e-9
    chosen = []
    order = shuffled(groups, data.digests, seed)
    if is_inferred:  # Large groups of look-alikes come last, or they would starve training.
        overshoot = (members @ (1 / (share * totals))).clip(1.5)
        order = order[np.argsort(overshoot[order], kind="stable")]
    for group in order:
        own = slice(*members.indptr[group : group + 2])
        counts = list(zip(members.indices[own], members.data[own], strict=True))
        fits = all(held[label] + count <= max_counts[label] for label, count in counts)
        wanted = any(
            held[label] == 0 or held[label] + count / 2 <= share * totals[label]
            for label, count in counts
        )
        if fits and wanted:
            chosen.append(group)
            for label, count in counts:
                held[label] += count
    return np.isin(groups, chosen)


def shuffled(groups: Groups, digests: UInt64[np.ndarray, " n"], seed: int) -> Int[np.ndarray, " k"]:
    """The group ids, in a pseudo-random order that depends only on the seed and their pixels."""
    lowest = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(lowest, groups, digests)
    keys = np.fromiter((hashlib.md5(b"%d %d" % (seed, x)).digest() for x in lowest), "S16")
    return np.argsort(keys, kind="stable")


def _class_ids(data: ImageCache) -> Int[np.ndarray, " n"]:
    return class_indices(data.labels, distinct_classes(data.labels))


def _max_share(share: float) -> float:
    return max(_MAX_SHARE_OF_A_CLASS, 1.1 * share)


def _given_pairs(data: ImageCache) -> Pairs:
    tracks = grouping.equal_pairs(x.track for x in data.examples)
    return np.concatenate([tracks, grouping.equal_pairs(data.digests.tolist())], 1)


def _graphs_by_class(
    data: ImageCache, wanted: Bool[np.ndarray, " n"]
) -> Iterator[tuple[Int[np.ndarray, " k"], SimilarityGraph]]:
    """The rows of each class, in the order of their digests, and their similarity graph."""
    labels = _class_ids(data)
    order = np.lexsort((data.digests, labels))
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(labels[order]))):
        if len(rows) > 1 and wanted[rows[0]]:
            part = data.select(rows)
            names = [x.name for x in part.examples]
            yield rows, SimilarityGraph.among(names, part.pixels, _MIN_COSINE)
