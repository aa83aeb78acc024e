"""What the tree-building estimators share: attributes, cuts and labels for new rows."""

from typing import Any

import numpy as np

from skcluster._core.clusterer import MetricClusterer, number_by_first_appearance
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.offers import Offers
from skcluster._neighbors.merges import Merges, leaf_order, linkage_matrix
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.checks import check_integer, check_number
from skcluster._table import NOISE, expand
from skcluster.hierarchy import tree

_DEFAULT_N_CLUSTERS = 2


class TreeClusterer(MetricClusterer):
    """A clusterer that builds a whole tree, and takes its labels from one cut."""

    n_clusters: int | None
    distance_threshold: float | None

    offers = Offers(heights=True)
    _NOT_FOR_PREDICT = ("linkage_matrix_", "children_", "distances_")

    @property
    def leaf_indices_(self) -> Integers:
        """The position in the table of each leaf. Rows with no values are not in the tree."""
        return np.flatnonzero(self.labels_ != NOISE)

    @property
    def leaf_order_(self) -> Integers:
        """The positions of the rows as the dendrogram draws them, from left to right."""
        return self.leaf_indices_[leaf_order(self.linkage_matrix_)]

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Integers:
        """Cut the fitted tree elsewhere, as R's ``cutree`` does. The estimator is unchanged.

        Parameters
        ----------
        n_clusters : int, optional
            Cut into exactly this many clusters.
        height : float, optional
            Or keep the merges up to and including this height.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels for the training rows, numbered from 0 in order of first appearance.
        """
        self._require_labels("cut")
        return expand(_cut(self.linkage_matrix_, n_clusters, height), self.labels_ != NOISE, NOISE)

    def _check_cut(self) -> int:
        """Return the fewest distinct rows that the cut needs."""
        if self.distance_threshold is None:
            return check_integer("n_clusters", self.n_clusters, 1)
        check_number("distance_threshold", self.distance_threshold, 0)
        if self.n_clusters not in (None, _DEFAULT_N_CLUSTERS):
            raise ValueError(
                f"n_clusters={self.n_clusters} and distance_threshold={self.distance_threshold} "
                "ask for different cuts. Set one of them to None."
            )
        return 1

    def _store_tree(self, training: Dissimilarities, merges: Merges) -> None:
        if not np.isfinite(merges.heights).all():
            raise ValueError("The merge heights overflow. Rescale the data.")
        matrix = linkage_matrix(merges)
        by_count = self.distance_threshold is None
        labels = _cut(matrix, self.n_clusters if by_count else None, self.distance_threshold)
        self._store(training, labels)
        self.linkage_matrix_ = matrix
        self.children_, self.distances_ = matrix[:, :2].astype(np.intp), matrix[:, 2].copy()
        self.coefficient_ = tree.structure_coefficient(matrix)
        # An incomplete row must not carry its label to where another cluster's values put it.
        self._store_completed(training, training.completed_within(labels))

    def _label(self, new: Dissimilarities) -> Integers:
        return self._label_as_nearest(new)

    def _cluster_figures(self) -> dict[str, Any]:
        _, nodes = number_by_first_appearance(
            tree.top_nodes(self.linkage_matrix_, self.n_clusters_)
        )
        complete, joins = tree.node_heights(self.linkage_matrix_)
        return {"height": complete[nodes], "joins_at": joins[nodes]}


def _cut(matrix: Floats, n_clusters: int | None, height: float | None) -> Integers:
    if n_clusters is None and height is not None:
        check_number("height", height, 0)
        n_clusters = tree.count_clusters_at(matrix, height)
    elif n_clusters is None or height is not None:
        raise ValueError("Give either n_clusters or height.")
    n_clusters = check_integer("n_clusters", n_clusters, 1)
    if n_clusters > len(matrix) + 1:
        raise ValueError(f"n_clusters={n_clusters} is more than the tree's {len(matrix) + 1} rows.")
    return number_by_first_appearance(tree.top_nodes(matrix, n_clusters))[0]
