"""Fix the meaning of each column at fit, and read any later table by it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from skcluster._runtime.arrays import Floats, Rows
from skcluster._runtime.checks import quote, sample_of, warn
from skcluster._table.ambiguity import TEXT_CHECKS, TextCheck, row_counters
from skcluster._table.container import Table
from skcluster._table.kinds import CATEGORIES, is_blank, kind_of, to_floats

#: The code of a category that the training rows did not have.
UNSEEN = -1.0


class Schema(TypedDict):
    """How to read a table. A plain dict, so that pickles name no private class."""

    names: list[Any] | None  # None if the training table was not a frame
    kinds: list[str]
    levels: dict[int, list[Any]]  # of the categorical columns, by position


def learn_schema(
    table: Table,
    declared: Mapping[int, str] | None = None,
    ignored: Collection[int] = (),
    text_checks: Sequence[TextCheck] = TEXT_CHECKS,
) -> Schema:
    """Decide each column's kind and levels, and refuse text whose meaning is ambiguous.

    A column ``declared`` with one of Gower's types is taken at its word. An ``ignored`` one reads
    as all gaps.
    """
    declared = declared or {}
    kinds = list(table.kinds)
    for position, column_type in declared.items():
        kinds[position] = _kind_as_declared(table, position, column_type)
    for position in ignored:
        kinds[position] = "empty"

    levels = {
        position: _levels(table.columns[position], kind)
        for position, kind in enumerate(kinds)
        if kind in CATEGORIES
    }
    problems = []
    for position in levels:
        if kinds[position] == "text" and position not in declared:
            column = table.columns[position]
            findings = (check(levels[position], column.count()) for check in text_checks)
            if finding := next(filter(None, findings), None):
                problems.append(f"- Column {quote(column.name)} {finding}")
    if problems:
        advice = "If a column is meant as it stands, make it a category: .astype('category')."
        raise ValueError("\n".join(["Some text is ambiguous:", *problems, advice]))
    names = table.column_names.tolist() if table.is_frame else None
    return Schema(names=names, kinds=kinds, levels=levels)


def read_values(table: Table, schema: Schema, dtype: DTypeLike = np.float64) -> Rows:
    """Return a fresh float matrix: quantities, category codes, and NaN for gaps."""
    _require_same_names(table, schema)
    if table.is_plain and set(schema["kinds"]) == {"number"}:
        values = table.data if table.is_sparse else np.array(table.data, dtype, order="C")
    elif table.is_sparse:
        raise ValueError("The training table had typed columns, so X cannot be sparse.")
    else:
        columns = [_read_column(table, schema, j) for j in range(table.shape[1])]
        values = np.array(np.array(columns).T, dtype, order="C")
    _require_finite(table, values)
    return values


def warn_of_row_counters(table: Table, values: Rows, exempt: Collection[int] = ()) -> None:
    """Warn if a frame's column only numbers the rows, as a saved index does."""
    if not table.is_frame:
        return
    counters = [j for j in row_counters(values) if table.kinds[j] == "number" and j not in exempt]
    if counters:
        warn(
            f"Column {sample_of(table.column_names[counters])} only counts the rows, yet takes "
            "part in the clustering. Move it out of the way with set_index, or drop it."
        )


def warn_of_blank_rows(table: Table, values: Floats) -> None:
    """Warn of rows with no value at all, as spreadsheets leave. Several can form a cluster."""
    if table.shape[1] > 1 and (is_blank_row := np.isnan(values).all(axis=1)).sum() > 1:
        warn(
            f"Some rows are blank, yet take part in the fit: "
            f"{sample_of(table.row_names[is_blank_row], 10)}. Drop them with dropna(how='all')."
        )


def _kind_as_declared(table: Table, position: int, column_type: str) -> str:
    kind = table.kinds[position]
    if column_type in ("numeric", "logratio"):
        return "numeral" if kind in CATEGORIES else kind
    if column_type == "nominal":
        return "text" if kind == "text" else "category"
    if column_type == "ordinal" and kind == "text":
        raise ValueError(
            f"Column {quote(table.column_names[position])} is declared ordinal, but text has no "
            "order. Give it one with pd.Categorical(column, levels, ordered=True)."
        )
    return "ordered category" if column_type == "ordinal" and kind == "category" else kind


def _levels(column: pd.Series, kind: str) -> list[Any]:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values = column.dropna().unique().tolist()
        return sorted((value for value in values if not is_blank(value)), key=str)
    if kind == "ordered category":  # unused levels keep their place in the order
        return column.cat.categories.tolist()
    codes = column.array.codes
    return column.cat.categories[np.flatnonzero(np.bincount(codes[codes >= 0]))].tolist()


def _read_column(table: Table, schema: Schema, position: int) -> Floats:
    column, kind, found = table.columns[position], schema["kinds"][position], table.kinds[position]
    if kind in CATEGORIES:
        return _codes(column, schema["levels"][position])
    if kind in (found, "numeral", "empty"):
        return to_floats(column, kind)

    cells = column.astype(object)
    cells = cells.mask(cells.map(is_blank).astype(bool))
    found = kind_of(cells)
    if found in (kind, "empty") or {found, kind} == {"number", "boolean"}:
        return to_floats(cells, found)
    strays = [cell for cell in cells.dropna().unique() if isinstance(cell, str)] or cells.dropna()
    raise ValueError(
        f"Column {quote(column.name)} held {kind}s at fit, but now holds {found} values "
        f"({sample_of(strays, 3)}). Convert it to the type it had."
    )


def _codes(column: pd.Series, levels: list[Any]) -> Floats:
    positions, values = pd.factorize(column)
    known = {level: float(code) for code, level in enumerate(levels)}
    values = values.tolist()
    codes = [known.get(value, np.nan if is_blank(value) else UNSEEN) for value in values]
    if UNSEEN in codes:
        unseen = (value for value, code in zip(values, codes, strict=True) if code == UNSEEN)
        warn(
            f"Column {quote(column.name)} has categories not seen at fit ({sample_of(unseen)}). "
            "They match no training row."
        )
    return np.array([*codes, np.nan])[positions]  # factorize marks a gap with -1


def _require_same_names(table: Table, schema: Schema) -> None:
    # scikit-learn checks only names that are all strings.
    names = schema["names"]
    if table.is_frame and names is not None and table.column_names.tolist() != names:
        raise ValueError(
            f"The columns at fit were {sample_of(names, 10)}, but now they are "
            f"{sample_of(table.column_names, 10)}. Pass the same columns in the same order."
        )


def _require_finite(table: Table, values: Rows) -> None:
    if table.is_sparse:
        if not np.isfinite(values.data).all():
            cells = values.tocoo()
            first = np.argmin(np.isfinite(cells.data))
            raise ValueError(
                f"The sparse matrix holds NaN or infinity at "
                f"{table.cell(cells.row[first], cells.col[first])}. Replace it with a number; "
                "gaps need a dense table."
            )
    elif np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"The table holds infinity at {table.cell(row, column)}. "
            "Replace it with a finite number, or with NaN to mark a gap."
        )
