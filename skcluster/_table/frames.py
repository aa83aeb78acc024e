"""Bring the columns of other frame libraries, and of Arrow, to pandas' own types."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

from skcluster._runtime.arrays import TableLike


def to_pandas(X: TableLike) -> pd.DataFrame:
    """Convert column by column, because polars needs pyarrow to convert a whole frame."""
    frame = nw.from_native(X, eager_only=True)
    return pd.DataFrame({column.name: _convert(column) for column in frame.iter_columns()})


def without_arrow(column: pd.Series) -> pd.Series:
    """The same cells, in a type that pandas can work on without pyarrow."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    converted = _from_arrow(column.array.__arrow_array__())
    return converted.set_axis(column.index).rename(column.name)


def _convert(column: nw.Series) -> Any:
    if column.implementation.is_pyarrow():
        return _from_arrow(column.to_native())
    if column.dtype in (nw.Categorical, nw.Enum):
        ordered = nw.is_ordered_categorical(column)
        levels = column.cat.get_categories().to_list() if ordered else None
        return pd.Categorical(column.to_list(), levels, ordered=ordered)
    if column.dtype.is_float():
        return column.to_numpy()
    if column.dtype.is_integer() and column.dtype not in (nw.Int128, nw.UInt128):
        values, missing = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
        return pd.arrays.IntegerArray(values, missing) if missing.any() else values
    return pd.Series(column.to_list())


def _from_arrow(cells: Any) -> pd.Series:
    name = str(cells.type)
    if not (name.startswith(("int", "uint")) and cells.null_count):
        return cells.to_pandas()
    nullable = pd.api.types.pandas_dtype(name.replace("u", "U").replace("int", "Int"))
    return cells.to_pandas(types_mapper=lambda _: nullable)  # floats would round large integers
