"""What the clusterers with medoids share."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from skcluster._core.clusterer import PartitionClusterer, number_by_first_appearance
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.memory import allocate
from skcluster._table import Table
from skcluster.distance.source import Source, nearest_columns
from skcluster.distance.storage import fill_full
from skcluster.distance.undefined import WatchedSource


class MedoidClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PartitionClusterer):
    """A clusterer that labels each row by its nearest medoid, the one in the lowest row on ties."""

    def transform(self, X: TableLike) -> Floats:
        """Compute each row's dissimilarity to each medoid.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or (n_rows, n_samples) if precomputed
            Rows with the columns seen at fit, or their dissimilarities to the training rows.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            One column for each cluster.
        """
        table, source = self._open_new(X)
        watched = WatchedSource(source.take(columns=self._medoid_columns), self._farthest)
        out = allocate(watched.shape, "The result", "Transform fewer rows at a time.")
        fill_full(watched, out, self.n_jobs)
        watched.warn_of_undefined(table.row_names)
        return out

    def _label(self, source: Source) -> Integers:
        by_row = np.argsort(self._medoid_columns)
        return by_row[self._nearest(source, self._medoid_columns[by_row])]

    def _cluster_figures(self) -> dict[str, Any]:
        return self._figures

    def _assign(self, source: Source, medoids: Integers) -> tuple[Integers, Floats]:
        """Each training row's place in the sorted ``medoids``, and how far it is from it."""
        to_medoids = source.take(columns=medoids)
        slots, distances = nearest_medoids(to_medoids, self._farthest, self.n_jobs)
        slots[medoids] = np.arange(len(medoids))  # even if another medoid is at 0 too
        return slots, distances

    def _set_medoids(
        self, table: Table, rows: Integers, medoids: Integers, slots: Integers, distances: Floats
    ) -> Integers:
        """Store an assignment, and return the labels. ``table`` holds the training ``rows``."""
        labels, slot_of_label = number_by_first_appearance(slots)
        self.medoid_indices_ = medoids[slot_of_label]
        self._medoid_columns = np.searchsorted(rows, self.medoid_indices_)
        self.cluster_centers_ = table.take_original(self._medoid_columns)
        self.inertia_ = float(distances.sum())
        self._n_features_out = len(medoids)
        names = table.row_names[self._medoid_columns] if table.is_frame else self.medoid_indices_
        radii = np.zeros(len(medoids))
        np.maximum.at(radii, labels, distances)
        self._figures: dict[str, Any] = {
            "medoid": names.tolist(),
            "max_diss": radii,
            "av_diss": np.bincount(labels, distances) / np.bincount(labels),
        }
        return labels

    def _finish_with(self, table: Table, source: Source, medoids: Integers) -> None:
        rows, medoids = np.arange(table.shape[0]), np.sort(medoids)
        labels = self._set_medoids(table, rows, medoids, *self._assign(source, medoids))
        self._set_labels(labels, source)


def nearest_medoids(
    to_medoids: Source, farthest: float, n_jobs: int | None
) -> tuple[Integers, Floats]:
    """Each row's nearest column, and how far it is: ``farthest`` if nothing can be compared."""
    slots, distances = nearest_columns(WatchedSource(to_medoids, substitute=np.inf), n_jobs)
    return slots, np.where(np.isinf(distances), farthest, distances)
