"""Find the rows of a table that repeat an earlier one."""

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Integers
from skcluster.distance.source import RowSource, Source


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
