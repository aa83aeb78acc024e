"""Column means that are right to the last bit, on any processor.

R sums in extended precision, and tied distances depend on the last bit. A pair of floats holds as
many digits, also where long double is double. Ogita, Rump and Oishi (2005), "Accurate sum and dot
product".
"""

from fractions import Fraction

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel


def column_means(values: Floats, counts: Integers) -> Floats:
    """Each column's sum without its NaN, over its count, rounded once."""
    sums, errors = np.zeros((2, values.shape[1]))
    _add_rows(values, sums, errors)
    columns = zip(sums.tolist(), errors.tolist(), counts.tolist(), strict=True)
    return np.array([float((Fraction(a) + Fraction(b)) / count) for a, b, count in columns])


@kernel
def _add_rows(values: Floats, sums: Floats, errors: Floats) -> None:
    for i in range(len(values)):
        for c in range(len(sums)):
            value = 0.0 if np.isnan(values[i, c]) else values[i, c]
            total = sums[c] + value
            absorbed = total - sums[c]
            errors[c] += (sums[c] - (total - absorbed)) + (value - absorbed)
            sums[c] = total
