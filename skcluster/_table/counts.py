"""How many observations the weights of rows stand for.

*Counts* say so themselves. *Survey weights* are only relative: each row was observed once.
"""

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.checks import check_choice
from skcluster._table.container import Table

WEIGHT_TYPES = ("auto", "counts", "survey")

_NEARLY_WHOLE = 0.01  # on average; other weights are about 0.25 from a whole number
_LARGEST_PLAIN_COUNT = 5  # on average
_SURE_REPEATS = 5  # a sample in which so many are expected has none in under 1% of cases
_COPIES_PER_ROW, _FEWEST_COPIES, _MOST_COPIES = 100, 2**14, 2**20


def type_of_weights(weights: Floats, weight_type: str, table: Table | None = None) -> str:
    """Settle ``"auto"`` as ``"counts"`` or ``"survey"``, or refuse if that cannot be told."""
    check_choice("weight_type", weight_type, WEIGHT_TYPES)
    if weight_type != "auto":
        return weight_type
    if likely_type(weights) == "survey":
        return "survey"
    n_rows, total = np.count_nonzero(weights), weights.sum()
    if round(total / n_rows, 2) <= _LARGEST_PLAIN_COUNT or (table and _is_frequency_table(table)):
        return "counts"
    raise ValueError(
        f"The weights of these {n_rows:,} rows are whole numbers that add up to {total:,.0f}, and "
        "the result depends on how many observations there were. If each row is one respondent, "
        "and the weights add up to a population, pass weight_type='survey'. If each row was "
        "observed that many times, pass weight_type='counts'."
    )


def likely_type(weights: Floats) -> str:
    """For where little depends on it: whole numbers are taken as counts."""
    positive = weights[weights > 0]
    errors = abs(positive - np.rint(positive).clip(min=1))
    return "counts" if errors.sum() <= _NEARLY_WHOLE * len(errors) else "survey"


def observations_per_weight(weights: Floats, weight_type: str) -> float:
    """1 for counts. Survey weights are scaled to add up to Kish's effective sample size.

    That is the number of rows if they are equal, and less the more they vary.
    """
    if weight_type == "counts":
        return 1.0
    shares = np.sort(weights) / weights.max()  # sorted, so that the rows' order changes no bit
    return float(shares.sum() / (shares @ shares) / weights.max())


def as_counts(weights: Floats, weight_type: str | None = None) -> Floats:
    """How many observations each row stands for; by default under the :func:`likely_type`."""
    return weights * observations_per_weight(weights, weight_type or likely_type(weights))


def counts_of(table: Table) -> Floats:
    """The same for a table's own weights; ones if it has none."""
    return np.ones(table.shape[0]) if table.weights is None else as_counts(table.weights)


def repeated_rows(weights: Floats) -> Integers:
    """The rows' positions, each as often as it weighs: exactly so, for counts that are not huge."""
    size = max(len(weights), np.clip(_COPIES_PER_ROW * len(weights), _FEWEST_COPIES, _MOST_COPIES))
    ends = np.cumsum(weights)
    if likely_type(weights) == "survey" or ends[-1] > size:
        ends = ends / ends[-1] * size
    return np.arange(len(weights)).repeat(np.diff(np.rint(ends), prepend=0).astype(np.intp))


def _is_frequency_table(table: Table) -> bool:
    """Whether no two rows are equal, though their cells are so coarse that a sample's would be."""
    if table.is_sparse or (n_rows := table.shape[0]) < 2:
        return False
    codes = pd.DataFrame({j: pd.factorize(cells)[0] + 1 for j, cells in enumerate(table.columns)})
    n_pairs = n_rows * (n_rows - 1.0)
    chances = [(n := np.bincount(codes[j])) @ (n - 1.0) / n_pairs for j in codes]
    return np.prod(chances) * n_pairs / 2 >= _SURE_REPEATS and not codes.duplicated().any()
