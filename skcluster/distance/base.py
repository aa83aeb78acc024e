"""What all distance transformers share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skcluster._runtime.arrays import Floats, Integers, Rows, TableLike
from skcluster._runtime.memory import allocate
from skcluster._table import Table, as_table, open_table, record_columns
from skcluster.distance.source import Source
from skcluster.distance.storage import fill_full, fill_symmetric


class Distance(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A transformer from rows to their dissimilarities to the training rows.

    A subclass says how to learn from a table, how to encode later rows and how to compare them.
    Clusterers call ``_fit_source`` and ``_source``, and never form a matrix they do not need.
    """

    n_jobs: int | None
    verbose: int

    @abstractmethod
    def _learn(self, table: Table) -> Rows:
        """Check the parameters, learn from the training table and return its encoded rows."""

    @abstractmethod
    def _encode(self, table: Table) -> Rows:
        """Encode rows as the training rows were."""

    @abstractmethod
    def _compare(self, rows: Rows) -> Source:
        """Return the source from encoded rows to ``self._rows``."""

    def _fit_source(self, table: Table) -> Source:
        """Fit, and return the source among the training rows."""
        record_columns(self, table)
        self._rows = self._learn(table)
        self._n_features_out = table.shape[0]
        return self._training_source()

    def _training_source(self) -> Source:
        return self._compare(self._rows)

    def _source(self, table: Table) -> Source:
        return self._compare(self._encode(table))

    def _among(self, table: Table) -> Source:
        """The source among a table's own rows, by what was learnt at fit."""
        source: Any = self._source(table)
        return replace(source, right=source.left)

    def _telling_rows(self, table: Table) -> Integers:
        """The few rows of a table that a sample must not miss, if it is to be fitted on."""
        return np.empty(0, np.intp)

    def _points(self, source: Any) -> Floats | str:
        """The coordinates of a source's rows, for sums of squares, or why there are none."""
        return f"{type(self).__name__} gives none"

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
        self._fit_source(as_table(X))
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
        return fill_full(self._source(table), matrix, self.n_jobs, self.verbose)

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
        return fill_symmetric(self._fit_source(table), matrix, self.n_jobs, self.verbose)

    def _allocate(self, n_rows: int, n_columns: int) -> Floats:
        return allocate(
            (n_rows, n_columns),
            f"A {n_rows:,} x {n_columns:,} matrix of dissimilarities",
            "Transform fewer rows at a time, or pass this distance as a clusterer's metric.",
        )
