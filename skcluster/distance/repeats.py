"""Find the rows of a table that repeat an earlier one."""

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Integers
from skcluster._table import Table
from skcluster.distance.source import RowSource, Source

_GLANCED_ROWS, _GLANCED_COLUMNS = 20_000, 50
_MOST_DISTINCT = 0.9  # of the glanced rows; more suggest over 90,000 distinct rows in all


def number_distinct_rows(source: Source) -> Integers:
    """Number the rows by first appearance, giving identical rows one number."""
    n_samples = source.shape[0]
    if not isinstance(source, RowSource):
        return np.arange(n_samples)  # comparing a stored matrix's rows would save nothing
    if not isinstance(source.left, np.ndarray) or source.left.dtype == object:
        numbers: dict = {}
        keys = map(source.row_key, range(n_samples))
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    codes = np.zeros(n_samples, np.intp)
    for column in source.left.T:
        values, levels = pd.factorize(column, use_na_sentinel=False)
        codes, distinct = pd.factorize(codes * len(levels) + values)
        if len(distinct) == n_samples:
            break
    return codes


def first_rows(numbers: Integers) -> Integers:
    """The row at which each number first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def may_repeat_often(table: Table) -> bool:
    """Judge from a glance at the first rows, for where even reading the table would take long."""
    rows = (table.data.iloc if table.is_frame else table.data)[:_GLANCED_ROWS]
    if table.is_sparse:
        rows = rows @ np.sin(np.arange(1, 1 + rows.shape[1]))  # as good as a hash
    is_new = ~pd.DataFrame(rows).iloc[:, :_GLANCED_COLUMNS].duplicated()
    return bool(is_new.mean() <= _MOST_DISTINCT)
