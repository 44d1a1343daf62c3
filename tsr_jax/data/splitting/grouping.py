"""Clusters images that have no track ids into near-duplicates and runs of video frames.

Merging too much costs little, since a group only has to stay on one side of a split. So weak
evidence of a run counts, as long as it leaves something to hold out.
"""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse import csgraph

from tsr_jax.data.splitting import frame_names, similarity
from tsr_jax.data.splitting.similarity import Pairs, Squares

Groups = Int[np.ndarray, " n"]
# The minimum cosine between the plain thumbnails of near-duplicates.
_MIN_DUPLICATE_COSINE = 0.985
# The weight of an edge between consecutive file names, relative to a nearest-neighbour edge.
_SERIES_WEIGHT = 20
# Thresholds to try on linkage: the edge weight between two groups, per member of the smaller.
_LINKAGES = tuple(0.06 * 1.6**x for x in range(15))
# Different signs have a linkage under this, unless so few that all are nearest neighbours.
_FRAME_LINKAGE, _FEW = 0.5, 20


@dataclasses.dataclass(frozen=True)
class SimilarityGraph:
    """The similarity graph of the crops of one class, or of the scenes of one data set.

    Attributes:
        copies: Pairs that are named as copies of one picture.
        duplicates: Pairs that are perceptual near-duplicates.
        edges: Pairs that may be frames of one thing, with `weights` for how likely that is.
        to_next: For each image in a series, its cosine with the next one.
    """

    count: int
    copies: Pairs
    duplicates: Pairs
    series: Sequence[frame_names.Series]
    edges: Pairs
    weights: Float[np.ndarray, " pairs"]
    to_next: Float[np.ndarray, " n"]

    @classmethod
    def among(
        cls,
        names: Sequence[str],
        pixels: Callable[[np.ndarray], Squares],
        min_cosine: float,
        *,
        mirrored: bool = False,
    ) -> Self:
        """Links each image to its nearest neighbours, and to the next in its series of names.

        Args:
            min_cosine: The cosine between whitened embeddings that an edge needs.
            mirrored: Whether to compare with the others' mirror images too.
        """
        count = len(names)

        def both_ways(rows: np.ndarray) -> Squares:
            read = pixels(rows % count)
            read[rows >= count] = read[rows >= count, :, ::-1]
            return read

        plain, whitened = similarity.embed(both_ways, count * (1 + mirrored))
        originals = list(map(frame_names.original, names))
        series = list(frame_names.series(originals))
        near, in_series = similarity.neighbours(whitened), chain_pairs(x.members for x in series)
        pairs = np.concatenate([near, in_series], 1)
        cosines = similarity.cosines(whitened, pairs)
        votes = np.repeat([1, _SERIES_WEIGHT], [near.shape[1], in_series.shape[1]])
        duplicates = pairs[:, similarity.cosines(plain, pairs) >= _MIN_DUPLICATE_COSINE] % count
        copies, kept = equal_pairs(originals), cosines >= min_cosine
        weights = (votes * cosines**3)[kept]
        to_next = np.zeros(count)
        to_next[in_series[0]] = cosines[near.shape[1] :]
        return cls(count, copies, duplicates, series, pairs[:, kept] % count, weights, to_next)

    def groups(
        self, certain: Sequence[Pairs], share: float, max_share: float, *, may_cut: bool = False
    ) -> Groups:
        """Groups from which `share` can be held out, in groups of up to `max_share`.

        `certain` pairs are never separated. If too little could be held out, other edges are cut:
        first the runs that are too long, and then the weakest edges. Edges as strong as those
        between frames are cut only if `may_cut`.
        """
        max_size = max_share * self.count + 1e-9
        named = [x.members for x in self.series if x.are_frames or x.is_named]
        short = [x for x in named if len(x) <= max_size]
        long = [x.members for x in self.series if x.are_frames and len(x.members) > max_size]
        linkages = [x for x in _LINKAGES if may_cut or self.count <= _FEW or x < _FRAME_LINKAGE]
        attempts = [(short + long, _LINKAGES[0]), *((short, x) for x in linkages)][not long :]
        if not may_cut and (blocks := self._blocks(share)):
            attempts.insert(bool(long), (short + blocks, _LINKAGES[0]))
        for runs, linkage in attempts:
            groups = self._merged(components(self.count, *certain, chain_pairs(runs)), linkage)
            sizes = np.bincount(groups)
            if sizes[sizes <= max_size].sum() >= min(2 * share, max_share) * self.count:
                break
        return groups

    def _blocks(self, share: float) -> list[Int[np.ndarray, " k"]]:
        """Cuts each long series where neighbours differ most, into parts that could be held out.

        Running numbers may hide runs of frames, and a block can split those only at its ends.
        """
        size, blocks = round(share * self.count), []
        for members in (x.members for x in self.series if len(x.members) > 2 * size >= _FEW):
            start = 0
            while len(members) - start > 3 * size // 2:
                ends = members[start + size // 2 : start + 3 * size // 2]
                end = start + size // 2 + int(self.to_next[ends].argmin()) + 1
                blocks.append(members[start:end])
                start = end
            blocks.append(members[start:])
        return blocks

    def _merged(self, groups: Groups, min_linkage: float) -> Groups:
        """Agglomerative clustering: in each round, mutual nearest groups merge."""
        # Integer weights sum exactly in any order.
        pairs, weights = groups[self.edges], np.rint(1000 * self.weights)
        while True:
            sizes = np.bincount(groups)
            graph = sparse.coo_array((weights, tuple(np.sort(pairs, 0))), (len(sizes),) * 2)
            graph = graph.tocsr().tocoo()
            pairs = np.stack(graph.coords)
            kept = pairs[0] != pairs[1]
            pairs, weights = pairs[:, kept], graph.data[kept]
            linkage = weights / 1000 / sizes[pairs].min(0)
            strong = np.flatnonzero(linkage >= min_linkage)
            if not len(strong):
                return groups
            order = np.argsort(-weights[strong] / sizes[pairs[:, strong]].prod(0), kind="stable")
            ranked, ranks = pairs[:, strong[order]], np.arange(len(strong))
            first = np.full(len(sizes), len(strong))
            np.minimum.at(first, ranked.ravel(), np.tile(ranks, 2))
            joined = components(len(sizes), ranked[:, (first[ranked] == ranks).all(0)])
            groups, pairs = joined[groups], joined[pairs]


def equal_pairs(keys: Iterable[Hashable]) -> Pairs:
    """Pairs each index with the first that has its key. An empty key matches no other."""
    firsts: dict[Hashable, int] = {}
    indices = (i if x == "" else firsts.setdefault(x, i) for i, x in enumerate(keys))
    found = np.fromiter(indices, int)
    return np.stack([np.arange(len(found)), found])


def chain_pairs(runs: Iterable[Int[np.ndarray, " k"]]) -> Pairs:
    return np.concatenate([np.zeros((2, 0), int), *([x[:-1], x[1:]] for x in runs)], 1)


def components(count: int, *pairs: Pairs) -> Groups:
    links = np.concatenate(pairs, 1)
    graph = sparse.csr_array((np.ones(links.shape[1]), tuple(links)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
