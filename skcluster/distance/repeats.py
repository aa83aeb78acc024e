"""Find the rows of a table that repeat an earlier one."""

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Integers
from skcluster._table import Table
from skcluster.distance.source import Source

_GLANCED_ROWS, _GLANCED_COLUMNS = 20_000, 50
_MOST_DISTINCT = 0.9  # of the glanced rows; more suggest over 90,000 distinct rows in all


def distinct_rows(source: Source, enough: int | None = None) -> Integers:
    """Find the rows that repeat no earlier one; only the first ``enough``, if that is given."""
    n_read = enough or source.shape[0]
    while True:
        firsts = first_rows(source.take(rows=slice(n_read)).number_rows())[:enough]
        if len(firsts) == enough or n_read >= source.shape[0]:
            return firsts
        n_read *= 4


def require_distinct_rows(source: Source, n_clusters: int, n_samples: int | None = None) -> None:
    """Refuse more clusters than there are distinct rows, among ``n_samples`` in all."""
    n_distinct = len(distinct_rows(source, n_clusters))
    require_enough_distinct(n_distinct, n_clusters, n_samples or source.shape[0])


def require_enough_distinct(n_distinct: int, n_clusters: int, n_samples: int) -> None:
    if n_distinct < n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {n_distinct} distinct rows of X "
            f"(n_samples={n_samples}). Ask for at most {n_distinct}."
        )


def first_rows(numbers: Integers) -> Integers:
    """The row at which each number first appears."""
    highest = np.maximum.accumulate(numbers)
    return np.searchsorted(highest, np.arange(highest[-1] + 1))


def may_repeat_often(table: Table) -> bool:
    """Judge from a glance at the first rows, for where even reading the table would take long."""
    rows = (table.data.iloc if table.is_frame else table.data)[:_GLANCED_ROWS]
    if table.is_sparse:
        rows = rows @ np.sin(np.arange(1, 1 + rows.shape[1]))  # as good as a hash
    is_new = ~pd.DataFrame(rows).iloc[:, :_GLANCED_COLUMNS].duplicated()
    return bool(is_new.mean() <= _MOST_DISTINCT)
