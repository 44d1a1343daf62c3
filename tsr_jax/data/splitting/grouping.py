"""Groups pictures whose tracks are not given: copies of one picture, and runs of frames.

Joining too much costs little, since a group only has to stay on one side of a split. So weak signs
of a run count, as long as they leave something to hold out.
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
# The least plain correlation of near-duplicates.
_DUPLICATE = 0.985
# Neighbours in a series of names that are also alike count as this many links.
_VOTES_OF_A_SERIES = 20
# Two groups join if the links between them weigh this much for each member of the smaller one.
_PULLS = tuple(0.06 * 1.6**x for x in range(15))
# Different signs pull less than this, unless they are so few that all are each other's nearest.
_PULL_OF_FRAMES, _FEW = 0.5, 20


@dataclasses.dataclass(frozen=True)
class Links:
    """What ties the pictures of one class, or the scenes of one data set, to each other.

    Attributes:
        copies: Pairs that are named as copies of one picture.
        duplicates: Pairs whose pixels are nearly the same.
        alike: Pairs that may be frames of one thing, with `weights` for how likely that is.
        to_next: For each picture in a series, how like the next one it is.
    """

    count: int
    copies: Pairs
    duplicates: Pairs
    series: Sequence[frame_names.Series]
    alike: Pairs
    weights: Float[np.ndarray, " pairs"]
    to_next: Float[np.ndarray, " n"]

    @classmethod
    def among(
        cls,
        names: Sequence[str],
        pixels: Callable[[np.ndarray], Squares],
        min_alike: float,
        *,
        mirrored: bool = False,
    ) -> Self:
        """Links each picture to its nearest, by pixels and by name.

        Args:
            min_alike: The whitened correlation that a link needs.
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
        near, in_series = similarity.neighbours(whitened), chained(x.members for x in series)
        pairs = np.concatenate([near, in_series], 1)
        cosines = similarity.cosines(whitened, pairs)
        votes = np.repeat([1, _VOTES_OF_A_SERIES], [near.shape[1], in_series.shape[1]])
        duplicates = pairs[:, similarity.cosines(plain, pairs) >= _DUPLICATE] % count
        copies, kept = equal(originals), cosines >= min_alike
        weights = (votes * cosines**3)[kept]
        to_next = np.zeros(count)
        to_next[in_series[0]] = cosines[near.shape[1] :]
        return cls(count, copies, duplicates, series, pairs[:, kept] % count, weights, to_next)

    def groups(
        self, certain: Sequence[Pairs], share: float, max_share: float, *, may_cut: bool = False
    ) -> Groups:
        """Groups from which `share` can be held out, in groups of up to `max_share`.

        `certain` pairs are never parted. If too little could be held out, the other ties give way:
        first the runs that are too long, and then the weakest links. Links as strong as those
        of frames give way only if `may_cut`.
        """
        most = max_share * self.count + 1e-9
        named = [x.members for x in self.series if x.are_frames or x.is_named]
        short = [x for x in named if len(x) <= most]
        long = [x.members for x in self.series if x.are_frames and len(x.members) > most]
        pulls = [x for x in _PULLS if may_cut or self.count <= _FEW or x < _PULL_OF_FRAMES]
        attempts = [(short + long, _PULLS[0]), *((short, x) for x in pulls)][not long :]
        if not may_cut and (blocks := self._blocks(share)):
            attempts.insert(bool(long), (short + blocks, _PULLS[0]))
        for runs, pull in attempts:
            groups = self._merged(components(self.count, *certain, chained(runs)), pull)
            sizes = np.bincount(groups)
            if sizes[sizes <= most].sum() >= min(2 * share, max_share) * self.count:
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

    def _merged(self, groups: Groups, min_pull: float) -> Groups:
        """Agglomerates in rounds. In each, groups that are each other's first choice join."""
        # Whole weights add up the same in any order.
        pairs, weights = groups[self.alike], np.rint(1000 * self.weights)
        while True:
            sizes = np.bincount(groups)
            graph = sparse.coo_array((weights, tuple(np.sort(pairs, 0))), (len(sizes),) * 2)
            graph = graph.tocsr().tocoo()
            pairs = np.stack(graph.coords)
            kept = pairs[0] != pairs[1]
            pairs, weights = pairs[:, kept], graph.data[kept]
            pull = weights / 1000 / sizes[pairs].min(0)
            strong = np.flatnonzero(pull >= min_pull)
            if not len(strong):
                return groups
            order = np.argsort(-weights[strong] / sizes[pairs[:, strong]].prod(0), kind="stable")
            ranked, places = pairs[:, strong[order]], np.arange(len(strong))
            first = np.full(len(sizes), len(strong))
            np.minimum.at(first, ranked.ravel(), np.tile(places, 2))
            joined = components(len(sizes), ranked[:, (first[ranked] == places).all(0)])
            groups, pairs = joined[groups], joined[pairs]


def equal(keys: Iterable[Hashable]) -> Pairs:
    """Pairs each place with the first that has its key. An empty key has no equal."""
    firsts: dict[Hashable, int] = {}
    indices = (i if x == "" else firsts.setdefault(x, i) for i, x in enumerate(keys))
    found = np.fromiter(indices, int)
    return np.stack([np.arange(len(found)), found])


def chained(runs: Iterable[Int[np.ndarray, " k"]]) -> Pairs:
    return np.concatenate([np.zeros((2, 0), int), *([x[:-1], x[1:]] for x in runs)], 1)


def components(count: int, *pairs: Pairs) -> Groups:
    links = np.concatenate(pairs, 1)
    graph = sparse.csr_array((np.ones(links.shape[1]), tuple(links)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
