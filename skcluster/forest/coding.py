"""Code each column as small integers, so that growing a tree needs no sorting."""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Flags, Floats, Integers


class Coding(NamedTuple):
    """A value's code is its rank among the column's distinct values. NaN has the next code."""

    nominal: Flags  # for each column: split on subsets, not at thresholds
    starts: Integers  # column c's distinct values are values[starts[c]:starts[c + 1]]
    values: Floats


def encode(rows: Floats, nominal: Flags) -> tuple[Coding, Integers]:
    """Return the coding, and the codes with one column a row."""
    codes = np.empty(rows.shape[::-1], np.uint32)
    values = []
    for c, column in enumerate(rows.T):
        distinct, codes[c] = np.unique(column, return_inverse=True)  # one NaN comes last
        values.append(distinct[~np.isnan(distinct)])
    starts = np.cumsum([0, *map(len, values)])
    return Coding(nominal, starts, np.concatenate(values)), codes
