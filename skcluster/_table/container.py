"""Bring arrays, lists, data frames and sparse matrices to one form."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._runtime.checks import quote, sample_of
from skcluster._table.frames import to_pandas, without_arrow
from skcluster._table.kinds import LARGEST_EXACT, kind_of, without_blanks
from skcluster._table.value_labels import as_numbers, is_measurement


@dataclass(frozen=True)
class Table:
    """A user's table, not yet interpreted. It may share the input's memory: never write to it."""

    data: Any  # a pandas frame, a 2-D array or a canonical CSR array
    original: TableLike
    n_filled: Integers | None = None  # by column, of a longer table whose levels these rows show
    weights: Floats | None = None  # of the rows, if a distance is to learn from them

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape

    @property
    def is_frame(self) -> bool:
        return isinstance(self.data, pd.DataFrame)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.data)

    @property
    def column_names(self) -> pd.Index:
        return self.data.columns if self.is_frame else pd.RangeIndex(self.shape[1])

    @property
    def row_names(self) -> pd.Index:
        return self.data.index if self.is_frame else pd.RangeIndex(self.shape[0])

    @property
    def index(self) -> pd.Index | None:
        """The rows' names, if the table came with any."""
        return self.original.index if isinstance(self.original, pd.DataFrame) else None

    @cached_property
    def dtypes(self) -> set[Any]:
        return set(self.data.dtypes) if self.is_frame else {self.data.dtype}

    @property
    def is_plain(self) -> bool:
        """Whether every column has one of NumPy's own number types."""
        return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in self.dtypes)

    @property
    def is_boolean(self) -> bool:
        return self.dtypes == {np.dtype(bool)}

    @cached_property
    def is_moderate(self) -> bool:
        """Whether the cells are numbers, none missing or huge. One pass thus spares many checks."""
        if self.is_sparse or not (self.is_plain or self.is_boolean):
            return False
        if all(dtype.kind != "f" for dtype in self.dtypes):
            return True
        values = np.asarray(self.data)
        return bool(np.einsum("ij,ij->", values, values).item() < 1e200)

    @property
    def float_dtype(self) -> type[np.floating]:
        """float32 if every column is, else float64."""
        return np.float32 if self.dtypes == {np.dtype(np.float32)} else np.float64

    @cached_property
    def kinds(self) -> list[str]:
        """What each column holds, judged by its type."""
        if self.is_plain:
            return ["number"] * self.shape[1]
        if self.is_boolean:
            return ["boolean"] * self.shape[1]
        return [kind_of(column) for column in self.columns]

    @cached_property
    def columns(self) -> list[pd.Series]:
        frame = self.data if self.is_frame else pd.DataFrame(self.data, copy=False)
        return [without_blanks(column) for _, column in frame.items()]

    def cell(self, row: int, column: int) -> str:
        """Name a cell for an error message."""
        return f"column {quote(self.column_names[column])}, row {quote(self.row_names[row])}"

    def select_original(self, names: list[str]) -> TableLike:
        """Some columns of a frame, in the form in which it came."""
        return nw.from_native(self.original, eager_only=True).select(names).to_native()

    def take_original(self, rows: Integers) -> TableLike:
        """Copy some rows, in the form in which the table came."""
        if self.is_sparse:
            return self.original.tocsr()[rows]
        if not self.is_frame:
            return self.data[rows]
        try:
            if isinstance(self.original, pd.DataFrame):
                return self.original.iloc[rows].copy()
            return nw.from_native(self.original, eager_only=True)[rows].to_native()
        except NotImplementedError:  # Arrow can only slice its string views
            frame = nw.from_native(self.original, eager_only=True)
            return nw.concat([frame[row : row + 1] for row in rows.tolist()]).to_native()


def is_dask(X: TableLike) -> bool:
    return hasattr(type(X), "__dask_graph__") and X.__dask_graph__() is not None


def as_table(X: TableLike) -> Table:
    """Check that ``X`` is a table with at least one cell."""
    if isinstance(X, Table):
        return X
    if is_dask(X):
        raise ValueError(
            "X is a Dask collection. KMeansR(algorithm='lloyd'), FuzzyCMeans and CLARA can fit "
            "one, and every fitted clusterer can predict on one. Here, pass rows in memory: "
            "X.compute(), or a sample."
        )
    if type(X) is np.ndarray:  # the other tests would outlast the labelling of one row
        return Table(_checked_array(X), X)
    if sparse.issparse(X):
        return Table(_canonical_csr(X), X)
    if isinstance(X, pd.DataFrame):
        return Table(_checked_frame(X), X)
    if nw.dependencies.is_into_dataframe(X):
        return Table(_checked_frame(to_pandas(X)), X)
    if _are_records(X):  # as objects, or a missing value would turn integers into floats
        frame = pd.DataFrame(list(X), dtype=object).infer_objects()
        return Table(_checked_frame(frame), frame)
    return Table(_checked_array(X), X)


