"""Density-based clustering with noise.

Ester, Kriegel, Sander and Xu (1996), "A density-based algorithm for discovering clusters in large
spatial databases with noise".
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcluster._core.clusterer import MetricClusterer, number_by_first_appearance
from skcluster._neighbors import Among, Neighbors, neighbors_of
from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_integer, check_number, check_weights
from skcluster._table import Table
from skcluster.density.measures import density_separation, radius_at_knee
from skcluster.distance.resolve import Metric
from skcluster.distance.source import Source

_ROUNDING = 1e-10  # fifty weights of 0.1 make 5, in whatever order they are added


class DBSCAN(MetricClusterer):
    """Clusters of any shape, as dense regions with noise between them.

    A row is *core* if at least ``min_samples`` rows, itself included, are within ``eps``. Core rows
    within ``eps`` of each other share a cluster. Any other row, new ones too, joins the
    lowest-numbered cluster with a core row within ``eps``, or is noise. The labels are those of
    scikit-learn and of R's ``dbscan`` package, in memory linear in the rows. See :ref:`dbscan`.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        The radius of a neighbourhood. ``"auto"`` is 1.25 times the knee of the sorted distances at
        which the rows become core.
    min_samples : int, default=5
        The number, or total weight, of rows that makes a neighbourhood dense.
    metric : str, distance transformer or callable, default="auto"
        Euclidean if every column is numeric, else Gower. See :ref:`metric` for the other forms.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show progress bars if true.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in the order of their first core rows; -1 is noise.
    core_sample_indices_ : ndarray
        The positions of the core rows.
    eps_ : float
        The radius that was used.
    metric_ : distance transformer
        The fitted distance.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> from skcluster import DBSCAN
    >>> model = DBSCAN(1.5, min_samples=3).fit([[0], [1], [2], [7], [10], [11], [12]])
    >>> model.labels_
    array([ 0,  0,  0, -1,  1,  1,  1])
    >>> model.predict([[2.4], [5]])
    array([ 0, -1])
    """

    def __init__(
        self,
        eps: float | str = "auto",
        *,
        min_samples: int = 5,
        metric: Metric = "auto",
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: TableLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
            The rows, or their dissimilarities, square or condensed.
        y : ignored
            Present for pipelines.
        sample_weight : array of shape (n_samples,), optional
            How many rows each row counts as; at least 0.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.eps != "auto":
            check_number("eps, unless 'auto',", self.eps, 0, inclusive=False)
        check_integer("min_samples", self.min_samples, 1)
        table = self._open_training(X)
        weights = check_weights("sample_weight", sample_weight, table.shape[0], allow_zero=True)
        neighbors = neighbors_of(self._fit_metric(table), self.n_jobs, self.verbose)
        self._weights, self._needed = weights, self.min_samples * (1 - _ROUNDING)

        if self.eps == "auto":
            core_distances = neighbors.core_distances(weights, self._needed)
            self.eps_ = radius_at_knee(core_distances, weights)
            is_core = core_distances <= self.eps_
        else:
            self.eps_ = float(self.eps)
            is_core = neighbors.is_core(self.eps_, weights, self._needed)
        labels = np.full(len(weights), -1)
        labels[is_core] = number_by_first_appearance(neighbors.components(self.eps_, is_core))[0]
        labels[~is_core] = neighbors.lowest_label(self.eps_, labels, ~is_core)
        neighbors.warn_of_undefined(table.row_names)
        self.core_sample_indices_, self.labels_ = np.flatnonzero(is_core), labels
        return self

    def score(self, X: TableLike, y: Any = None) -> float:
        """Rate the clustering on ``X`` by density separation, from -1 to 1; higher is better.

        It compares the gaps between clusters with the spacing of the rows inside them, whatever
        their shape. See :ref:`dbscan`.

        Parameters
        ----------
        X : table of shape (n_rows, n_features), or (n_rows, n_samples) if precomputed
            The training rows, or held-out ones.
        y : ignored
            Present for pipelines.

        Returns
        -------
        float
            The score; 0 for fewer than two clusters.
        """
        neighbors, labels = self._search(*self._open_new(X))
        own_cluster = Among(self.labels_, labels, own=True)
        other_cores = Among(self._core_labels(), labels, own=False)
        sparseness = neighbors.core_distances(self._weights, self._needed, own_cluster)
        to_other_cores = neighbors.core_distances(np.ones(len(self.labels_)), 1, other_cores)
        return density_separation(labels, sparseness, to_other_cores)

    def _predict(self, table: Table, source: Source) -> Integers:
        return self._search(table, source)[1]

    def _search(self, table: Table, source: Source) -> tuple[Neighbors, Integers]:
        neighbors = neighbors_of(source, self.n_jobs)
        labels = neighbors.lowest_label(
            self.eps_, self._core_labels(), np.ones(table.shape[0], bool)
        )
        neighbors.warn_of_undefined(table.row_names)
        return neighbors, labels

    def _core_labels(self) -> Integers:
        labels = np.full(len(self.labels_), -1)
        labels[self.core_sample_indices_] = self.labels_[self.core_sample_indices_]
        return labels

    def _cluster_figures(self) -> dict[str, Any]:
        return {"core": np.bincount(self.labels_[self.core_sample_indices_])}
