"""What the clusterers that need complete rows of numbers share."""

from abc import abstractmethod

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcluster import _table as tables
from skcluster._core.clusterer import Clusterer
from skcluster._core.partitions import lazy_on_dask
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster.distance.precomputed import looks_precomputed
from skcluster.distance.repeats import require_distinct_rows
from skcluster.distance.vector_sources import MinkowskiSource

_FAR = 1000  # ranges from zero; nearer columns are left as they are, to keep R's rounding


class NumericClusterer(Clusterer):
    """A clusterer that works on the rows' own coordinates, shifted by ``_origin``."""

    @lazy_on_dask
    def predict(self, X: TableLike) -> Integers:
        """Label each row on its own, by the rule in the class's description.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Rows with the columns seen at fit.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels; -1 for a row with no values.
        """
        rows, kept = self._read_new(X)
        return tables.expand(
            self._label(rows) if len(rows) else np.empty(0, np.intp), kept, tables.NOISE
        )

    @abstractmethod
    def _label(self, rows: Floats) -> Integers:
        """Label shifted rows."""

    def _read_training(
        self, X: TableLike, n_distinct: int, *, scales_columns: bool = False
    ) -> tuple[Floats, Flags]:
        """Learn the columns. Return the shifted rows that are not blank, and which those are."""
        table, name = tables.open_table(self, X, reset=True), type(self).__name__
        remedy = "Use PAM, which takes mixed tables, or encode or drop them."
        self._schema = tables.learn_numeric_schema(table, name, remedy)
        rows, kept = self._read(table)
        tables.require_some_row(kept)
        if looks_precomputed(table):
            raise ValueError(
                f"X looks like a matrix of dissimilarities, but {name} needs the rows' own "
                "columns. Pass those, or use PAM(metric='precomputed')."
            )
        tables.require_no_underflow(table, rows, each_column=scales_columns)
        tables.warn_of_row_counters(table, rows)
        require_distinct_rows(MinkowskiSource(rows, rows), n_distinct)
        self._origin, self._row_names = origin_for(rows), table.index
        return self._shift(rows), kept

    def _read_new(self, X: TableLike) -> tuple[Floats, Flags]:
        check_is_fitted(self, "_origin")
        rows, kept = self._read(tables.open_table(self, X, reset=False))
        return self._shift(rows), kept

    def _read(self, table: tables.Table) -> tuple[Floats, Flags]:
        name = type(self).__name__
        tables.require_dense(table, name)
        rows = tables.read_values(table, self._schema, table.float_dtype)
        remedy = "Fill them with an imputer such as SimpleImputer, or use PAM, which accepts them."
        tables.require_complete(table, rows, name, remedy)
        tables.require_no_overflow(table, rows, 4 * rows.size)
        kept = ~tables.blank_rows(rows)
        return tables.compress(rows, kept), kept

    def _shift(self, rows: Floats) -> Floats:
        return rows - self._origin if self._origin.any() else rows


def origin_for(rows: Floats) -> Floats:
    """Zero, except in columns so far from it, like timestamps, that sums would lose digits."""
    origin = np.zeros(rows.shape[1])
    if rows.dtype == np.float64:  # float32 rows have digits to spare in float64 sums
        suspects = abs(rows[0]) > _FAR * np.ptp(rows[:: 1 + len(rows) // 64], axis=0)
        for column in np.flatnonzero(suspects):
            if abs(rows[0, column]) > _FAR * np.ptp(rows[:, column]):
                origin[column] = rows[0, column]
    return origin
