"""Partitioning around medoids."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from skcluster._runtime.arrays import Integers, TableLike
from skcluster._runtime.checks import check_choice, check_integer, warn
from skcluster._runtime.memory import fits, require_memory
from skcluster._runtime.progress import progress_bar
from skcluster._table import Table
from skcluster.distance.resolve import Metric
from skcluster.distance.source import Source
from skcluster.distance.storage import scan_triangle
from skcluster.distance.undefined import WatchedSource
from skcluster.medoid import search as medoid_search
from skcluster.medoid.base import MedoidClusterer
from skcluster.medoid.rows import MatrixRows, StoredRows, StreamedRows

_MOST_OF_MEMORY = 0.8  # that the matrix may take
_MOST_ROWS_IN_MINUTES = 200_000


class PAM(MedoidClusterer):
    """Partitioning around medoids, with the result of R's ``pam``.

    It chooses ``n_clusters`` rows, the medoids, so that the sum of each row's dissimilarity to
    its nearest medoid is low. New rows join their nearest medoid too. See :ref:`pam`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    metric : str, distance transformer or callable, default="auto"
        Euclidean if every column is numeric, else Gower. See :ref:`metric` for the other forms.
    algorithm : {"pam", "fasterpam"}, default="pam"
        ``"pam"`` makes the best swap in each round, as R does. ``"fasterpam"`` makes every swap
        that helps as soon as it finds it, which is much faster for many clusters.
    init : {"build", "random"} or array of row positions, default=None
        The first medoids. By default BUILD for ``"pam"`` and random rows for ``"fasterpam"``.
    max_iter : int, default=None
        The most passes over the rows. By default it runs until no swap helps.
    random_state : int, RandomState or None, default=None
        Seeds a random start.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show progress bars if true.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered from 0 in order of first appearance.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position of each cluster's medoid.
    cluster_centers_ : table of shape (n_clusters, n_features)
        Those rows, in the form in which ``X`` came.
    inertia_ : float
        The sum of the dissimilarities to the medoids. R's ``objective`` is their mean.
    n_iter_ : int
        The number of passes.
    metric_ : distance transformer
        The fitted distance.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcluster import PAM
    >>> people = pd.DataFrame(
    ...     {"age": [20, 22, 27, 55, 58, 60], "town": ["Oslo"] * 3 + ["Rome"] * 3}
    ... )
    >>> model = PAM(2).fit(people)
    >>> model.cluster_centers_
       age  town
    1   22  Oslo
    4   58  Rome
    >>> model.predict(pd.DataFrame({"age": [None], "town": ["Rome"]}))
    array([1])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Metric = "auto",
        algorithm: str = "pam",
        init: str | ArrayLike | None = None,
        max_iter: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.algorithm = algorithm
        self.init = init
        self.max_iter = max_iter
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
        check_choice("algorithm", self.algorithm, ("pam", "fasterpam"))
        if self.max_iter is not None:
            check_integer("max_iter", self.max_iter, 0)
        return self.n_clusters

    def _require_room(self, table: Table) -> None:
        """Without room for the matrix, PAM computes its rows anew in each pass."""

    def _prepare(self, table: Table, source: Source) -> MatrixRows:
        n_samples = table.shape[0]
        if source.stored is not None or fits(8 * n_samples**2, share=_MOST_OF_MEMORY):
            return StoredRows(self._square(table, source), self._farthest)
        require_memory(32 * n_samples * self.n_clusters, f"PAM on {n_samples:,} rows", "Use CLARA.")
        if n_samples > _MOST_ROWS_IN_MINUTES:
            warn(
                f"PAM goes through all pairs of {n_samples:,} rows many times. CLARA is far faster."
            )
        watched = WatchedSource(source)
        scan_triangle(watched, self.n_jobs, self.verbose)
        self._note_farthest(watched, table.row_names)
        return StreamedRows(source, self._farthest, watched.met_undefined)

    def _finish(self, table: Table, source: Source, matrix: MatrixRows) -> None:
        self._finish_with(table, source, self._swap(matrix, self._start(matrix)))
        extremes = medoid_search.diameters_and_separations(matrix, self.labels_, self.n_jobs)
        self._figures["diameter"], self._figures["separation"] = extremes

    def _start(self, matrix: MatrixRows) -> Integers:
        init = self.init
        if init is None:
            init = "build" if self.algorithm == "pam" else "random"
        if not isinstance(init, str):
            return _given_medoids(init, self.n_clusters, len(matrix))
        check_choice("init, unless row positions,", init, ("build", "random"))
        if init == "random":
            random = check_random_state(self.random_state)
            return random.choice(len(matrix), self.n_clusters, replace=False)
        with progress_bar(self.verbose, "BUILD", self.n_clusters) as progress:
            return medoid_search.build(matrix, self.n_clusters, self.n_jobs, progress)

    def _swap(self, matrix: MatrixRows, medoids: Integers) -> Integers:
        self.n_iter_ = 0
        if self.max_iter == 0:  # R's do.swap = FALSE
            return medoids
        search = medoid_search.swap_best if self.algorithm == "pam" else medoid_search.swap_eagerly
        with progress_bar(self.verbose, "SWAP") as progress:
            found = search(matrix, medoids, self.max_iter, self.n_jobs, progress)
        self.n_iter_ = found.n_iter
        if not found.converged:
            warn(
                f"PAM was still swapping after max_iter={self.max_iter} passes. "
                "Raise it, or set it to None.",
                ConvergenceWarning,
            )
        return found.medoids


def _given_medoids(init: ArrayLike, n_clusters: int, n_samples: int) -> Integers:
    medoids = np.asarray(init)
    if (
        medoids.dtype.kind not in "iu"
        or medoids.shape != (n_clusters,)
        or len(set(medoids)) < n_clusters
        or not 0 <= medoids.min() <= medoids.max() < n_samples
    ):
        raise ValueError(
            f"init must hold n_clusters={n_clusters} different row positions from 0 to "
            f"{n_samples - 1}; got {init!r}."
        )
    return medoids.astype(np.intp)
