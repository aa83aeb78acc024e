"""Fuzzy c-means."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skcluster._core.fuzzifier import Tally, check_fuzzifier, fit_apart
from skcluster._core.means import cluster_means, cluster_sums, sums_of_squares
from skcluster._core.offers import Offers
from skcluster._core.partitions import lazy_on_dask
from skcluster._core.weights import Sizes
from skcluster._runtime.arrays import Floats, Integers, Rows, TableLike
from skcluster._runtime.checks import check_number, warn_of_no_convergence
from skcluster._runtime.memory import allocate
from skcluster._runtime.threads import chunks
from skcluster._state import all_or_nothing
from skcluster._table import expand, is_dask
from skcluster.centroid.base import CentroidClusterer
from skcluster.centroid.cmeans_kernels import Columns, Fit, iterate, memberships, weighted_sums

_CELLS_PER_PART = 2**22  # memberships held at once to label rows
_FEWEST_SPARSE_COLUMNS = 4


class FuzzyCMeans(CentroidClusterer):
    """Fuzzy c-means, as R's ``cmeans``: each row is shared among the clusters.

    It minimises the sum of squared distances to the centres. Each distance is weighted by the row's
    membership in that cluster, raised to the power ``m``. A row's label is the cluster in which its
    membership is largest. See :ref:`cmeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. If you do not know it, try 2 to 15 with
        :class:`~skcluster.selection.ClusterCountSearch`.
    m : float or "auto", default="auto"
        How fuzzy the clusters are; above 1. Try 1.1 to 2. Near 1 each row belongs to one cluster,
        and if it is too high the clusters become identical. ``"auto"`` tries 2, 1.5, 1.25 and so
        on, and keeps the first that gives distinct clusters.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features), default="k-means++"
        The starting centres. With ``"k-means++"`` the order of the rows does not matter.
    n_init : int, default=3
        The number of starts. The best is kept. Try 10 for many clusters or a low ``m``. If ``init``
        is an array, there is one start.
    max_iter : int, default=1000
        The maximum number of iterations in each start. Raise it if the fit warns that it has not
        converged.
    tol : float, default=1e-8
        Stop when an iteration lowers the objective by less than this fraction. The default seldom
        needs changing.
    random_state : int, RandomState or None, default=None
        Seeds the random starts. Pass an integer to get the same result each time.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Pass 1 to show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row's largest membership.
    membership_ : ndarray of shape (n_samples, n_clusters)
        Each row's memberships, which sum to 1. After a fit on Dask it is a Dask array, and is not
        pickled.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    objective_ : float
        The weighted sum of squares. R's ``withinerror`` is its mean over rows.
    partition_coefficient_ : float
        How crisp the memberships are: 1 if each row is wholly in one cluster, and 1 / n_clusters if
        each is shared equally. It is the mean sum of a row's squared memberships.
    m_ : float
        The value of ``m`` that was used.
    n_iter_ : int
        The number of iterations in the best start.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        The columns' names, if they are all strings.

    References
    ----------
    - Bezdek, Ehrlich and Full (1984). FCM: the fuzzy c-means clustering algorithm. *Computers &
      Geosciences* 10.

    Examples
    --------
    >>> from skcluster import FuzzyCMeans
    >>> model = FuzzyCMeans(2, init=[[0], [9]]).fit([[0], [1], [2], [8], [9], [10]])
    >>> model.predict_proba([[1], [4], [5]]).round(2)
    array([[1.  , 0.  ],
           [0.74, 0.26],
           [0.5 , 0.5 ]])
    """

    offers = Offers(centers=True, memberships=True, probabilities=True)
    _NOT_FOR_PREDICT = ("membership_", "_means")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | str = "auto",
        init: str | ArrayLike = "k-means++",
        n_init: int = 3,
        max_iter: int = 1000,
        tol: float = 1e-8,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: TableLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres and the memberships.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows of numbers without missing values: dense, sparse or a Dask collection.
        y : ignored
            Not used. Pipelines pass it.
        sample_weight : array of shape (n_samples,), optional
            How many observations each row stands for, such as a count or a survey weight. See
            :ref:`weights`.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_fuzzifier(self.m)
        check_number("tol", self.tol, 0)
        self._check_counts()
        best, tally = (self._fit_partitions if is_dask(X) else self._fit_rows)(X, sample_weight)
        self.objective_, self.n_iter_ = best.objective, best.n_iter
        self.partition_coefficient_, self._figures = tally.partition_coefficient, tally.figures
        if is_dask(X):
            self.membership_ = self.predict_proba(X)
        if not best.converged:
            warn_of_no_convergence(self, "iterations")
        return self

    @lazy_on_dask
    def predict_proba(self, X: TableLike) -> Floats:
        """Compute each row's memberships, from the fitted centres.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit. A sparse matrix needs at least four columns.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            Memberships that sum to 1 in each row.
        """
        rows, kept, _ = self._read_new(X)
        # check_estimator passes such a matrix, and then needs a classifier's result or a refusal.
        if sparse.issparse(rows) and rows.shape[1] < _FEWEST_SPARSE_COLUMNS:
            raise ValueError(
                f"predict_proba takes sparse input only with {_FEWEST_SPARSE_COLUMNS} or more "
                "columns. Convert this matrix with X.toarray()."
            )
        return expand(self._memberships(rows), kept, np.nan)

    def __getstate__(self) -> dict[str, Any]:
        """A lazy ``membership_`` belongs to its cluster, and is not stored."""
        return {key: value for key, value in super().__getstate__().items() if not is_dask(value)}

    @property
    def _n_memberships(self) -> int:
        return len(self._centers)

    def _fit_rows(self, X: TableLike, sample_weight: Any) -> tuple[Fit, Tally]:
        k = self._count(training := self._read_rows(X, sample_weight))
        rows, weights = training.rows, training.weights
        out, columns, starts = (
            self._allocate(rows, k),
            Columns.of(rows, weights),
            self._starts(training),
        )

        def fit_at(m: float) -> tuple[Fit, Tally]:
            def run(centers: Floats, n_threads: int) -> tuple[float, Fit]:
                return self._iterate(partial(weighted_sums, columns, m, n_threads), centers)

            best = self._best_run(rows, starts, run)
            return best, Tally.of(
                memberships(columns, best.centers, m, out, self.n_jobs), columns.weights
            )

        self.m_, best, tally = fit_apart(self.m, fit_at)
        self._store_centers(training, best.centers, labels := out.argmax(axis=1))
        self.membership_ = training.restore(out, self._memberships, np.nan)
        self._means = cluster_means(rows, labels, k, weights)
        squares = sums_of_squares(rows, labels, self._means, weights)
        self._spreads = Sizes.of(labels, weights, k).mean_of(squares)
        return best, tally

    def _fit_partitions(self, X: TableLike, sample_weight: Any) -> tuple[Fit, Tally]:
        parts, sample = self._read_partitions(X, sample_weight)
        columns, starts = parts.convert(Columns.of), self._starts(sample)

        def fit_at(m: float) -> tuple[Fit, Tally]:
            def run(centers: Floats, n_threads: int) -> tuple[float, Fit]:
                return self._iterate(partial(columns.sum, weighted_sums, m, 1), centers)

            best = self._best_run(parts, starts, run)
            return best, Tally(*columns.sum(_tally, best.centers, m))

        self.m_, best, tally = fit_apart(self.m, fit_at)
        labels, sums = zip(*parts.map(_labels_and_sums, best.centers, self.m_), strict=True)
        self._store_centers(sample, best.centers, np.concatenate(labels))
        sizes = np.maximum(tally.sizes, 1)
        self._means = np.sum(sums, axis=0) / sizes[:, None]
        self._spreads = np.sum(parts.map(_squares, self._means, each=labels), axis=0) / sizes
        return best, tally

    def _iterate(self, sums_at: Callable[[Floats], list], centers: Floats) -> tuple[float, Fit]:
        fit = iterate(sums_at, centers, self.max_iter, self.tol)
        return fit.objective, fit

    def _memberships(self, rows: Rows) -> Floats:
        out = self._allocate(rows, len(self._centers))
        return memberships(Columns.of(rows), self._centers, self.m_, out, self.n_jobs)

    def _label(self, rows: Rows) -> Integers:
        parts = chunks(rows.shape[0], _CELLS_PER_PART // len(self._centers) + 1)
        return np.concatenate([self._memberships(rows[part]).argmax(axis=1) for part in parts])

    def _allocate(self, rows: Rows, n_clusters: int) -> Floats:
        shape = rows.shape[0], n_clusters
        return allocate(shape, "The table of memberships", "Use fewer rows or fewer clusters.")

    def _cluster_figures(self) -> dict[str, Any]:
        return self._figures


def _shares(columns: Columns, centers: Floats, m: float) -> Floats:
    return memberships(columns, centers, m, np.empty((columns.n_samples, len(centers))), 1)


def _tally(columns: Columns, centers: Floats, m: float) -> Tally:
    return Tally.of(_shares(columns, centers, m))


def _labels_and_sums(rows: Rows, centers: Floats, m: float) -> tuple[Integers, Floats]:
    labels = _shares(Columns.of(rows), centers, m).argmax(axis=1)
    return labels, cluster_sums(rows, labels, len(centers))[0]


def _squares(rows: Rows, means: Floats, labels: Integers) -> Floats:
    return sums_of_squares(rows, labels, means)
