"""What an object holds, as bytes, to tell exactly whether two hold the same."""

import io
import pickle
from types import FunctionType
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skcluster._runtime.threads import chunks

_BYTES_AT_ONCE = 2**18


class Contents(NamedTuple):
    """A pickle whose arrays are left where they lie, so it is valid only while they last."""

    outline: bytes
    arrays: list[np.ndarray]

    @classmethod
    def of(cls, value: Any) -> Self | None:
        """None for what cannot be pickled, which is then equal to nothing."""
        file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        pickler = _Pickler(file, protocol=5, buffer_callback=buffers.append)
        pickler.fast = True  # equal strings then give equal bytes, be they one object or two
        try:
            pickler.dump(_without_layout(value))
        except (pickle.PicklingError, TypeError, ValueError, RecursionError):
            return None
        return cls(file.getvalue(), [np.frombuffer(each.raw(), np.uint8) for each in buffers])

    @property
    def nbytes(self) -> int:
        return len(self.outline) + sum(map(len, self.arrays))

    def equals(self, other: "Contents | None") -> bool:
        return (
            other is not None
            and self.outline == other.outline
            and all(
                len(mine) == len(theirs) and np.array_equal(mine[part], theirs[part])
                for mine, theirs in zip(self.arrays, other.arrays, strict=True)
                for part in chunks(len(mine), _BYTES_AT_ONCE)
            )
        )


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A function or a class may have no name to go by, and is equal only to itself."""
        is_code = isinstance(value, FunctionType | type) and value is not int
        return (int, (id(value),)) if is_code else NotImplemented


def _without_layout(value: Any) -> Any:
    """A table and a copy of all its rows may differ in how they lie in memory, and in caches."""
    if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
        return type(value), _array(value)
    if sparse.issparse(value):
        rows = value.tocsr()
        ends = [each.astype(np.int64) for each in (rows.indptr, rows.indices)]
        return sparse.isspmatrix(value), rows.shape, ends, _array(rows.data)
    if not isinstance(value, pd.DataFrame):
        return value
    axes = [(axis.names, _cells(axis)) for axis in value.axes]
    if len(dtypes := set(value.dtypes)) == 1 and isinstance(dtypes.pop(), np.dtype):
        return axes, _array(value.to_numpy())
    return axes, [_cells(column) for _, column in value.items()]


def _cells(values: pd.Series | pd.Index) -> Any:
    if isinstance(dtype := values.dtype, pd.CategoricalDtype):
        return dtype.ordered, _cells(dtype.categories), _array(values.array.codes)
    # As objects, or a missing value would turn large integers into floats.
    return str(dtype), _array(values.to_numpy(None if isinstance(dtype, np.dtype) else object))


def _array(values: np.ndarray) -> np.ndarray:
    """Pickle notes the order of an array's cells, and whether they may be written to."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
