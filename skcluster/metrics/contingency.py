"""Count the rows, and the pairs of rows, that two labellings put together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skcluster._runtime.arrays import Floats, Integers


def crosstab(first: Integers, second: Integers, weights: Floats | None = None) -> NDArray[Any]:
    """The rows that have each two labels. The table's first row and column are those of noise.

    Thousands are made, and scikit-learn's function spends most of its time on checks.
    """
    shape = first.max() + 2, second.max() + 2
    cells = np.ravel_multi_index((first + 1, second + 1), shape)
    return np.bincount(cells, weights, np.prod(shape)).reshape(shape)


def pairs_among(sizes: Integers) -> Floats:
    return sizes * (sizes - 1.0) / 2


def pairs_together(first: Integers, second: Integers) -> list[float]:
    """The pairs that share a cluster in both labellings, in the first, and in the second.

    A row of noise shares a cluster with no other.
    """
    table = crosstab(first, second)
    sizes = table[1:, 1:], table[1:].sum(axis=1), table[:, 1:].sum(axis=0)
    return [pairs_among(each).sum() for each in sizes]
