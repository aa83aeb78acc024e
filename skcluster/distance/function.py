"""A Python function of two rows, as a source."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Flags, Floats, Rows
from skcluster._table import (
    CATEGORIES,
    Table,
    learn_schema,
    read_values,
    require_dense,
    require_no_saved_index,
    require_same_names,
    to_floats,
)
from skcluster.distance.base import Distance
from skcluster.distance.source import BLOCK_SIDE, RowSource, Source

RowFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], float]

_ROUNDING = 1e-5  # formulas such as 1 - cosine, in float32, can dip this far below zero


@dataclass(frozen=True, eq=False)
class FunctionSource(RowSource):
    function: RowFunction
    threaded = False  # the function holds the GIL, and may not be safe to share
    is_slow = True

    @property
    def block_shape(self) -> tuple[int, int]:
        return 1, BLOCK_SIDE  # single rows waste no calls above the diagonal

    @property
    def blank(self) -> Flags:
        return pd.isna(self.left).all(axis=1)

    @property
    def observed(self) -> tuple[Flags, Flags] | None:
        left, right = pd.notna(self.left), pd.notna(self.right)
        return None if left.all() and right.all() else (left, right)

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
    """A distance computed by a Python function of two rows.

    If you pass a function as a clusterer's ``metric``, it is wrapped in this class.

    Parameters
    ----------
    function : callable, default=math.dist
        It gets two float arrays or, if the table has text or categories, two object arrays.

    Examples
    --------
    >>> from skcluster.distance import FunctionDistance
    >>> FunctionDistance(lambda a, b: abs(a - b).max()).fit([[0, 0]]).transform([[3, 4]])
    array([[4.]])
    """

    may_have_coordinates = False

    def __init__(self, function: RowFunction = math.dist) -> None:
        self.function = function

    def learn(self, table: Table) -> Rows:
        require_no_saved_index(table)
        self._schema = learn_schema(table, text_checks=())  # the function knows what its text means
        return self.encode(table)

    def encode(self, table: Table) -> Rows:
        require_dense(table, "A callable metric")
        if CATEGORIES.isdisjoint(self._schema["kinds"]):
            return read_values(table, self._schema)
        require_same_names(table, self._schema)
        return np.array(table.data, dtype=object)

    def as_numbers(self, rows: Rows) -> tuple[Floats, Flags]:
        is_nominal = np.isin(self._schema["kinds"], list(CATEGORIES))
        if rows.dtype != object:
            return rows, is_nominal
        columns = [
            _codes(cells) if kind in CATEGORIES else to_floats(pd.Series(cells), kind)
            for cells, kind in zip(rows.T, self._schema["kinds"], strict=True)
        ]
        return np.column_stack(columns), is_nominal

    def compare(self, rows: Rows, training_rows: Rows) -> Source:
        return FunctionSource(rows, training_rows, self.function)


def _codes(labels: np.ndarray) -> Floats:
    """Numbers that float32 tells apart, and that need no list of the levels."""
    hashes = pd.util.hash_array(labels.astype(str).astype(object))
    return np.where(pd.isna(labels), np.nan, hashes % 2**23)


def _key(row: np.ndarray) -> Any:
    if row.dtype != object:
        return row.tobytes()
    return tuple(np.where(pd.isna(row), np.array(None), row))
