"""A Python function of two rows, as a source."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from skcluster._runtime.arrays import Floats, Rows
from skcluster._table import CATEGORIES, Table, learn_schema, read_values, require_dense
from skcluster.distance.base import Distance
from skcluster.distance.source import BLOCK_SIDE, RowSource, Source

RowFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], float]

_ROUNDING = 1e-12  # formulas such as 1 - cosine can dip this far below zero


@dataclass(frozen=True, eq=False)
class FunctionSource(RowSource):
    function: RowFunction
    threaded = False  # the function holds the GIL, and may not be safe to share

    @property
    def block_shape(self) -> tuple[int, int]:
        return 1, BLOCK_SIDE  # single rows waste no calls above the diagonal

    def row_key(self, row: int) -> Hashable:
        return _key(self.left[row])

    def block(self, rows: slice, columns: slice) -> Floats:
        return np.array([[self._call(x, y) for y in self.right[columns]] for x in self.left[rows]])

    def _call(self, x: np.ndarray, y: np.ndarray) -> float:
        if _key(x) == _key(y):
            return 0.0
        value = float(self.function(x.copy(), y.copy()))
        if value < -_ROUNDING or value == np.inf:
            raise ValueError(
                f"metric returned {value} for the rows {x} and {y}. "
                "It must return a finite dissimilarity of at least 0, or NaN."
            )
        return 0.0 if value < 0 else value


class FunctionDistance(Distance):
    """The fitted form of a callable ``metric``.

    The function gets float arrays or, if the table has text or categories, object arrays.
    """

    n_jobs, verbose = 1, 0

    def __init__(self, function: RowFunction) -> None:
        self.function = function

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn(self, table: Table) -> Rows:
        self._schema = learn_schema(table) if CATEGORIES.isdisjoint(table.kinds) else None
        return self._encode(table)

    def _encode(self, table: Table) -> Rows:
        require_dense(table, "A callable metric")
        if self._schema is None:
            return np.array(table.data, dtype=object)
        return read_values(table, self._schema)

    def _compare(self, rows: Rows) -> Source:
        return FunctionSource(rows, self._rows, self.function)


def _key(row: np.ndarray) -> Any:
    if row.dtype != object:
        return row.tobytes()
    return tuple(np.where(pd.isna(row), np.array(None), row))
