"""Holds out validation scenes without leakage from near-duplicates or runs of video frames."""

import collections
import itertools
import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from tsr_jax.data.boxes.scene_cache import CachedScene
from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.data.class_names import class_key
from tsr_jax.data.media import images
from tsr_jax.data.splitting import frame_names, grouping, similarity, splits
from tsr_jax.data.splitting.grouping import Groups, Pairs, SimilarityGraph

# So that one of two clips can be held out.
_MAX_SHARE = 0.5
# How far a sign may move between near-duplicates, as a share of the frame.
_MAX_DRIFT = 0.05
# Higher than for crops, since all road scenes share a layout.
_MIN_COSINE = 0.5
_log = logging.getLogger(__name__)


def divide(
    scenes: Sequence[CachedScene], share: float, seed: int, *, infers_groups: bool
) -> tuple[list[CachedScene], list[CachedScene]]:
    """The scenes to train and to validate on. Every class keeps a scene to train on.

    Of one long drive, a stretch is held out. Frames at its ends that nearly repeat a training
    scene are on neither side.
    """
    equal = grouping.equal_pairs(x.digest for x in scenes)
    groups, duplicates = grouping.components(len(scenes), equal), equal
    if infers_groups and share and len(scenes) > 1:
        order, graph = _graph(scenes)
        certain = [np.argsort(order)[equal], graph.copies]
        groups[order] = graph.groups(certain, share, max(share, _MAX_SHARE), may_cut=True)
        duplicates = _with_the_same_signs(scenes, order[graph.duplicates])
    is_held = _choose_validation(scenes, groups, share, seed)
    is_kept = is_held & ~splits.leaked(duplicates, is_held)
    if share and not is_kept.any():
        _log.warning("No scene is held out: they are too few, or too much alike.")
        return list(scenes), []
    if dropped := (is_held & ~is_kept).sum():
        _log.info("Left out: %d scenes that border on both training and validation.", dropped)
    return list(itertools.compress(scenes, ~is_held)), list(itertools.compress(scenes, is_kept))


def without_near_duplicates(
    validation: Sequence[CachedScene], train: Sequence[CachedScene]
) -> list[CachedScene]:
    both = [*train, *validation]
    order, graph = _graph(both)
    copies = grouping.equal_pairs(frame_names.roboflow_source(x.scene.name) for x in both)
    pairs = np.concatenate([copies, _with_the_same_signs(both, order[graph.duplicates])], 1)
    is_near = splits.leaked(pairs, np.arange(len(both)) >= len(train))[len(train) :]
    is_kept = splits.without_near_duplicates(is_near, [x.scene.name for x in validation])
    return list(itertools.compress(validation, is_kept))


def _graph(scenes: Sequence[CachedScene]) -> tuple[np.ndarray, SimilarityGraph]:
    """The indices that sort the scenes by digest, and their similarity graph in that order."""
    order = np.argsort(np.array([x.digest for x in scenes], np.uint64), kind="stable")

    def squares(rows: np.ndarray) -> similarity.Squares:
        smallest = (scenes[x].levels[-1][:] for x in order[rows])
        return np.stack([images.resize(x, similarity.SIZE) for x in smallest])

    names = [scenes[x].scene.name for x in order.tolist()]
    return order, SimilarityGraph.among(names, squares, _MIN_COSINE, mirrored=True)


def _with_the_same_signs(scenes: Sequence[CachedScene], pairs: Pairs) -> Pairs:
    """Keeps the pairs that share a sign: one background with other signs is no duplicate."""
    kept = [_share_a_sign(scenes[ours].scene, scenes[theirs].scene) for ours, theirs in pairs.T]
    return pairs[:, np.array(kept, bool)]


def _share_a_sign(first: Scene, second: Scene) -> bool:
    if not (first.labels or second.labels):
        return True
    ours, theirs = (x.boxes_xyxy.reshape(-1, 2, 2).mean(1) / x.size for x in (first, second))
    is_near = np.abs(ours[:, None] - theirs).max(-1) <= _MAX_DRIFT
    return any(first.labels[x] == second.labels[y] for x, y in np.argwhere(is_near).tolist())


def _choose_validation(
    scenes: Sequence[CachedScene], groups: Groups, share: float, seed: int
) -> Bool[np.ndarray, " n"]:
    members: dict[int, dict[int, set[str]]] = collections.defaultdict(dict)
    for group, each in zip(groups.tolist(), scenes, strict=True):
        members[group][each.digest] = set(map(class_key, each.scene.labels))
    counts = {
        group: collections.Counter(itertools.chain(*labels.values()))
        for group, labels in members.items()
    }
    left = collections.Counter(x for each in counts.values() for x in each.elements())
    total = sum(map(len, members.values()))
    wanted, held, chosen = round(share * total), 0, []
    order = splits.shuffled(groups, np.array([x.digest for x in scenes], np.uint64), seed)
    # A group that overshoots is taken only if the others fall well short.
    for group in sorted(order, key=lambda x: max(len(members[x]), 1.5 * wanted)):
        size = len(members[group])
        is_short = held < wanted / 2 and held + size <= _MAX_SHARE * total
        is_wanted = held + size / 2 <= wanted or is_short
        if is_wanted and all(left[x] > count for x, count in counts[group].items()):
            chosen.append(group)
            left.subtract(counts[group])
            held += size
    return np.isin(groups, chosen)
