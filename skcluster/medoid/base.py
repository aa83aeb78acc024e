"""What PAM and CLARA share: rows go to their nearest medoid, the one in the lowest row on ties."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from skcluster._core.clusterer import MetricClusterer, number_by_first_appearance
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.offers import Offers
from skcluster._neighbors import nearest_rows
from skcluster._runtime.arrays import Floats, Integers, Rows, TableLike
from skcluster._runtime.memory import allocate
from skcluster._table import compress
from skcluster.distance.source import ALL, Selection, Source, nearest_columns
from skcluster.distance.storage import fill_full
from skcluster.medoid.rows import MatrixRows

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


def prefer_complete(matrix: MatrixRows, medoids: Integers, rows: Dissimilarities) -> Integers:
    """Replace a medoid that has fewer values than most of its cluster by the best of those.

    A completed row can be central by its donors' values, and would show users only its own.
    """
    if (observed := rows.observed) is None:
        return medoids
    medoids, n_values = medoids.copy(), observed.sum(axis=1)
    to_medoids, places = matrix.locate(medoids)
    slots = to_medoids[places].argmin(axis=0)
    slots[medoids] = np.arange(len(medoids))
    for slot, medoid in enumerate(medoids):
        weights = matrix.weights * (slots == slot)
        usual = np.quantile(n_values, 0.5, weights=weights, method="inverted_cdf")
        if n_values[medoid] < usual:
            candidates = np.flatnonzero((slots == slot) & (n_values >= usual))
            medoids[slot] = min(candidates.tolist(), key=lambda row: matrix.row(row) @ weights)
    return medoids


def complete_medoids(training: Dissimilarities, medoids: Integers) -> Rows:
    """Their encoded rows, completed; None if they are complete."""
    encoded = training.encoded
    if encoded is None:
        return None
    rows = encoded.rows[training.positions[medoids]]
    completed = encoded.complete(rows, training.n_jobs)
    return None if completed is rows else completed


def to_medoids(
    rows: Dissimilarities, medoids: Integers, completed: Rows
) -> tuple[Dissimilarities, Selection]:
    """The dissimilarities, and their columns, by which rows choose a medoid.

    Only the medoids are completed. A row stands for no other, so it is judged by its own values.
    """
    if completed is None or rows.encoded is None:
        return rows, medoids
    return rows.between(compress(rows.encoded.rows, rows.kept), completed), ALL


def assign(training: Dissimilarities, medoids: Integers, farthest: float) -> Partition:
    medoids = np.sort(medoids)
    rows, columns = to_medoids(training, medoids, complete_medoids(training, medoids))
    nearest = nearest_medoids(rows.streamed(columns), farthest, training.n_jobs)
    return Partition.of(medoids, *nearest)


class MedoidClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricClusterer):
    """The methods of a fitted PAM or CLARA."""

    _figures: dict[str, Any]

    offers = Offers(medoids=True)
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
        new, columns = to_medoids(self._read_new(X), self._medoid_columns, self._completed_medoids)
        shape = len(new), len(self._medoid_columns)
        out = allocate(shape, "The result", "Transform fewer rows at a time.")
        return new.expand(fill_full(new.defined(columns), out, self.n_jobs), np.nan)

    def compact(self) -> Self:
        model = super().compact()
        model._medoid_columns = np.argsort(np.argsort(self._medoid_columns))
        return model

    def _rows_for_predict(self) -> Integers:
        return super()._rows_for_predict()[np.sort(self._medoid_columns)]

    def _label(self, new: Dissimilarities) -> Integers:
        by_row = np.argsort(self._medoid_columns)
        completed = None if self._completed_medoids is None else self._completed_medoids[by_row]
        new, columns = to_medoids(new, self._medoid_columns[by_row], completed)
        return by_row[nearest_rows(new.streamed(columns), self.n_jobs)]

    def _cluster_figures(self) -> dict[str, Any]:
        return self._figures

    def _store_medoids(self, training: Dissimilarities, found: Partition, farthest: float) -> None:
        assert training.table is not None
        self._store(training, found.labels, farthest)
        self._medoid_columns, self._n_features_out = found.medoids, len(found.medoids)
        self._completed_medoids = complete_medoids(training, found.medoids)
        self.medoid_indices_ = training.positions[found.medoids]
        self.cluster_centers_ = training.table.take_original(self.medoid_indices_)
        self.inertia_ = float((found.distances * training.weights_or_ones).sum())
        self._figures = {
            "medoid": training.table.row_names[self.medoid_indices_].tolist(),
            **found.figures(training.weights_or_ones),
        }
