"""What all distance transformers share."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcluster._runtime.arrays import Floats, Integers, Rows, TableLike
from skcluster._runtime.memory import allocate
from skcluster._state import Estimator, all_or_nothing
from skcluster._table import (
    Table,
    as_table,
    learn_numeric_schema,
    open_table,
    read_values,
    record_columns,
    require_dense,
)
from skcluster.distance.reference import References
from skcluster.distance.source import Source
from skcluster.distance.storage import fill_full, fill_symmetric


class NoCoordinates(ValueError):
    """Rows have no coordinates under a metric. The message says why, after "and"."""


class Distance(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, ABC):
    """The base of every metric: a transformer from rows to dissimilarities to the training rows.

    A subclass supplies :meth:`compare`, and overrides :meth:`learn` and :meth:`encode` if it does
    not take the columns as plain numbers. It then works as any clusterer's ``metric``, and no
    matrix is formed unless the method needs one. See :ref:`own_metric`.

    Examples
    --------
    >>> from skcluster import PAM
    >>> from skcluster.distance import Distance, RowSource
    >>> class Mismatches(RowSource):
    ...     def block(self, rows, columns):
    ...         return (self.left[rows, None] != self.right[columns]).mean(axis=2)
    >>> class MismatchDistance(Distance):
    ...     def compare(self, rows, training_rows):
    ...         return Mismatches(rows, training_rows)
    >>> PAM(2, metric=MismatchDistance()).fit_predict([[1, 2], [1, 3], [7, 5], [8, 5]])
    array([0, 0, 1, 1])
    """

    n_jobs: int | None = -1
    verbose: int = 0

    #: False if no table gives coordinates, so that a fit can know its memory before it starts.
    may_have_coordinates = True

    #: Whether the encoded rows are still in the table's own columns, so that a plot may name them.
    keeps_columns = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    # What a metric declares

    def learn(self, table: Table) -> Rows:
        """Check the parameters, learn from the training table and return its encoded rows."""
        remedy = "Use Gower's distance, or drop them."
        self._schema = learn_numeric_schema(table, type(self).__name__, remedy)
        return self.encode(table)

    def encode(self, table: Table) -> Rows:
        """Turn a table into the rows that are compared; by default floats, with NaN if missing."""
        require_dense(table, type(self).__name__)
        return read_values(table, self._schema)

    @abstractmethod
    def compare(self, rows: Rows, training_rows: Rows) -> Source:
        """Return the source from some encoded rows to others."""

    def coordinates(self, source: Source) -> Floats:
        """The rows of a source as dense points, for sums of squares. Raises if there are none."""
        if source.coordinates is None or not isinstance(source.coordinates[0], np.ndarray):
            raise NoCoordinates(f"{type(self).__name__} gives none")
        return source.coordinates[0]

    def references(self, X: TableLike) -> References:
        """What draws tables like this one without clusters, for the gap, Clest and Hopkins."""
        return References(X)

    def telling_rows(self, table: Table) -> Integers:
        """The few rows of a table that a sample must not miss, if it is to be learnt from."""
        return np.empty(0, np.intp)

    # What the methods call

    @all_or_nothing
    def fit_source(self, X: TableLike) -> Source:
        """Fit, and return the source among the training rows."""
        table = as_table(X)
        record_columns(self, table)
        self._rows = self.learn(table)
        self._n_features_out = table.shape[0]
        return self.source()

    def fit_partitions(self, parts: Any, sample: Integers) -> Self:
        """Fit on the rows at ``sample`` in the partitions of a Dask collection."""
        rows = np.union1d(sample, parts.find(_telling_rows, self))
        return self.fit(replace(as_table(parts.take(rows)), n_filled=parts.n_filled))

    def source(self, X: TableLike = None) -> Source:
        """The source from the rows of ``X``, by default the training rows, to the training rows."""
        return self.compare(self._rows if X is None else self.encode(as_table(X)), self._rows)

    def towards(self, X: TableLike) -> Self:
        """A copy that keeps what was learnt, and has the rows of ``X`` for training rows."""
        table, moved = as_table(X), copy(self)
        moved._rows, moved._n_features_out = self.encode(table), table.shape[0]
        return moved

    # The transformer

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Learn what the distance needs from ``X``, and keep its rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            The fitted transformer.
        """
        self.fit_source(X)
        return self

    def transform(self, X: TableLike) -> Floats:
        """Compute the dissimilarities from each row of ``X`` to each training row.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows, n_samples)
            Zero for identical rows; NaN for others with nothing to compare.
        """
        check_is_fitted(self, "_rows")
        table = open_table(self, X, reset=False)
        matrix = self._allocate(table.shape[0], self._n_features_out)
        return fill_full(self.source(table), matrix, self.n_jobs, self.verbose)

    @all_or_nothing
    def fit_transform(self, X: TableLike, y: Any = None) -> Floats:
        """Fit, and compute the symmetric matrix of dissimilarities among the rows of ``X``.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows.
        y : ignored
            Present for pipelines.

        Returns
        -------
        ndarray of shape (n_samples, n_samples)
            The same values as ``fit(X).transform(X)``, for half the work.
        """
        table = as_table(X)
        matrix = self._allocate(table.shape[0], table.shape[0])
        return fill_symmetric(self.fit_source(table), matrix, self.n_jobs, self.verbose)

    def _allocate(self, n_rows: int, n_columns: int) -> Floats:
        return allocate(
            (n_rows, n_columns),
            f"A {n_rows:,} x {n_columns:,} matrix of dissimilarities",
            "Transform fewer rows at a time, or pass this distance as a clusterer's metric.",
        )


def _telling_rows(part: TableLike, distance: Distance) -> Integers:
    return distance.telling_rows(as_table(part))
