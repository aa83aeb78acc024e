"""Mahalanobis distance, as Euclidean distance between whitened rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skcluster._runtime.arrays import Floats, Rows, TableLike
from skcluster._runtime.memory import allocate
from skcluster._table import (
    Table,
    learn_numeric_schema,
    open_table,
    read_values,
    require_complete,
    require_dense,
    require_no_overflow,
    warn_of_row_counters,
)
from skcluster.distance.base import Distance
from skcluster.distance.source import Source
from skcluster.distance.vector_kernels import Product
from skcluster.distance.vector_sources import MinkowskiSource, RowLayout

_NAME = "Mahalanobis distance"

# A direction with less than this share of the largest variance is rounding error, as left by
# a column that is the sum of others.
_RANK_TOLERANCE = 1e-12


class MahalanobisDistance(Distance):
    """Distance that allows for the columns' variances and correlations.

    Units, constant columns and columns that are combinations of others change nothing.

    Parameters
    ----------
    covariance : array of shape (n_features, n_features) or estimator, default=None
        The covariance matrix, or a scikit-learn covariance estimator such as ``MinCovDet()``,
        which is cloned and fitted. By default the sample covariance, with divisor n - 1.
    location : array of shape (n_features,), default=None
        The centre for :meth:`mahalanobis`. By default the estimator's location, or the mean.
    squared : bool, default=False
        Whether :meth:`transform` gives squared distances, as R's ``mahalanobis`` does.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Show a progress bar if true.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_features, n_features)
        The covariance matrix.
    location_ : ndarray of shape (n_features,)
        The centre.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        Their names, if they are all strings.

    Examples
    --------
    >>> from skcluster import MahalanobisDistance
    >>> X = [[0, 0], [2, 0], [0, 200], [2, 200], [1, 100]]
    >>> distance = MahalanobisDistance().fit(X)
    >>> distance.transform(X[:1]).round(2)
    array([[0.  , 2.  , 2.  , 2.83, 1.41]])
    >>> distance.mahalanobis([[4, 100]]).round(2)
    array([9.])
    """

    def __init__(
        self,
        *,
        covariance: ArrayLike | BaseEstimator | None = None,
        location: ArrayLike | None = None,
        squared: bool = False,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.covariance = covariance
        self.location = location
        self.squared = squared
        self.n_jobs = n_jobs
        self.verbose = verbose

    def mahalanobis(self, X: TableLike) -> Floats:
        """Compute each row's squared distance to ``location_``.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows,)
            Squared distances, whatever ``squared`` is.
        """
        check_is_fitted(self, "_rows")
        return np.square(self._encode(open_table(self, X, reset=False))).sum(axis=1)

    def _learn(self, table: Table) -> Rows:
        self._schema = learn_numeric_schema(table, _NAME, "Use Gower's distance, or drop them.")
        values = self._read(table)
        warn_of_row_counters(table, values)
        n_features = values.shape[1]
        location = values.mean(axis=0)
        if self.covariance is None:
            self.covariance_ = _sample_covariance(values)
        elif isinstance(self.covariance, BaseEstimator):
            estimator = clone(self.covariance).fit(values)
            self.covariance_, location = estimator.covariance_, estimator.location_
        else:
            self.covariance_ = _given("covariance", self.covariance, (n_features, n_features))
        if self.location is not None:
            location = _given("location", self.location, (n_features,))
        self.location_ = location
        self._axes = _whitening_axes(self.covariance_)
        return self._whiten(values)

    def _encode(self, table: Table) -> Rows:
        return self._whiten(self._read(table))

    def _compare(self, rows: Rows) -> Source:
        return MinkowskiSource(rows, self._rows, rooted=not self.squared)

    def _points(self, source: Any) -> Floats:
        return source.left

    def _read(self, table: Table) -> Floats:
        require_dense(table, _NAME)
        values = read_values(table, self._schema)
        require_complete(table, values, _NAME, "Fill it with an imputer, or use Gower's distance.")
        require_no_overflow(table, values, values.size)
        return values

    def _whiten(self, values: Floats) -> Floats:
        # Not a BLAS product, whose rounding of a row depends on the rest of the batch.
        layout = RowLayout(values - self.location_, self._axes)
        return layout.fold(Product(), slice(0, len(values)), slice(0, len(self._axes)))


def _sample_covariance(values: Floats) -> Floats:
    n_samples, n_features = values.shape
    centred = values - values[0]  # makes a constant column exactly zero
    n_varying = centred.any(axis=0).sum()
    if n_samples == 1 or (
        n_samples <= n_varying and np.linalg.matrix_rank(centred) == n_samples - 1
    ):
        raise ValueError(
            f"With {n_samples} sample(s) and {n_features} columns, the sample covariance puts all "
            "rows equally far apart. Use fewer columns, or pass covariance=LedoitWolf()."
        )
    centred -= centred.mean(axis=0)
    scatter = allocate((n_features, n_features), "The covariance matrix", "Use fewer columns.")
    np.matmul(centred.T, centred, out=scatter)
    return np.divide(scatter, n_samples - 1, out=scatter)


def _whitening_axes(covariance: Floats) -> Floats:
    """Return rows ``W`` such that ``W.T @ W`` is a generalised inverse that ignores units."""
    spreads = np.sqrt(abs(np.diag(covariance)))
    scales = np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)
    correlation = covariance * scales * scales[:, None]
    variances, axes = np.linalg.eigh(correlation)
    if not np.allclose(correlation, correlation.T) or variances[0] < -1e-6 * abs(variances[-1]):
        raise ValueError("covariance must be symmetric and positive semi-definite.")
    kept = variances > _RANK_TOLERANCE * variances[-1]
    if not kept.any():
        return np.zeros((1, len(covariance)))
    return (axes[:, kept] / np.sqrt(variances[kept])).T * scales


def _given(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    array = np.array(value, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(
            f"{name} must be finite and have shape {shape} to match the table; "
            f"got shape {array.shape}."
        )
    return array
