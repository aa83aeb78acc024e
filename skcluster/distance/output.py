"""Mark what a distance transformer returns, so that a clusterer after it need not be told.

A matrix of incomplete rows also carries those rows, since some clusterers must complete them.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcluster._runtime.arrays import TableLike
from skcluster._runtime.threads import chunks, parallel_map
from skcluster._state.sharing import digest
from skcluster.distance.encoded import Encoded

_CELLS_PER_TASK = 2**21
_ATTRIBUTE = "_skcluster_origin"


@dataclass(frozen=True)
class _Origin:
    encoded: Encoded
    digest: Hashable


class DistanceMatrix(np.ndarray):
    """An ordinary array, known to hold dissimilarities. What is computed from it is unmarked."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.view(np.ndarray) if array.ndim else array[()]

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A Pipeline's ``memory`` must give back the rows too."""
        return _restored, (self.view(np.ndarray), vars(self))


def _restored(array: np.ndarray, attributes: dict[str, Any]) -> DistanceMatrix:
    matrix = array.view(DistanceMatrix)
    vars(matrix).update(attributes)
    return matrix


def attach_rows(matrix: Any, encoded: Encoded, n_jobs: int | None) -> None:
    """Let this very array or frame carry the rows that it was computed from."""
    setattr(matrix, _ATTRIBUTE, _Origin(encoded, _digest(matrix, n_jobs)))


def attached_rows(matrix: TableLike) -> Encoded | None:
    """The rows that a matrix carries, unless the user has changed it since."""
    origin = getattr(matrix, _ATTRIBUTE, None)
    return origin.encoded if origin and origin.digest == _digest(matrix, 1) else None


def _digest(matrix: TableLike, n_jobs: int | None) -> Hashable:
    values = np.asarray(matrix)
    by_row = values.T if values.flags.f_contiguous else values
    parts = [by_row[rows] for rows in chunks(len(by_row), 1 + _CELLS_PER_TASK // by_row.shape[1])]
    return tuple(parallel_map(digest, parts, n_jobs))
