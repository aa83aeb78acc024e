"""Take frames, sparse matrices and pandas' scalars apart into arrays and built-in containers.

Each becomes ``{_TAG: kind, "parts": [...]}``, and ``_BUILDERS[kind]`` puts it together again.
Stored models hold these kinds, so a builder must go on reading the parts that it was given.
"""

import datetime
import importlib
import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, pandas_dtype
from scipy import sparse
from sklearn.pipeline import Pipeline

from skcluster._table.frames import without_arrow

_TAG = "skcluster.kind"
_SIMPLE = (str, int, float, bool, type(None))


def to_plain(value: Any) -> Any:
    """Anything else, such as another estimator, is left to store itself."""
    if type(value) in _SIMPLE:
        return value
    if type(value) in (list, tuple):
        return type(value)(map(to_plain, value))
    if type(value) is dict and all(type(key) in (str, int) for key in value):
        return {key: to_plain(item) for key, item in value.items()}
    if found := _take_apart(value):
        return {_TAG: found[0], "parts": to_plain(list(found[1:]))}
    return value


def from_plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(from_plain, value))
    if type(value) is not dict:
        return value
    if _TAG in value:
        return _BUILDERS[value[_TAG]](*from_plain(value["parts"]))
    return {key: from_plain(item) for key, item in value.items()}


def _take_apart(value: Any) -> tuple[Any, ...] | None:
    match value:
        case np.ndarray() if value.dtype == object:
            is_text = infer_dtype(value.ravel(), skipna=False) == "string"
            return None if is_text else ("objects", value.ravel().tolist(), value.shape)
        case dict() if type(value) is dict:
            return "dict", list(value.items())
        case pd.DataFrame():
            return "frame", [_cells(column) for _, column in value.items()], *value.axes
        case pd.Series():
            return "series", _cells(value), value.index, value.name
        case pd.RangeIndex():
            return "range index", value.start, value.stop, value.step, value.name
        case pd.MultiIndex():
            return (
                "multi index",
                list(value.levels),
                list(map(np.asarray, value.codes)),
                list(value.names),
            )
        case pd.Index():
            freq = None if isinstance(value, pd.PeriodIndex) else getattr(value, "freqstr", None)
            return "index", _cells(pd.Series(value, dtype=value.dtype)), value.name, freq
        case pd.Categorical():
            return "categorical", value.codes, value.categories, value.ordered
        case pd.arrays.DatetimeArray() if value.tz is not None:
            return "zoned dates", value.tz_convert(None).to_numpy(), _zone_name(value.tz)
        case pd.arrays.IntervalArray() if isinstance(value.left, pd.DatetimeIndex):
            return "intervals", value.left, value.right, value.closed
        case pd.api.extensions.ExtensionArray():
            return "extension", value.to_numpy(object, na_value=None), str(value.dtype)
        case pd.Timestamp():
            return "timestamp", value.to_datetime64(), value.tz and _zone_name(value.tz)
        case pd.Timedelta():
            return "timedelta", value.to_timedelta64()
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
    if type(value) is Pipeline and vars(value) == vars(Pipeline(value.steps)):
        return "pipeline", value.steps  # its own pickle is tied to one version of scikit-learn
    if value is pd.NA or value is pd.NaT:
        return ("NA" if value is pd.NA else "NaT",)
    if sparse.issparse(value):
        rows = value.tocsr()
        return "csr", rows.data, rows.indices, rows.indptr, rows.shape, sparse.isspmatrix(value)
    if nw.dependencies.is_polars_dataframe(value):
        return "polars", value.write_ipc(None).getvalue()
    if nw.dependencies.is_pyarrow_table(value):
        file = io.BytesIO()
        importlib.import_module("pyarrow.feather").write_feather(value, file)
        return "arrow", file.getvalue()
    return None


def _cells(column: pd.Series) -> Any:
    column = without_arrow(column)
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _zone_name(zone: datetime.tzinfo) -> str:
    """A fixed offset goes by its size, since its own name may mean anything."""
    if (offset := zone.utcoffset(None)) is not None:
        return str(datetime.timezone(offset))
    name = str(zone)
    if name.startswith("tzfile("):
        return "dateutil/" + name.removeprefix("tzfile('").rpartition("zoneinfo/")[2].rstrip("')")
    return name


def _zone(name: str | None) -> datetime.tzinfo | None:
    """A zone that is not known here becomes UTC, in which the dates are the same moments."""
    if name is None:
        return None
    with suppress(ValueError):
        return datetime.datetime.strptime(name, "UTC%z").tzinfo
    with suppress(KeyError, ValueError, OSError):
        return pd.Timestamp(0, tz=name).tz or datetime.UTC
    return datetime.UTC


def _zoned_dates(dates: np.ndarray, zone: str) -> Any:
    return pd.DatetimeIndex(dates, tz="UTC").tz_convert(_zone(zone)).array


def _extension(cells: np.ndarray, dtype: str) -> Any:
    if dtype == "str" and isinstance(pandas_dtype(dtype), np.dtype):  # pandas 2 has no such type
        return np.where(pd.isna(cells), np.nan, cells)
    return pd.array(cells, dtype)


def _index(cells: Any, name: Any, freq: str | None) -> pd.Index:
    index = pd.Index(cells, cells.dtype, name=name, tupleize_cols=False)
    with suppress(ValueError):  # a calendar of the user's own has no name to come back by
        index = index if freq is None else type(index)(index, freq=freq)
    return index


def _series(cells: Any, index: pd.Index, name: Any = None) -> pd.Series:
    return pd.Series(cells, index, cells.dtype, name)


def _frame(columns: list[Any], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    rows = pd.RangeIndex(len(index))
    frame = pd.DataFrame({j: _series(cells, rows) for j, cells in enumerate(columns)}, rows)
    return frame.set_axis(index).set_axis(names, axis=1)


def _csr(data: Any, indices: Any, indptr: Any, shape: tuple[int, int], is_matrix: bool) -> Any:
    return (sparse.csr_matrix if is_matrix else sparse.csr_array)((data, indices, indptr), shape)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "objects": lambda cells, shape: np.fromiter(cells, object, len(cells)).reshape(shape),
    "dict": dict,
    "frame": _frame,
    "series": _series,
    "range index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": _index,
    "categorical": pd.Categorical.from_codes,
    "zoned dates": _zoned_dates,
    "extension": _extension,
    "timestamp": lambda date, zone: pd.Timestamp(date, tz="UTC").tz_convert(_zone(zone)),
    "timedelta": pd.Timedelta,
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "interval": pd.Interval,
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "pipeline": Pipeline,
    "csr": _csr,
    "polars": lambda data: importlib.import_module("polars").read_ipc(io.BytesIO(data)),
    "arrow": lambda data: importlib.import_module("pyarrow.feather").read_table(io.BytesIO(data)),
}
