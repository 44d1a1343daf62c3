"""Active learning: chooses the crops that are most worth labelling by hand."""

from typing import NamedTuple

import numpy as np
from scipy.cluster import vq

from tsr_jax.signs.adaptation.learner import PoolOutputs
from tsr_jax.signs.adaptation.mahalanobis import l2_normalise
from tsr_jax.signs.adaptation.selection import Decision

_MAX_QUERIES, _MAX_CLUSTERED = 40, 20_000


class Query(NamedTuple):
    """A crop's row in the pool, and the size of its cluster of refused crops."""

    row: int
    stands_for: int


def choose_queries(outputs: PoolOutputs) -> list[Query]:
    """The crop nearest to each k-means centre of the refused ones, largest cluster first.

    Crops that the model calls unknown are mostly garbage, and count only if there are few others.
    """
    refused = ~outputs.pseudo_labels.acceptable
    doubtful = refused & (outputs.pseudo_labels.decision != Decision.NO_KNOWN_SIGN)
    candidates = np.flatnonzero(doubtful if doubtful.sum() >= _MAX_QUERIES else refused)
    if len(candidates) <= _MAX_QUERIES:
        return [Query(index, 1) for index in candidates.tolist()]
    points = l2_normalise(outputs.pool.embedding[candidates])
    centres, _ = vq.kmeans(points[:_MAX_CLUSTERED], _MAX_QUERIES, iter=1, seed=0)
    cluster, distance = vq.vq(points, centres)
    sizes = np.bincount(cluster)
    queries = []
    for each in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        nearest = np.where(cluster == each, distance, np.inf).argmin()
        queries.append(Query(int(candidates[nearest]), int(sizes[each])))
    return queries
