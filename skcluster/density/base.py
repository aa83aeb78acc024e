"""What the density-based clusterers share: the score."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcluster._core.clusterer import MetricClusterer, weights_to_score
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._neighbors import Among
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._table import NOISE
from skcluster.density.measures import density_separation
from skcluster.density.repeats import core_distances


class DensityClusterer(MetricClusterer):
    """A clusterer whose clusters are dense regions of any shape."""

    _weights: Floats  # what each training row adds to the density round it
    _needed: float  # the weight that makes a neighbourhood dense

    def score(self, X: TableLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Rate the clustering on ``X`` by density separation, from -1 to 1; higher is better.

        It compares the space between clusters with the spacing of the rows inside them, whatever
        their shape. See :ref:`dbscan`.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or (n_rows, n_samples) if precomputed
            The training rows, or held-out ones.
        y : ignored
            Not used. Pipelines pass it.
        sample_weight : array of shape (n_rows,), optional
            How much each of these rows counts in the mean. For the training rows, it defaults to
            the weights of the fit.

        Returns
        -------
        float
            The score; 0 for fewer than two clusters.
        """
        self._require_labels("score")
        sample_weight = weights_to_score(self, X, sample_weight)
        new = self._read_new(X).weighted("sample_weight", sample_weight)
        if not all(new.source.shape):
            return 0.0
        labels = self.labels_[new.kept] if new.is_training else self._label(new)
        new = self._complete(new)
        neighbors, is_column = new.neighbors(), self._metric_labels != NOISE
        own_cluster = Among(self.labels_[is_column], labels, own=True)
        other_cores = Among(self._core_labels(), labels, own=False)
        weights = self._weights[is_column]
        sparseness = core_distances(new, neighbors, weights, self._needed, own_cluster)
        to_other_cores = neighbors.core_distances(np.ones(len(weights)), 1, other_cores)
        return density_separation(labels, sparseness, to_other_cores, new.weights_or_ones)

    def _complete(self, new: Dissimilarities) -> Dissimilarities:
        """A fit that saw only R's dissimilarities of incomplete rows is continued by R's rule."""
        encoded = new.encoded
        if self._completed_rows is not None or encoded is None or new.observed is None:
            return super()._complete(new)
        return new if encoded.lack_values(encoded.training_rows) else super()._complete(new)

    @abstractmethod
    def _core_labels(self) -> Integers:
        """For each column of what :meth:`_read_new` returns, its cluster if it is core, or -1."""
