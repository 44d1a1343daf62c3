"""Finds the crops that are most worth labelling by hand."""

from typing import NamedTuple

import numpy as np
from scipy.cluster import vq

from tsr_jax.signs.adaptation.learner import Look
from tsr_jax.signs.adaptation.mahalanobis import l2_normalise
from tsr_jax.signs.adaptation.selection import Decision

_MAX_QUERIES, _MAX_CLUSTERED = 40, 20_000


class Query(NamedTuple):
    """A crop's place in the pool, and the number of refused crops that are like it."""

    place: int
    stands_for: int


def worth_labelling(look: Look) -> list[Query]:
    """The most typical crop of each cluster of refused ones, with the largest clusters first.

    What the model would call unknown is mostly garbage, and is asked about only for want of more.
    """
    refused = ~look.verdicts.acceptable
    doubtful = refused & (look.verdicts.fate != Decision.NO_KNOWN_SIGN)
    candidates = np.flatnonzero(doubtful if doubtful.sum() >= _MAX_QUERIES else refused)
    if len(candidates) <= _MAX_QUERIES:
        return [Query(index, 1) for index in candidates.tolist()]
    points = l2_normalise(look.pool.embedding[candidates])
    centres, _ = vq.kmeans(points[:_MAX_CLUSTERED], _MAX_QUERIES, iter=1, seed=0)
    cluster, distance = vq.vq(points, centres)
    sizes = np.bincount(cluster)
    queries = []
    for each in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        nearest = np.where(cluster == each, distance, np.inf).argmin()
        queries.append(Query(int(candidates[nearest]), int(sizes[each])))
    return queries
