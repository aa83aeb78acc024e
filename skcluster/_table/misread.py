"""Spot what reading a file the wrong way leaves in a table: joined columns, and a saved index."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from skcluster._runtime.arrays import Rows
from skcluster._runtime.checks import quote, sample_of, warn
from skcluster._table.container import Table
from skcluster._table.kinds import to_floats

_SEPARATORS = ";\t|, "
_UNNAMED = re.compile(r"(Unnamed: 0(\.\d+)*|__index_level_\d+__|)")  # polars names it ""
_RESET = re.compile(r"index|level_\d+")  # these could be measurements too
_FEWEST_COUNTED_ROWS = 10  # shorter runs of consecutive numbers arise by chance


def require_split_columns(table: Table, exempt: Collection[int] = ()) -> None:
    """Refuse a frame whose lines were not split into columns."""
    if not table.is_frame or (table.is_plain and table.shape[1] > 1):
        return
    for j, name in enumerate(table.column_names):
        if j not in exempt and (separator := _separator_in(table, j)):
            raise ValueError(
                f"Column {quote(name)} holds several columns joined by {separator!r}: the file "
                f"was read with the wrong separator. Read it with sep={separator!r}. If the "
                "column is meant as it stands, make it a category: .astype('category')."
            )


def require_no_saved_index(table: Table, exempt: Collection[int] = ()) -> None:
    """Refuse the row numbers that ``to_csv`` or ``reset_index`` made into a column."""
    if not table.is_frame:
        return
    for j, name in enumerate(table.column_names):
        if j in exempt or not isinstance(name, str):
            continue
        if _UNNAMED.fullmatch(name) or (_RESET.fullmatch(name) and _numbers_rows(table, j)):
            raise ValueError(
                f"Column {quote(name)} is a saved index, and would be clustered as a measurement. "
                "Read the file with index_col=0, or drop the column. To keep it, rename it."
            )


def warn_of_row_counters(table: Table, values: Rows, exempt: Collection[int] = ()) -> None:
    """Warn of a column that rises by one from row to row. It may be an id, or a year."""
    if not table.is_frame or len(values) < _FEWEST_COUNTED_ROWS:
        return
    first, steps = values[0], np.arange(len(values))
    suspects = np.flatnonzero((values[1] == first + 1) & (first == np.round(first))).tolist()
    counters = [
        j
        for j in suspects
        if table.kinds[j] == "number"
        and j not in exempt
        and np.array_equal(values[:, j], first[j] + steps)
    ]
    if counters:
        warn(
            f"Column {sample_of(table.column_names[counters])} only counts the rows, yet takes "
            "part in the clustering. Move it out of the way with set_index, or drop it."
        )


def _separator_in(table: Table, position: int) -> str | None:
    name, is_alone = table.column_names[position], table.shape[1] == 1
    if table.kinds[position] != "text":
        # Under decimal commas, all but the last digits of each line have become the index.
        is_split_wrongly = is_alone and table.kinds[position] == "number"
        return next((s for s in ";\t" if is_split_wrongly and s in str(name)), None)
    for separator in _SEPARATORS:
        n_joins = str(name).count(separator)
        has_no_header = is_alone and not isinstance(name, str) and separator in ";\t"
        if not (n_joins or has_no_header) or (separator in ", " and not is_alone):
            continue
        if is_alone and n_joins and separator in ";\t":
            return separator
        cells = table.columns[position].dropna().head(100).astype(str)
        is_even = (cells.str.count(re.escape(separator)) >= max(n_joins, 1)).all()
        has_number = cells.str.contains(rf"(?:^|{re.escape(separator)})-?\d").all()
        if is_even and (separator != " " or (has_number and cells.is_unique)):
            return separator
    return None


def _numbers_rows(table: Table, position: int) -> bool:
    """Whole numbers from 0 up that repeat no more than stacking a few tables makes them."""
    if table.kinds[position] != "number":
        return False
    values = pd.Series(to_floats(table.columns[position], "number")).dropna()
    if values.empty or values.min() < 0 or (values % 1).any():
        return False
    return values.is_unique or (values.diff() == 1).mean() > 0.5
