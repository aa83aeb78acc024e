"""Medoids for long tables, from samples.

Kaufman and Rousseeuw (1990), "Finding groups in data", chapter 3.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from skcluster._core.clusterer import require_distinct_rows, require_summable
from skcluster._core.partitions import Partitions
from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_integer, draw_seed
from skcluster._runtime.memory import require_memory
from skcluster._runtime.progress import SILENT, progress_bar
from skcluster._table import Table, as_table, is_dask, record_columns
from skcluster.distance.resolve import Metric
from skcluster.distance.source import Source, distinct_rows
from skcluster.distance.storage import fill_symmetric
from skcluster.distance.undefined import WatchedSource
from skcluster.medoid import distributed as remote
from skcluster.medoid import search as medoid_search
from skcluster.medoid.base import MedoidClusterer
from skcluster.medoid.rows import StoredRows

_ROWS_LEARNT_FROM = 5000  # of a Dask collection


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
            The rows, or their dissimilarities, square or condensed. The rows may be a Dask
            collection.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit_partitions(X) if is_dask(X) else self._fit(X)

    def _check_parameters(self) -> int:
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("n_draws", self.n_draws, 1)
        if self.sample_size is not None:
            check_integer("sample_size", self.sample_size, self.n_clusters + 1)
        return self.n_clusters

    def _rows_per_sample(self, n_samples: int) -> int:
        size = min(self.sample_size or 1000 + 40 * self.n_clusters, n_samples)
        require_memory(8 * size**2, f"A sample of {size:,} rows", "Lower sample_size.")
        return size

    def _require_room(self, table: Table) -> None:
        self._rows_per_sample(table.shape[0])

    def _prepare(self, table: Table, source: Source) -> None:
        """Nothing is the same for every number of clusters."""

    def _finish(self, table: Table, source: Source, prepared: None) -> None:
        watched = WatchedSource(source)
        best = self._draw(
            table.shape[0],
            distinct_rows(source, self.n_clusters),
            among=lambda rows: watched.take(rows, rows),
            cost=lambda medoids: self._assign(source, medoids)[1].sum(),
        )
        self._sample_labels: Integers | None = None
        self._finish_with(table, source, best)
        self._add_isolation(source)
        watched.warn_of_undefined(table.row_names, training=True)

    def _fit_partitions(self, X: TableLike) -> Self:
        k = self._check_parameters()
        if self.metric == "precomputed":
            raise ValueError("On Dask, CLARA needs the rows themselves, not metric='precomputed'.")
        parts = Partitions.of(X)
        # A seed of its own leaves the draws as they are in memory.
        sample = parts.sample(_ROWS_LEARNT_FROM, seed=0)
        distance = remote.learn_metric(parts, self.metric, sample)

        def fetch(rows: Integers) -> Table:
            return as_table(parts.take(rows))

        def among(rows: Integers) -> WatchedSource:
            return WatchedSource(distance._among(fetch(rows)))

        def on_workers(function: Callable, medoids: Integers) -> list:
            return parts.map(function, remote.towards(distance, fetch(medoids)), self._farthest)

        first = remote.first_distinct_rows(parts, distance, k)
        require_distinct_rows(distance._among(fetch(first)), k)
        best = self._draw(len(parts), first, among, lambda rows: sum(on_workers(remote.cost, rows)))
        slots, distances = map(np.concatenate, zip(*on_workers(remote.assign, best), strict=True))
        slots[best] = np.arange(k)

        table = fetch(kept := np.union1d(sample, best))
        record_columns(self, table)
        self.metric_ = remote.towards(distance, table)
        labels = self._set_medoids(table, kept, best, slots, distances)
        self._sample_labels = labels[kept]
        self._set_labels(labels, self.metric_._training_source())
        self._add_isolation(self.metric_._training_source())
        return self

    def _kept_labels(self) -> Integers:
        return self.labels_ if self._sample_labels is None else self._sample_labels

    def _for_workers(self) -> Self:
        model = super()._for_workers()
        model.labels_ = np.empty(0, np.intp)  # as long as the data, and not needed
        return model

    def _draw(
        self,
        n_samples: int,
        first: Integers,
        among: Callable[[Integers], WatchedSource],
        cost: Callable[[Integers], float],
    ) -> Integers:
        """Find the medoids. With the ``first`` distinct rows in it, no sample has too few."""
        size, self._farthest = self._rows_per_sample(n_samples), 0.0
        random = np.random.default_rng(draw_seed(self.random_state))
        best, least = first, np.inf
        n_draws = self.n_draws if size < n_samples else 1
        with progress_bar(self.verbose, "Samples", n_draws) as progress:
            for draw in range(n_draws):
                drawn = np.concatenate([best, random.choice(n_samples, size, replace=False)])
                rows = np.sort(pd.unique(drawn)[:size])
                start = np.searchsorted(rows, best) if draw else None
                medoids = np.sort(rows[self._search(among(rows), start)])
                is_new = not draw or not np.array_equal(medoids, best)
                if is_new and (total := cost(medoids)) < least:
                    best, least = medoids, total
                progress.update(1)
        return best

    def _search(self, sample: WatchedSource, start: Integers | None) -> Integers:
        """PAM on a sample: from BUILD the first time, and then from the best medoids so far."""
        matrix = fill_symmetric(sample, np.empty(sample.shape), self.n_jobs)
        largest = require_summable(sample.largest) or float(sample.met_undefined)
        self._farthest = max(self._farthest, largest)
        if sample.met_undefined:
            np.fmin(matrix, self._farthest, out=matrix)
        rows = StoredRows(matrix, self._farthest)
        if start is None:
            return medoid_search.pam(rows, self.n_clusters, self.n_jobs)
        return medoid_search.swap_eagerly(rows, start, None, self.n_jobs, SILENT).medoids

    def _add_isolation(self, source: Source) -> None:
        between = source.take(self._medoid_columns, self._medoid_columns)
        apart = fill_symmetric(between, np.empty(between.shape), 1)
        np.fill_diagonal(apart, np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            self._figures["isolation"] = self._figures["max_diss"] / np.fmin.reduce(apart)
