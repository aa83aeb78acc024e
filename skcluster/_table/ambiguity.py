"""Spot columns that would be clustered as something they are not."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.checks import sample_of

#: Given a text column's distinct values and its number of filled cells, says what is wrong.
TextCheck: TypeAlias = Callable[[Sequence[Any], int], str | None]

_CURRENCY = r"[$€£¥]"
_NUMBER = rf"[-+(]?{_CURRENCY}?\s?[-+]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?\s?(%|{_CURRENCY})?\)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d\d"
    rf"|(\d\d?[-/. ]*)?{_MONTH}[-/ ]*(\d\d?,? )?\d{{2,4}})"
)
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s?([ap]m|z|utc|[-+]\d\d:?\d\d)?"
_QUANTITY = re.compile(rf"{_NUMBER}|{_DATE}([t ]{_TIME})?|{_TIME}", re.IGNORECASE)

_FEWEST_COUNTED_ROWS = 10  # shorter runs of consecutive numbers arise by chance


def quantities_as_text(levels: Sequence[Any], n_filled: int) -> str | None:
    """One stray cell, or decimal commas, turn a CSV file's numbers into text."""
    if len(levels) <= 10:
        return None
    others = [level for level in levels if not _QUANTITY.fullmatch(str(level).strip())]
    if 2 * len(others) >= len(levels):
        return None
    strays = f", along with {sample_of(others, 3)}" if others else ""
    return (
        f"holds numbers or dates written as text ({sample_of(levels, 3)}){strays}. Convert it with "
        "pd.to_numeric or pd.to_datetime, or by read_csv's decimal, na_values or parse_dates."
    )


def identifiers(levels: Sequence[Any], n_filled: int) -> str | None:
    """A label that is new in nearly every row makes all rows equally unlike."""
    if len(levels) <= 20 or len(levels) <= 0.9 * n_filled:
        return None
    return (
        f"looks like an identifier: {len(levels)} distinct values in {n_filled} rows "
        f"({sample_of(levels, 3)}). Move it out of the way with set_index, or drop it."
    )


def rival_spellings(levels: Sequence[Any], n_filled: int) -> str | None:
    """Labels that differ only in case or surrounding spaces probably mean the same."""
    first_spelling: dict[str, Any] = {}
    for level in levels:
        rival = first_spelling.setdefault(str(level).strip().casefold(), level)
        if rival is not level:
            return (
                f"spells one label in two ways ({rival!r}, {level!r}). "
                "Convert it with .str.strip().str.lower()."
            )
    return None


TEXT_CHECKS: tuple[TextCheck, ...] = (quantities_as_text, identifiers, rival_spellings)


def row_counters(values: Floats) -> list[int]:
    """Find the columns of whole numbers that rise by one from each row to the next."""
    if len(values) < _FEWEST_COUNTED_ROWS:
        return []
    first = values[0]
    suspects = np.flatnonzero((values[1] == first + 1) & (first == np.round(first)))
    steps = np.arange(len(values))
    return [int(j) for j in suspects if np.array_equal(values[:, j], first[j] + steps)]
