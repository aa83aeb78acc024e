"""What methods that need plain numbers require of a table."""

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Rows
from skcluster._runtime.checks import sample_of
from skcluster._table.container import Table
from skcluster._table.kinds import CATEGORIES
from skcluster._table.schema import Schema, learn_schema


def learn_numeric_schema(table: Table, user: str, remedy: str) -> Schema:
    """Learn a schema of quantities and booleans, or say why ``user`` cannot take the table."""
    schema = learn_schema(table)
    categorical = [j for j, kind in enumerate(schema["kinds"]) if kind in CATEGORIES]
    if categorical:
        names = sample_of(table.column_names[categorical], 10)
        raise ValueError(
            f"{user} needs numbers, but these columns hold text or categories: {names}. {remedy}"
        )
    return schema


def require_dense(table: Table, user: str) -> None:
    """Refuse a sparse matrix."""
    if table.is_sparse:
        raise ValueError(f"{user} does not take sparse input. Convert it with X.toarray().")


def require_complete(table: Table, values: Rows, user: str, remedy: str) -> None:
    """Refuse gaps."""
    if np.isnan(values.min()):
        row, column = np.argwhere(np.isnan(values))[0]
        raise ValueError(
            f"{user} cannot take gaps, such as the NaN at {table.cell(row, column)}. {remedy}"
        )


def require_no_overflow(table: Table, values: Rows, n_terms: int, power: float = 2) -> None:
    """Refuse values so large that ``n_terms`` differences, each to ``power``, could overflow."""
    limit = (np.finfo(np.float64).max / n_terms) ** (1 / max(power, 1)) / 2
    cells = values.data if sparse.issparse(values) else values
    largest = max(np.fmax.reduce(cells, None, initial=0), -np.fmin.reduce(cells, None, initial=0))
    if float(largest) > limit:
        rows, columns = (abs(values) > limit).nonzero()
        raise ValueError(
            f"The value {values[rows[0], columns[0]]:.3g} at {table.cell(rows[0], columns[0])} "
            f"would overflow: this calculation holds up to {limit:.3g}. Rescale the column, or "
            "replace the value with NaN if it stands for a gap."
        )
