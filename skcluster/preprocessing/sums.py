"""Column means that are right to the last bit, on any processor.

R sums in extended precision, and tied distances depend on the last bit. A pair of floats holds as
many digits, also where long double is double. Ogita, Rump and Oishi (2005), "Accurate sum and dot
product".
"""

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel


def column_means(values: Floats, counts: Integers) -> Floats:
    """Each column's sum without its NaN, over its count, rounded once."""
    sums, errors = np.zeros((2, values.shape[1]))
    _add_rows(values, sums, errors)
    means = sums / counts
    # Halves of 26 bits multiply exactly, which gives the remainder of that division.
    remainders = sums
    for mean_half in _halves(means):
        for count_half in _halves(counts.astype(np.float64)):
            remainders = remainders - mean_half * count_half
    return means + (remainders + errors) / counts


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Veltkamp's split."""
    scaled = values * (2**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


@kernel
def _add_rows(values: Floats, sums: Floats, errors: Floats) -> None:
    for i in range(len(values)):
        for c in range(len(sums)):
            value = 0.0 if np.isnan(values[i, c]) else values[i, c]
            total = sums[c] + value
            absorbed = total - sums[c]
            errors[c] += (sums[c] - (total - absorbed)) + (value - absorbed)
            sums[c] = total
