"""Medoids for long tables, from samples.

Kaufman and Rousseeuw (1990), "Finding groups in data", chapter 3.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from skcluster._base import require_summable
from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_integer, draw_seed
from skcluster._runtime.memory import require_memory
from skcluster._runtime.progress import SILENT, progress_bar
from skcluster.distance.resolve import Metric
from skcluster.distance.source import Source, distinct_rows
from skcluster.distance.storage import fill_symmetric
from skcluster.distance.table import Table
from skcluster.distance.undefined import WatchedSource
from skcluster.partition import medoid_search
from skcluster.partition.medoid_base import MedoidClusterer


class CLARA(MedoidClusterer):
    """Medoids for tables too long for PAM, as R's ``clara`` finds them, on any metric.

    It searches several samples for medoids, each sample holding the best ones so far, and keeps
    those that suit the whole table best. Time and memory are linear in the rows. See :ref:`clara`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    metric : str, distance transformer or callable, default="auto"
        Euclidean if every column is numeric, else Gower. See :ref:`metric` for the other forms.
    n_draws : int, default=5
        The number of samples.
    sample_size : int, default=None
        The rows in each; by default 1,000 + 40 * n_clusters, where R takes 40 + 2 * n_clusters.
        A table no longer than that gets PAM's own result.
    random_state : int, RandomState or None, default=None
        Seeds the samples.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show a progress bar if true.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in order of first appearance.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position of each cluster's medoid.
    cluster_centers_ : table of shape (n_clusters, n_features)
        Those rows, in the form in which ``X`` came.
    inertia_ : float
        The sum of all rows' dissimilarities to their medoids.
    metric_ : distance transformer
        The fitted distance.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skcluster import CLARA
    >>> X, _ = make_blobs(30_000, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    >>> CLARA(3, random_state=0).fit(X).summary()["size"].tolist()
    [10000, 10000, 10000]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Metric = "auto",
        n_draws: int = 5,
        sample_size: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.n_draws = n_draws
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the medoids.

        Parameters
        ----------
        X : table of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed
            The rows, or their dissimilarities, square or condensed.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X)

    def _check_parameters(self) -> int:
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("n_draws", self.n_draws, 1)
        if self.sample_size is not None:
            check_integer("sample_size", self.sample_size, self.n_clusters + 1)
        return self.n_clusters

    def _rows_per_sample(self, table: Table) -> int:
        return min(self.sample_size or 1000 + 40 * self.n_clusters, table.shape[0])

    def _require_room(self, table: Table) -> None:
        size = self._rows_per_sample(table)
        require_memory(8 * size**2, f"A sample of {size:,} rows", "Lower sample_size.")

    def _prepare(self, table: Table, source: Source) -> None:
        """Nothing is the same for every number of clusters."""

    def _finish(self, table: Table, source: Source, prepared: None) -> None:
        n_samples, size = table.shape[0], self._rows_per_sample(table)
        random = np.random.default_rng(draw_seed(self.random_state))
        watched, self._farthest = WatchedSource(source), 0.0
        # Starting from distinct rows keeps a sample of repeats from giving one medoid twice.
        best, least = distinct_rows(source, self.n_clusters), np.inf
        n_draws = self.n_draws if size < n_samples else 1
        with progress_bar(self.verbose, "Samples", n_draws) as progress:
            for draw in range(n_draws):
                drawn = np.concatenate([best, random.choice(n_samples, size, replace=False)])
                rows = np.sort(pd.unique(drawn)[:size])
                start = np.searchsorted(rows, best) if draw else None
                medoids = np.sort(rows[self._search(watched, rows, start)])
                if not draw or not np.array_equal(medoids, best):
                    cost = self._assign(source, medoids)[1].sum()
                    best, least = (medoids, cost) if cost < least else (best, least)
                progress.update(1)
        self._set_medoids(table, source, best)
        between = watched.take(self.medoid_indices_, self.medoid_indices_)
        apart = fill_symmetric(between, np.empty(between.shape), 1)
        np.fill_diagonal(apart, np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            self._figures["isolation"] = self._figures["max_diss"] / np.fmin.reduce(apart)
        watched.warn_of_undefined(table.row_names, training=True)

    def _search(self, watched: WatchedSource, rows: Integers, start: Integers | None) -> Integers:
        """PAM on a sample: from BUILD the first time, and then from the best medoids so far."""
        matrix = fill_symmetric(watched.take(rows, rows), np.empty((len(rows),) * 2), self.n_jobs)
        self._farthest = farthest = require_summable(watched.largest)
        if watched.met_undefined:
            self._farthest = farthest = farthest or 1.0
            np.fmin(matrix, farthest, out=matrix)
        if start is not None:
            state = medoid_search.assign(matrix, start, farthest)
            return medoid_search.swap_eagerly(matrix, state, None, SILENT).medoids
        built = medoid_search.build(matrix, self.n_clusters, farthest, self.n_jobs, SILENT)
        state = medoid_search.assign(matrix, built, farthest)
        return medoid_search.swap_best(matrix, state, None, self.n_jobs, SILENT).medoids
