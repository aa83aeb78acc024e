"""What the tree-building estimators share: attributes, cuts and labels for new rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skcluster._core.clusterer import PartitionClusterer, SharedWork, number_by_first_appearance
from skcluster._neighbors.merges import Merges
from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_integer, check_number
from skcluster._table import Table
from skcluster.distance.source import Source
from skcluster.hierarchy import tree

_DEFAULT_N_CLUSTERS = 2


class TreeClusterer(PartitionClusterer):
    """A clusterer that builds a whole tree, and takes its labels from one cut."""

    n_clusters: int | None
    distance_threshold: float | None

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
        check_is_fitted(self, "linkage_matrix_")
        if n_clusters is None and height is not None:
            check_number("height", height, 0)
            n_clusters = tree.count_clusters_at(self.linkage_matrix_, height)
        elif n_clusters is None or height is not None:
            raise ValueError("Give either n_clusters or height.")
        check_integer("n_clusters", n_clusters, 1)
        n_samples = len(self.linkage_matrix_) + 1
        if n_clusters > n_samples:
            raise ValueError(f"n_clusters={n_clusters} is more than the tree's {n_samples} rows.")
        return number_by_first_appearance(tree.top_nodes(self.linkage_matrix_, n_clusters))[0]

    def _check_parameters(self) -> int:
        if self.distance_threshold is None:
            check_integer("n_clusters", self.n_clusters, 1)
            return self.n_clusters or 1
        check_number("distance_threshold", self.distance_threshold, 0)
        if self.n_clusters not in (None, _DEFAULT_N_CLUSTERS):
            raise ValueError(
                f"n_clusters={self.n_clusters} and distance_threshold={self.distance_threshold} "
                "ask for different cuts. Set one of them to None."
            )
        return 1

    def _finish(self, table: Table, source: Source, merges: Merges) -> None:
        if not np.isfinite(merges.heights).all():
            raise ValueError("The merge heights overflow. Rescale the data.")
        self.linkage_matrix_ = tree.linkage_matrix(merges)
        self._row_names = table.row_names.tolist() if table.is_frame else None
        self.children_ = self.linkage_matrix_[:, :2].astype(np.intp)
        self.distances_ = merges.heights
        self.coefficient_ = tree.structure_coefficient(self.linkage_matrix_)
        by_count = self.distance_threshold is None
        labels = self.cut(self.n_clusters if by_count else None, self.distance_threshold)
        self.n_clusters_ = int(labels.max()) + 1
        self._set_labels(labels, source)

    def _share(self, X: TableLike, n_clusters: int) -> SharedWork:
        if self.distance_threshold is not None:
            raise ValueError("A search over n_clusters needs distance_threshold=None.")
        return super()._share(X, n_clusters)

    def _row_index(self) -> pd.Index:
        return pd.Index(self._row_names or range(len(self.labels_)))

    def _label(self, source: Source) -> Integers:
        return self.labels_[self._nearest(source)]

    def _cluster_figures(self) -> dict[str, Any]:
        _, nodes = number_by_first_appearance(
            tree.top_nodes(self.linkage_matrix_, self.n_clusters_)
        )
        complete, joins = tree.node_heights(self.linkage_matrix_)
        return {"height": complete[nodes], "joins_at": joins[nodes]}
