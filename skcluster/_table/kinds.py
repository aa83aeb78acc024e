"""What a column holds, and how each kind of quantity becomes a float."""

import datetime
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool

from skcluster._runtime.arrays import Floats
from skcluster._runtime.checks import quote
from skcluster._table import clock

#: Kinds measured on a scale. A "numeral" is text declared numeric; "empty" has no value at all.
QUANTITIES = frozenset({"number", "numeral", "date", "zoned date", "time", "duration", "empty"})

#: Quantities whose zero means nothing.
MOMENTS = frozenset({"date", "zoned date", "time"})

#: Kinds stored as the position of each value among the column's levels.
CATEGORIES = frozenset({"text", "category", "ordered category"})

#: Above this, a float cannot hold every integer.
LARGEST_EXACT = 2**53

_KIND_BY_DTYPE = {"f": "number", "i": "number", "u": "number", "b": "boolean", "m": "duration"}
_KIND_BY_CONTENT = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], "date"),
    **dict.fromkeys(["timedelta", "timedelta64"], "duration"),
    "time": "time",
    "boolean": "boolean",
    "string": "text",
}
_DAY = pd.Timedelta(days=1)
_ISO_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:[-+][01]\d:[0-5]\d)?"


def kind_of(column: pd.Series) -> str:
    """Judge a column by its dtype or, if that is ``object``, by the types of its values."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordered category" if dtype.ordered else "category"
    if isinstance(dtype, pd.StringDtype):
        return "empty" if all(pd.isna(cell) or is_blank(cell) for cell in column.array) else "text"
    if dtype.kind in _KIND_BY_DTYPE:
        return _KIND_BY_DTYPE[dtype.kind]
    present = column.dropna()
    if all(map(is_blank, present)):
        return "empty"
    content = "date" if dtype.kind == "M" else infer_dtype(present.to_numpy(dtype=object))
    if content == "complex":
        raise ValueError(
            f"Complex data not supported: split column {quote(column.name)} into two real ones."
        )
    if content not in _KIND_BY_CONTENT:
        if all(isinstance(cell, Real | Decimal) and not is_bool(cell) for cell in present):
            return "number"
        _require_hashable(present)
    kind = _KIND_BY_CONTENT.get(content, "text")
    return "zoned date" if kind == "date" and getattr(present.iloc[0], "tzinfo", None) else kind


def to_floats(column: pd.Series, kind: str) -> Floats:
    """Convert a quantity or a boolean. Dates count days since 1970; times and durations, days."""
    if kind == "empty":
        return np.full(len(column), np.nan)
    if kind == "numeral":
        return _parse_numerals(column)
    if kind == "time":
        return clock.to_days(column, clock.quietest_time(column))
    if kind in ("date", "zoned date"):
        if infer_dtype(column) == "period":
            column = pd.Series(pd.PeriodIndex(column).to_timestamp())
        epoch = pd.Timestamp(0, unit="s", tz="UTC")
        column = (pd.to_datetime(column, utc=True) - epoch) / _DAY
    elif kind == "duration":
        column = pd.to_timedelta(column) / _DAY
    elif column.dtype == object:
        column = column.where(column.notna(), np.nan)
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def from_floats(values: Floats, kind: str, levels: list[Any] | None, like: pd.Series) -> Any:
    """Turn floats or codes back into cells of a column ``like`` the given one; dates to 1 ms."""
    levels = [False, True] if kind == "boolean" else levels
    if levels is not None:
        return [levels[int(code)] if code >= 0 else None for code in values]
    if kind == "time":
        return pd.Index(clock.to_times(values), object)
    if kind not in ("date", "zoned date", "duration"):
        return values
    milliseconds = np.round(values * 86_400_000)
    if kind == "duration":
        return pd.to_timedelta(milliseconds, unit="ms")
    zone = next((getattr(cell, "tzinfo", None) for cell in like.dropna().head(1)), "UTC")
    dates = pd.to_datetime(milliseconds, unit="ms", utc=True)
    return dates.tz_convert(zone if kind == "zoned date" else None)


def is_blank(value: object) -> bool:
    """Whether a cell is text with nothing in it, which is how spreadsheets save a missing value."""
    return isinstance(value, str) and not value.strip()


def without_blanks(column: pd.Series) -> pd.Series:
    """Mark blank text as missing where it stands among cells of another type."""
    if column.dtype != object or not infer_dtype(column).startswith("mixed"):
        return column
    return column.mask(np.fromiter(map(is_blank, column), bool), None)


def parse_text(column: pd.Series, kind: str) -> pd.Series | None:
    """Read back cells of a known kind from the text that Python writes for them, if all are."""
    cells = column.astype(object).mask(column.isna() | column.map(is_blank).astype(bool), None)
    if kind == "boolean":
        parsed = cells.astype(str).map({"True": True, "False": False})
    elif kind == "number":
        parsed = pd.to_numeric(cells, errors="coerce", dtype_backend="numpy_nullable")
    elif kind == "time":
        times = cells.where(cells.astype(str).str.fullmatch(_ISO_TIME))
        parsed = times.map(datetime.time.fromisoformat, na_action="ignore")
    elif kind == "duration":
        parsed = pd.to_timedelta(cells.where(cells.astype(str).str.contains(":")), errors="coerce")
    else:
        dates = cells.where(cells.astype(str).str.match(r"\d{4}-\d\d-\d\d"))
        has_zone = dates.astype(str).str.contains(r":\d\d.*(?:Z|[-+]\d\d:\d\d)$")
        dates = dates.where(has_zone == (kind == "zoned date"))
        parsed = pd.to_datetime(dates, errors="coerce", format="ISO8601", utc=kind == "zoned date")
    return parsed if parsed.count() == cells.count() else None


def _parse_numerals(column: pd.Series) -> Floats:
    cells = column.astype(object)
    numbers = pd.to_numeric(cells, errors="coerce")
    for row, cell in cells[numbers.isna() & cells.notna()].items():
        if not is_blank(cell):
            raise ValueError(
                f"Column {quote(column.name)} is declared numeric, but row {quote(row)} holds "
                f"{cell!r}. Convert the column to numbers, or declare it 'nominal'."
            )
    return numbers.to_numpy(dtype=np.float64, na_value=np.nan)


def _require_hashable(column: pd.Series) -> None:
    for row, cell in column.items():
        if not isinstance(cell, Hashable):
            raise TypeError(
                f"Column {quote(column.name)}, row {quote(row)} holds a {type(cell).__name__}. "
                "Each cell of the argument must be a string, a date or a number: "
                "unpack the column or drop it."
            )
