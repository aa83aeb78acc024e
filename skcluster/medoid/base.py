"""What PAM and CLARA share: rows go to their nearest medoid, the one in the lowest row on ties."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from skcluster._core.clusterer import MetricClusterer, number_by_first_appearance
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._neighbors import nearest_rows
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.memory import allocate
from skcluster.distance.source import Source, nearest_columns
from skcluster.distance.storage import fill_full

_FAR = 1e6


class Partition(NamedTuple):
    """Rows grouped round medoids, and numbered by first appearance."""

    labels: Integers
    medoids: Integers  # the row of each cluster's
    distances: Floats  # from each row to its own

    @classmethod
    def of(cls, medoids: Integers, slots: Integers, distances: Floats) -> "Partition":
        """``slots`` are the places in ``medoids`` of the rows' nearest."""
        slots[medoids] = np.arange(len(medoids))  # even if another medoid is at 0 too
        labels, slot_of_label = number_by_first_appearance(slots)
        return cls(labels, medoids[slot_of_label], distances)

    def figures(self, weights: Floats) -> dict[str, Any]:
        radii = np.zeros(len(self.medoids))
        np.maximum.at(radii, self.labels, self.distances * (weights > 0))
        means = np.bincount(self.labels, self.distances * weights) / np.bincount(
            self.labels, weights
        )
        return {"max_diss": radii, "av_diss": means}


def nearest_medoids(
    to_medoids: Source, farthest: float, n_jobs: int | None
) -> tuple[Integers, Floats]:
    """Each row's nearest column, and how far it is: ``farthest`` if nothing can be compared."""
    slots, distances = nearest_columns(to_medoids, n_jobs)
    return slots, np.where(np.isinf(distances), farthest, distances)


def total_cost(
    to_medoids: Source, farthest: float, n_jobs: int | None, weights: Floats | float = 1
) -> float:
    """The sum over the rows. One far beyond every sample is capped, or it would absorb the rest."""
    distances = nearest_medoids(to_medoids, farthest, n_jobs)[1]
    return float((np.minimum(distances, _FAR * farthest or np.inf, out=distances) * weights).sum())


def assign(training: Dissimilarities, medoids: Integers, farthest: float) -> Partition:
    medoids = np.sort(medoids)
    return Partition.of(
        medoids, *nearest_medoids(training.streamed(medoids), farthest, training.n_jobs)
    )


class MedoidClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricClusterer):
    """The methods of a fitted PAM or CLARA."""

    _figures: dict[str, Any]

    _NOT_FOR_PREDICT = ("medoid_indices_", "cluster_centers_", "_figures")

    def transform(self, X: TableLike) -> Floats:
        """Compute each row's dissimilarity to each medoid.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or (n_rows, n_samples) if precomputed
            Rows with the columns seen at fit, or their dissimilarities to the training rows.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            One column for each cluster; NaN for a row with no values.
        """
        new, medoids = self._read_new(X), self._medoid_columns
        out = allocate((len(new), len(medoids)), "The result", "Transform fewer rows at a time.")
        new.reduce(lambda source: fill_full(source, out, self.n_jobs), medoids)
        return new.expand(out, np.nan)

    def compact(self) -> Self:
        model = super().compact()
        model._medoid_columns = np.argsort(np.argsort(self._medoid_columns))
        return model

    def _rows_for_predict(self) -> Integers:
        return super()._rows_for_predict()[np.sort(self._medoid_columns)]

    def _label(self, new: Dissimilarities) -> Integers:
        by_row = np.argsort(self._medoid_columns)
        return by_row[nearest_rows(new.streamed(self._medoid_columns[by_row]), self.n_jobs)]

    def _cluster_figures(self) -> dict[str, Any]:
        return self._figures

    def _store_medoids(self, training: Dissimilarities, found: Partition, farthest: float) -> None:
        assert training.table is not None
        self._store(training, found.labels, farthest)
        self._medoid_columns, self._n_features_out = found.medoids, len(found.medoids)
        self.medoid_indices_ = training.positions[found.medoids]
        self.cluster_centers_ = training.table.take_original(self.medoid_indices_)
        self.inertia_ = float((found.distances * training.weights_or_ones).sum())
        self._figures = {
            "medoid": training.table.row_names[self.medoid_indices_].tolist(),
            **found.figures(training.weights_or_ones),
        }
