"""Fuzzy c-means."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import check_number, warn
from skcluster._runtime.memory import allocate
from skcluster._runtime.threads import chunks
from skcluster.fuzzy.cmeans_kernels import Columns, Fit, iterate, memberships
from skcluster.fuzzy.fuzzifier import check_fuzzifier, describe_memberships, fit_apart
from skcluster.partition.centers import cluster_means
from skcluster.partition.centroid_base import CentroidClusterer

_CELLS_PER_PART = 2**22  # memberships held at once to label rows


class FuzzyCMeans(CentroidClusterer):
    """Fuzzy c-means, as R's ``cmeans``: each row is shared among the clusters.

    It minimises the sum of squared distances to the centres, each weighted by the row's membership
    to the power ``m``. A row's label is its largest membership. See :ref:`cmeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    m : float or "auto", default="auto"
        The fuzzifier, above 1. Near 1 the result is that of k-means; too high, the centres
        collapse onto one another. ``"auto"`` is the first of 2, 1.5, 1.25, ... at which they don't.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features), default="k-means++"
        The starting centres.
    n_init : int, default=3
        The number of starts, of which the best is kept; one if ``init`` is an array.
    max_iter : int, default=1000
        The most rounds in each start.
    tol : float, default=1e-8
        Stop when a round lowers the objective by less than this share.
    random_state : int, RandomState or None, default=None
        Seeds the starts.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show progress bars if true.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row's largest membership.
    membership_ : ndarray of shape (n_samples, n_clusters)
        Each row's memberships, which sum to 1.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    objective_ : float
        The weighted sum of squares. R's ``withinerror`` is its mean over rows.
    partition_coefficient_ : float
        The mean sum of a row's squared memberships: 1 if crisp, 1 / n_clusters if wholly fuzzy.
    m_ : float
        The fuzzifier that was used.
    n_iter_ : int
        The number of rounds in the best start.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> from skcluster import FuzzyCMeans
    >>> model = FuzzyCMeans(2, init=[[0], [9]]).fit([[0], [1], [2], [8], [9], [10]])
    >>> model.predict_proba([[1], [4], [5]]).round(2)
    array([[1.  , 0.  ],
           [0.74, 0.26],
           [0.5 , 0.5 ]])
    """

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

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the centres and the memberships.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows of numbers, without gaps.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_fuzzifier(self.m)
        check_number("tol", self.tol, 0)
        rows = self._check_and_read(X)
        out, columns, starts = self._allocate(rows), Columns.of(rows), self._starts(rows)

        def fit_at(m: float) -> tuple[Fit, Floats]:
            def run(centers: Floats, n_threads: int) -> tuple[float, Fit]:
                result = iterate(columns, centers, m, self.max_iter, self.tol, n_threads)
                return result.objective, result

            best = self._best_run(rows, starts, run)
            return best, memberships(columns, best.centers, m, out, self.n_jobs)

        self.m_, best, self.membership_ = fit_apart(self.m, fit_at)
        self.objective_, self.n_iter_ = best.objective, best.n_iter
        self.partition_coefficient_ = float(np.einsum("ij,ij", out, out) / len(out))
        labels = out.argmax(axis=1)
        self._set_centers(rows, best.centers, labels, cluster_means(rows, labels, self.n_clusters))
        if not best.converged:
            warn(
                f"FuzzyCMeans had not converged after max_iter={self.max_iter} rounds. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
            )
        return self

    def predict_proba(self, X: TableLike) -> Floats:
        """Compute each row's memberships, from the fitted centres.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            Memberships that sum to 1 in each row.
        """
        return self._memberships(self._read_new(X))

    def _memberships(self, rows: Floats) -> Floats:
        out = self._allocate(rows, len(self._centers))
        return memberships(Columns.of(rows), self._centers, self.m_, out, self.n_jobs)

    def _label(self, rows: Floats) -> Integers:
        parts = chunks(len(rows), _CELLS_PER_PART // len(self._centers) + 1)
        return np.concatenate([self._memberships(rows[part]).argmax(axis=1) for part in parts])

    def _allocate(self, rows: Floats, n_clusters: int | None = None) -> Floats:
        shape = len(rows), n_clusters or self.n_clusters
        return allocate(shape, "The table of memberships", "Use fewer rows or fewer clusters.")

    def _cluster_figures(self) -> dict[str, Any]:
        return describe_memberships(self.membership_)
