"""How each column of a mixed table is to be taken, and other parameters given by column."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from skcluster._runtime.checks import check_choice, quote, sample_of
from skcluster._table.kinds import QUANTITIES


def declared_types(column_types: Any, names: pd.Index, choices: Collection[str]) -> dict[int, str]:
    """Check a user's ``column_types``, and key it by position."""
    declared = by_position("column_types", column_types, names)
    for j, column_type in declared.items():
        check_choice(f"column_types[{quote(names[j])}]", column_type, choices)
    return declared


def default_type(kind: str) -> str:
    if kind in QUANTITIES:
        return "numeric"
    return "ordinal" if kind == "ordered category" else "nominal"


def by_position(parameter: str, by_name: Any, names: pd.Index) -> dict[int, Any]:
    if by_name is None:
        return {}
    if not isinstance(by_name, Mapping | pd.Series):
        raise ValueError(f"{parameter} must be a dict by column; got {by_name!r}.")
    position_of = {name: j for j, name in enumerate(names)}
    if unknown := [name for name, _ in by_name.items() if name not in position_of]:
        raise ValueError(
            f"{parameter} names {sample_of(unknown)}, but the table has no such column. "
            f"Its columns are {sample_of(names, 20)}."
        )
    return {position_of[name]: value for name, value in by_name.items()}
