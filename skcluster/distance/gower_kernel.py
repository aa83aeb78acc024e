"""The kernel of Gower's distance."""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster.distance.vector_kernels import identical


class Terms(NamedTuple):
    """How the encoded columns are compared and combined.

    Numbers are encoded in units of their range and categories as whole numbers, so that one
    term, ``min(|x - y|, 1)``, serves both.
    """

    weights: Floats
    asymmetric: Flags  # two zeros are not compared
    tie_columns: Integers  # Podani's columns: where the half-widths of the ties are; else -1
    rank_spans: Floats  # Podani's columns: the denominator
    least_weight: float  # a pair observed together on less is made up to this ...
    mean_term: float  # ... with this term


@kernel
def gower_block(
    terms: Terms, left: Floats, right_by_column: Floats, start: int, work: Floats, out: Floats
) -> None:
    """Average the terms of the columns that two rows share, in column order as ``daisy`` does.

    Gower (1971), "A general coefficient of similarity and some of its properties"; Podani
    (1999), "Extending Gower's general coefficient of similarity to ordinal characters".
    """
    width = out.shape[1]
    compared, both_absent = work[0], work[1]
    for i in range(len(left)):
        totals = out[i]
        for j in range(width):
            totals[j] = compared[j] = both_absent[j] = 0.0

        for c in range(len(terms.weights)):
            x, y, weight = left[i, c], right_by_column[c, start:], terms.weights[c]
            if np.isnan(x):
                continue
            if terms.asymmetric[c] and x == 0:
                for j in range(width):
                    totals[j] += weight if y[j] > 0 else 0.0
                    compared[j] += weight if y[j] > 0 else 0.0
                    both_absent[j] += weight if y[j] == 0 else 0.0
            elif terms.tie_columns[c] >= 0:
                ties, span = terms.tie_columns[c], terms.rank_spans[c]
                x_ties, y_ties = left[i, ties], right_by_column[ties, start:]
                for j in range(width):
                    if not np.isnan(y[j]):
                        steps = max(abs(x - y[j]) - (x_ties + y_ties[j]), 0.0)
                        totals[j] += weight * min(steps / span, 1.0)
                        compared[j] += weight
            else:
                for j in range(width):
                    difference = abs(x - y[j])
                    usable = 0.0 if np.isnan(difference) else weight
                    totals[j] += usable * (difference if difference < 1.0 else 1.0)
                    compared[j] += usable

        n_thin = 0
        for j in range(width):
            shortfall = max(terms.least_weight - (compared[j] + both_absent[j]), 0.0)
            totals[j] = (totals[j] + shortfall * terms.mean_term) / (compared[j] + shortfall)
            n_thin += (shortfall > 0) | (compared[j] == 0)
        if n_thin:
            for j in range(width):
                if identical(left[i], right_by_column[:, start + j]):
                    totals[j] = 0.0
