"""Rescale rows of abundances, so that the Euclidean distance between them suits ecology.

Legendre and Gallagher (2001), "Ecologically meaningful transformations for ordination of species
data". A row of zeros has no profile, and becomes NaN.
"""

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._table import Table


def shares(table: Table, values: Floats) -> Floats:
    """Each row over its total."""
    for row, column in np.argwhere(values < 0)[:1]:
        raise ValueError(
            f"This metric compares counts or shares, but {table.cell(row, column)} is "
            f"{values[row, column]:g}. Pass the table unscaled, or choose another metric."
        )
    return _divided(values, values.sum(axis=1))


def root_shares(table: Table, values: Floats) -> Floats:
    return np.sqrt(shares(table, values))


def unit_length(table: Table, values: Floats) -> Floats:
    values = _divided(values, abs(values).max(axis=1))  # so that no square underflows
    return _divided(values, np.sqrt(np.square(values).sum(axis=1)))


def root_column_shares(values: Floats, counts: Floats) -> Floats:
    """What the chi-square distance divides each column by."""
    totals = (counts @ np.nan_to_num(values)).clip(0)
    return np.sqrt(totals / (totals.sum() or 1))


def _divided(values: Floats, by_row: Floats) -> Floats:
    return values / np.where(by_row > 0, by_row, np.nan)[:, None]
