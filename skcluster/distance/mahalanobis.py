"""Mahalanobis distance, as Euclidean distance between whitened rows."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcluster._runtime.arrays import Floats, Integers, Rows, TableLike
from skcluster._runtime.memory import allocate
from skcluster._table import (
    Table,
    align_columns,
    as_table,
    blank_rows,
    compress,
    learn_numeric_schema,
    open_table,
    read_values,
    require_complete,
    require_dense,
    require_no_overflow,
    require_no_underflow,
    require_some_row,
    warn_of_row_counters,
)
from skcluster._table.counts import counts_of, repeated_rows
from skcluster.distance.base import Distance
from skcluster.distance.source import Source
from skcluster.distance.vector_kernels import Product
from skcluster.distance.vector_sources import MinkowskiSource, RowLayout

_NAME = "Mahalanobis distance"

# A direction with less than this share of the largest variance is rounding error, as left by
# a column that is the sum of others.
_RANK_TOLERANCE = 1e-12
_FAR = 1000  # typical deviations


class MahalanobisDistance(Distance):
    """Distance that allows for the columns' variances and correlations.

    The result does not depend on the columns' units. Constant columns, and columns that are
    combinations of others, have no effect.

    Parameters
    ----------
    covariance : array of shape (n_features, n_features) or estimator, default=None
        The covariance matrix, or a scikit-learn estimator of it, which is cloned and fitted. By
        default it is the sample covariance, with divisor n - 1. Try ``MinCovDet()`` if there are
        outliers, and ``LedoitWolf()`` if there are few rows for each column. A labelled matrix is
        matched to the columns by name.
    location : array of shape (n_features,), default=None
        The centre for :meth:`mahalanobis`. By default the estimator's location, or the mean.
    squared : bool, default=False
        Whether :meth:`transform` gives squared distances, as R's ``mahalanobis`` does.
    n_jobs : int, default=-1
        The number of threads; -1 uses every core. It never changes the result.
    verbose : int, default=0
        Pass 1 to show a progress bar.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_features, n_features)
        The covariance matrix.
    location_ : ndarray of shape (n_features,)
        The centre.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of str
        The columns' names, if they are all strings.

    References
    ----------
    - De Maesschalck, Jouan-Rimbaud and Massart (2000). The Mahalanobis distance. *Chemometrics and
      Intelligent Laboratory Systems* 50.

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
        values = self._read(open_table(self, X, reset=False))
        return np.square(self._whiten(values - self.location_)).sum(axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags

    def learn(self, table: Table) -> Rows:
        self._schema = learn_numeric_schema(table, _NAME, "Use Gower's distance, or drop them.")
        rows = self._read(table)
        require_some_row(kept := ~blank_rows(rows))
        values, n_features = compress(rows, kept), rows.shape[1]
        warn_of_row_counters(table, values)
        names = table.column_names if table.is_frame else None
        # One of the values, and a central one: a constant becomes 0, and no far row takes digits.
        self._origin = np.quantile(values[:: 1 + len(values) // 1024], 0.5, axis=0, method="lower")
        counts = None if table.weights is None else counts_of(table)[kept]
        location = np.average(values, axis=0, weights=counts)
        if self.covariance is None:
            require_no_underflow(table, values, each_column=True)
            self.covariance_ = _sample_covariance(values - self._origin, counts)
        elif isinstance(self.covariance, BaseEstimator):
            require_no_underflow(table, values, each_column=True)
            estimator = clone(self.covariance).fit(_repeated(values, counts, self.covariance))
            self.covariance_, location = estimator.covariance_, estimator.location_
        else:
            self.covariance_ = _given("covariance", self.covariance, names, (n_features,) * 2)
        if self.location is not None:
            location = _given("location", self.location, names, (n_features,))
        self.location_ = location
        self._axes = _whitening_axes(self.covariance_)
        if self.covariance is None or isinstance(self.covariance, BaseEstimator):
            weighed = np.where(counts_of(table)[:, None] > 0, rows - self._origin, np.nan)
            _require_no_hidden_axes(table, weighed, len(self._axes))
        return self._whiten(rows - self._origin)

    def encode(self, table: Table) -> Rows:
        return self._whiten(self._read(table) - self._origin)

    def compare(self, rows: Rows, training_rows: Rows) -> Source:
        return MinkowskiSource(rows, training_rows, rooted=not self.squared)

    def coordinates(self, source: Any) -> Floats:
        return source.left

    def fit_partitions(self, parts: Any, sample: Integers) -> Self:
        """The sample covariance is that of all the rows."""
        self.fit(rows := parts.take(sample))
        if self.covariance is not None:
            return self
        n, sums, products = parts.sum(self._moments)
        return self.set_params(covariance=(products - np.outer(sums, sums) / n) / (n - 1)).fit(rows)

    def _moments(self, part: TableLike) -> tuple[int, Floats, Floats]:
        values = self._read(as_table(part))
        centred = values[~blank_rows(values)] - self._origin
        return len(centred), centred.sum(axis=0), centred.T @ centred

    def _read(self, table: Table) -> Floats:
        require_dense(table, _NAME)
        values = read_values(table, self._schema)
        require_complete(table, values, _NAME, "Fill it with an imputer, or use Gower's distance.")
        require_no_overflow(table, values, values.size)
        return values

    def _whiten(self, offsets: Floats) -> Floats:
        # Not a BLAS product, whose rounding of a row depends on the rest of the batch.
        everything = slice(0, len(offsets)), slice(0, len(self._axes))
        return RowLayout(offsets, self._axes).fold(Product(), *everything)


def _require_no_hidden_axes(table: Table, offsets: Floats, n_axes: int) -> None:
    """Refuse a row so far out that the variation of the others passes for rounding error."""
    rows = np.flatnonzero(~blank_rows(offsets))
    columns = np.flatnonzero(offsets[rows].any(axis=0))
    if n_axes >= len(columns):
        return
    scaled = offsets[np.ix_(rows, columns)]
    scaled /= [np.quantile(abs(each[each != 0]), 0.5, method="lower") for each in scaled.T]
    lengths = abs(scaled).max(axis=1)
    is_far = lengths > _FAR
    # A far row, drawn in towards a central one, spans the same axes and hides none.
    drawn_in = (scaled - scaled[lengths.argmin()]) / np.where(is_far, lengths, 1)[:, None]
    if is_far.any() and len(_whitening_axes(drawn_in.T @ drawn_in)) > n_axes:
        row, column = rows[lengths.argmax()], columns[abs(scaled[lengths.argmax()]).argmax()]
        raise ValueError(
            f"The value at {table.cell(row, column)} is so far from the rest that their covariance "
            "is lost to rounding. Drop that row."
        )


def _repeated(values: Floats, counts: Floats | None, estimator: BaseEstimator) -> Floats:
    """scikit-learn's estimators of covariance take no weights."""
    if counts is None or (counts == 1).all():
        return values
    rows = repeated_rows(counts)
    if len(rows) != round(counts.sum()):
        raise ValueError(
            f"{type(estimator).__name__} cannot weigh rows, and these weights cannot be turned "
            "into repeats. Leave covariance at None, or pass the matrix itself."
        )
    return values[rows]


def _sample_covariance(centred: Floats, counts: Floats | None) -> Floats:
    n_samples, n_features = centred.shape
    n_varying = centred.any(axis=0).sum()
    n_observations = n_samples if counts is None else counts.sum()
    if n_observations <= 1 or (
        n_samples <= n_varying and np.linalg.matrix_rank(centred - centred[0]) == n_samples - 1
    ):
        raise ValueError(
            f"With {n_samples} sample(s) and {n_features} columns, the sample covariance puts all "
            "rows equally far apart. Use fewer columns, or pass covariance=LedoitWolf()."
        )
    centred -= np.average(centred, axis=0, weights=counts)
    if counts is not None:
        centred *= np.sqrt(counts)[:, None]
    scatter = allocate((n_features, n_features), "The covariance matrix", "Use fewer columns.")
    np.matmul(centred.T, centred, out=scatter)
    return np.divide(scatter, n_observations - 1, out=scatter)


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


def _given(name: str, value: Any, names: pd.Index | None, shape: tuple[int, ...]) -> Floats:
    array = np.array(align_columns(name, value, names), dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(
            f"{name} must be finite and have shape {shape} to match the table; "
            f"got shape {array.shape}."
        )
    return array
