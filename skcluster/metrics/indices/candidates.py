"""The partitions that are being compared, with their statistics computed once, on demand."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._runtime.arrays import Floats, Integers
from skcluster.distance.base import NoCoordinates
from skcluster.metrics.indices import ranks
from skcluster.metrics.indices.abstention import Abstention, Inapplicable
from skcluster.metrics.indices.scatter import Scatter
from skcluster.metrics.pairs import Pairs, summarise_pairs

#: Clusters other points by the same method, for the same numbers of clusters.
Recluster: TypeAlias = Callable[[Floats], Mapping[int, Integers]]

#: Returns the gap statistic and its standard error for each number of clusters.
GapCurve: TypeAlias = Callable[[], Mapping[int, tuple[float, float]]]


class Candidates:
    """Partitions by their number of clusters. ``ks`` may be picked; the others are neighbours."""

    def __init__(
        self,
        space: Dissimilarities,
        labels: Mapping[int, Integers],
        ks: list[int],
        recluster: Recluster | None = None,
        gap_curve: GapCurve | None = None,
    ) -> None:
        self.space, self.ks = space, ks
        self.labels = {1: np.zeros(len(space), np.intp), **labels}
        self._recluster, self._gap_curve = recluster, gap_curve
        self.memo: dict[str, Any] = {}  # for a formula's own intermediate results
        self._scatters: dict[int, Scatter] = {}
        self._concordances: dict[int, ranks.Concordance] = {}

    def labels_at(self, k: int) -> Integers:
        if k not in self.labels:
            raise Abstention(f"needs the partition into {k} clusters")
        return self.labels[k]

    @property
    def points(self) -> Floats:
        try:
            return self.space.coordinates
        except NoCoordinates as reason:
            raise Inapplicable(f"needs coordinates, and {reason}") from None

    def scatter(self, k: int) -> Scatter:
        if k not in self._scatters:
            self._scatters[k] = Scatter(self.points, self.labels_at(k))
        return self._scatters[k]

    def regular_scatters(self, k: int) -> tuple[Scatter, Scatter]:
        """The total and the within scatter. The total is checked first, to blame the true cause."""
        total = self.scatter(1)
        _ = total.regular_matrix
        return total, self.scatter(k)

    def pairs(self, k: int) -> Pairs:
        self.labels_at(k)
        return self._pairs[k]

    def concordance(self, k: int) -> ranks.Concordance:
        if k not in self._concordances:
            self._concordances[k] = self._ranked.concordance(self.labels_at(k))
        return self._concordances[k]

    @cached_property
    def sorted_dissimilarities(self) -> Floats:
        return ranks.sorted_dissimilarities(self.space)

    @cached_property
    def are_nested(self) -> bool:
        """Whether each partition comes from the one before by splitting one cluster."""
        return all(
            len(np.unique(self.labels[k] * (k + 1) + self.labels[k + 1])) == k + 1
            and self.labels[k].max() + 1 == self.labels[k + 1].max() == k
            for k in self.ks
            if k + 1 in self.labels
        )

    @cached_property
    def gap_curve(self) -> Mapping[int, tuple[float, float]]:
        _ = self.points
        if self._gap_curve is None:
            raise Inapplicable("needs the clusterer itself")
        return self._gap_curve()

    def recluster(self, points: Floats) -> Mapping[int, Integers]:
        if self._recluster is None:
            raise Inapplicable("needs the clusterer itself")
        return self._recluster(points)

    @cached_property
    def _pairs(self) -> dict[int, Pairs]:
        summaries = summarise_pairs(self.space, list(self.labels.values()))
        return dict(zip(self.labels, summaries, strict=True))

    @cached_property
    def _ranked(self) -> ranks.RankedPairs:
        return ranks.ranked_pairs(self.space)