def open_table(estimator: BaseEstimator, X: TableLike, *, reset: bool) -> Table:
    """Accept ``X``, and record its columns on the estimator (``reset``) or hold it to them."""
    if reset:
        record_columns(estimator, table := as_table(X))
        return table
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None and _are_records(X):
        X = _in_columns(X, names.tolist())
    table = as_table(X)
    if names is not None and table.is_frame:
        table = _by_name(table, names.tolist())
    try:
        validate_data(estimator, table.data, reset=False, skip_check_array=True)
    except ValueError as error:
        if names is None or not table.is_frame or set(names) != set(table.column_names):
            raise
        raise ValueError(f"{error}Pass X[list(model.feature_names_in_)].") from None
    return table


def _are_records(X: TableLike) -> bool:
    return isinstance(X, list | tuple) and bool(X) and all(isinstance(row, Mapping) for row in X)


def _in_columns(records: list[Mapping], names: list[str]) -> list[dict]:
    """An absent key is a missing value, unless an unknown one suggests that it was misspelt."""
    for position, record in enumerate(records):
        absent = [name for name in names if name not in record]
        if absent and (unknown := [key for key in record if key not in names]):
            raise ValueError(
                f"Record {position} lacks {sample_of(absent)}, and has {sample_of(unknown)}, which "
                "the training table did not. Correct the key, or give None for a missing value."
            )
    return [{name: record.get(name) for name in names} for record in records]


def _by_name(table: Table, names: list[str]) -> Table:
    """Pick the training columns from a frame that has them all.

    scikit-learn's checks demand that a frame of just those columns, all numbers, keeps their order.
    """
    given = table.column_names.tolist()
    if given == names or not set(names) <= set(given):
        return table
    if len(given) == len(names) and table.is_plain:
        return table
    return as_table(table.select_original(names))


def record_columns(estimator: BaseEstimator, table: Table) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``."""
    validate_data(estimator, table.data, reset=True, skip_check_array=True)


def copy_columns(fitted: BaseEstimator, estimator: BaseEstimator) -> None:
    """Give an estimator the ``n_features_in_`` and ``feature_names_in_`` of one that it wraps."""
    for name in "n_features_in_", "feature_names_in_":
        estimator.__dict__.pop(name, None)
        if hasattr(fitted, name):
            setattr(estimator, name, getattr(fitted, name))


def _canonical_csr(X: TableLike) -> sparse.csr_array:
    checked = check_array(X, accept_sparse="csr", dtype=float, copy=True, ensure_all_finite=False)
    matrix = sparse.csr_array(checked)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _checked_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty:
        raise ValueError(f"The table has shape {frame.shape}; it needs a row and a column.")
    names = frame.columns
    if names.has_duplicates:
        repeated = sample_of(names[names.duplicated()].unique())
        raise ValueError(f"Several columns are named {repeated}. Rename or drop the repeats.")
    wrapped = [j for j, dtype in enumerate(frame.dtypes) if _may_wrap_another_type(dtype)]
    if not (wrapped or frame.attrs):
        return frame
    from_spss = frame.attrs.get("variable_value_labels", ())
    frame = pd.DataFrame(frame).copy(deep=False)
    frame.attrs = {}  # pandas would copy a survey's whole codebook with each column
    for j in wrapped:
        column = frame.iloc[:, j]
        plain = without_arrow(column)
        if plain.dtype == "category" and is_measurement(plain, names[j] in from_spss):
            plain = as_numbers(plain)
        if plain is not column:
            frame.isetitem(j, plain.array)
    return frame


def _may_wrap_another_type(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return dtype.categories.inferred_type != "string"
    return isinstance(dtype, pd.ArrowDtype)


def _checked_array(X: TableLike) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = _unmasked(X)
    array = np.asarray(X)
    if array.dtype.kind == "f" and array.ndim == 2 and array.size:  # the check outlasts a small fit
        return array
    if array.dtype.kind in "US":  # NumPy would turn the numbers of a mixed list into text
        array = np.asarray(X, dtype=object)
    return check_array(array, dtype=None, ensure_all_finite=False)


def _unmasked(X: np.ma.MaskedArray) -> np.ndarray:
    if X.dtype.kind in "mM":
        return np.where(np.ma.getmaskarray(X), np.array("NaT", X.dtype), X.data)
    if X.dtype.kind == "f" or (X.dtype.kind in "iu" and not (abs(X) > LARGEST_EXACT).any()):
        return np.ma.filled(X.astype(float), np.nan)
    return np.where(np.ma.getmaskarray(X), np.array(None), X.data.astype(object))
