"""Work on the row partitions of a Dask array or frame. Dask is imported only when one arrives.

Every task is a pure function of one partition, so the work of a lost worker is simply done again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skcluster._runtime.arrays import Integers, TableLike
from skcluster._table import is_dask

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Partitions:
    """The partitions that hold any rows, as delayed tables."""

    parts: list[Any]
    starts: Integers  # the position of each one's first row, then the number of rows

    @classmethod
    def of(cls, X: TableLike) -> Self:
        parts = _persisted(list(np.ravel(_whole_rows(X).to_delayed())))
        lengths = np.array(cls(parts, np.arange(len(parts) + 1)).map(_count_rows))
        if not lengths.any():
            raise ValueError("The Dask collection has no rows.")
        filled = [part for part, length in zip(parts, lengths, strict=True) if length]
        return cls(filled, np.append(0, np.cumsum(lengths[lengths > 0])))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def map(self, function: Callable[..., Any], *shared: Any, each: Any = None) -> list[Any]:
        """Call ``function(partition, *shared)``, or ``(partition, *shared, each[number])``."""
        import dask

        return list(dask.compute(*self._delay(function, shared, each)))

    def sum(self, function: Callable[..., Any], *shared: Any, each: Any = None) -> list[Any]:
        """Add up the partitions' tuples of results, in order."""
        results = self.map(function, *shared, each=each)
        return [np.add.reduce(column) for column in zip(*results, strict=True)]

    def convert(self, function: Callable[..., Any], *shared: Any) -> "Partitions":
        """Turn each partition into something else, which stays on the workers."""
        return Partitions(_persisted(self._delay(function, shared, None)), self.starts)

    def find(self, function: Callable[..., Integers], *shared: Any) -> Integers:
        """Turn the positions that ``function`` finds in each partition into those in the whole."""
        found = zip(self.map(function, *shared), self.starts[:-1], strict=True)
        return np.concatenate([np.asarray(rows, np.intp) + start for rows, start in found])

    def split(self, rows: Integers) -> list[Integers]:
        """The reverse, for ascending positions."""
        pieces = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        return [piece - start for piece, start in zip(pieces, self.starts[:-1], strict=True)]

    def take(self, rows: Integers) -> TableLike:
        """Fetch a few rows, given their ascending positions."""
        pieces = self.map(_take, each=self.split(rows))
        if isinstance(pieces[0], pd.DataFrame):
            from dask.dataframe.dispatch import concat  # partitions' categories may differ

            return concat(pieces)
        return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)

    def sample(self, size: int, seed: int) -> Integers:
        """Draw ascending positions."""
        random = np.random.default_rng(seed)
        return np.sort(random.choice(len(self), min(size, len(self)), replace=False))

    def _delay(self, function: Callable[..., Any], shared: tuple, each: Any) -> list[Any]:
        import dask

        job = dask.delayed(_Job(function, shared), traverse=False)  # sent once, not with each task
        extras = [()] * len(self.parts) if each is None else [(extra,) for extra in each]
        return [
            dask.delayed(_run)(job, number, part, *extras[number])
            for number, part in enumerate(self.parts)
        ]


def lazy_on_dask(method: Method) -> Method:
    """Let a method that treats each row alone take a Dask collection, and return one."""

    @wraps(method)
    def wrapper(self: Any, X: TableLike) -> Any:
        if not is_dask(X):
            return method(self, X)
        import dask

        check_is_fitted(self, "labels_")
        gives_labels = method.__name__ == "predict"
        nothing = np.empty(0, np.intp) if gives_labels else np.empty((0, len(self.summary())))
        model = dask.delayed(self._for_workers(), traverse=False)
        apply = partial(_apply, name=method.__name__, nothing=nothing)
        if hasattr(X, "map_partitions"):
            return X.map_partitions(apply, model, meta=apply(X._meta, None))
        X = _whole_rows(X)
        if gives_labels:
            return X.map_blocks(apply, model, meta=nothing, drop_axis=1)
        return X.map_blocks(apply, model, meta=nothing, chunks=(X.chunks[0], nothing.shape[1:]))

    return wrapper  # type: ignore[return-value]


def _apply(part: TableLike, model: Any, name: str, nothing: np.ndarray) -> Any:
    result = getattr(model, name)(part) if part.shape[0] else nothing
    if not isinstance(part, pd.DataFrame):
        return result
    return pd.Series(result, part.index) if result.ndim == 1 else pd.DataFrame(result, part.index)


class _Job:
    """Opaque to Dask, which would otherwise look inside the arguments and rebuild them."""

    def __init__(self, function: Callable[..., Any], shared: tuple) -> None:
        self.function, self.shared = function, shared


def _run(job: _Job, number: int, part: TableLike, *extra: Any) -> Any:
    try:
        return job.function(part, *job.shared, *extra)
    except ValueError as error:
        error.add_note(f"This was in partition {number}; an array's rows count from its start.")
        raise


def _whole_rows(X: Any) -> Any:
    if getattr(X, "ndim", None) != 2:
        raise ValueError("Expected a Dask DataFrame, or a Dask array with two dimensions.")
    return X if hasattr(X, "map_partitions") else X.rechunk({1: -1})


def _persisted(parts: list[Any]) -> list[Any]:
    """Keep the partitions on the workers of a cluster. Without one, that would gather them here."""
    import dask

    on_cluster = getattr(dask.base.get_scheduler(), "__module__", "").startswith("distributed")
    return list(dask.persist(*parts)) if on_cluster else parts


def _count_rows(part: TableLike) -> int:
    return part.shape[0]


def _take(part: TableLike, rows: Integers) -> TableLike:
    return part.iloc[rows] if isinstance(part, pd.DataFrame) else part[rows]
