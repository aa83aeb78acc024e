"""What the clusterers that need complete rows of numbers share."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcluster import _table as tables
from skcluster._core.clusterer import Clusterer, require_distinct_rows
from skcluster._runtime.arrays import Floats, TableLike
from skcluster.distance.resolve import looks_precomputed
from skcluster.distance.vector_sources import MinkowskiSource

_FAR = 1000  # ranges from zero; nearer columns are left as they are, to keep R's rounding


class NumericClusterer(Clusterer):
    """A clusterer that works on the rows' own coordinates, shifted by ``_origin``."""

    def _read_training(self, X: TableLike, n_distinct: int) -> Floats:
        table = tables.open_table(self, X, reset=True)
        remedy = "Use PAM, which takes mixed tables, or encode or drop them."
        self._schema = tables.learn_numeric_schema(table, type(self).__name__, remedy)
        rows = self._read(table)
        if looks_precomputed(table):
            raise ValueError(
                f"X looks like a matrix of dissimilarities, but {type(self).__name__} needs the "
                "rows' own columns. Pass those, or use PAM(metric='precomputed')."
            )
        tables.warn_of_row_counters(table, rows)
        require_distinct_rows(MinkowskiSource(rows, rows), n_distinct)
        self._origin = origin_for(rows)
        return self._shift(rows)

    def _read_new(self, X: TableLike) -> Floats:
        check_is_fitted(self, "_origin")
        return self._shift(self._read(tables.open_table(self, X, reset=False)))

    def _read(self, table: tables.Table) -> Floats:
        name = type(self).__name__
        tables.require_dense(table, name)
        rows = tables.read_values(table, self._schema, table.float_dtype)
        remedy = "Fill them with an imputer such as SimpleImputer, or use PAM, which accepts them."
        tables.require_complete(table, rows, name, remedy)
        tables.require_no_overflow(table, rows, 4 * rows.size)
        return rows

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
