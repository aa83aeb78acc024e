"""Remember small results, such as trees, so that the candidates of a search can share them.

A result is kept under a digest of all that it depends on. So it serves any later fit in this
process, and no fit can tell whether it was remembered.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from xxhash import xxh3_128_digest

Result = TypeVar("Result")

_MOST_BYTES = 32 * 2**20
_BYTES_PER_ENTRY = 2048  # for its key and its containers

# Each step on it is atomic, so there is no lock for a fork to inherit.
_results: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()


def clear_cache() -> None:
    """Forget the trees and other small results that earlier fits have left for later ones.

    No result depends on them. Call this before you time a fit. See :ref:`sharing`.

    Examples
    --------
    >>> from skcluster.selection import clear_cache
    >>> clear_cache()
    """
    _results.clear()


def digest(value: Any) -> Hashable:
    """A small key for what arrays and tuples of them hold. Other values stand for themselves."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, xxh3_128_digest(np.ascontiguousarray(value).data)
    if sparse.issparse(value):
        return value.shape, digest((value.indptr, value.indices, value.data))
    return tuple(map(digest, value)) if isinstance(value, tuple) else value


def remembered(
    key: Hashable, compute: Callable[[], Result], may_keep: Callable[[], bool]
) -> Result:
    """Return ``compute()``, some arrays that ``key`` determines. Never change it."""
    with suppress(KeyError):
        _results.move_to_end(key)
        return _results[key][0]
    result = compute()
    size = _BYTES_PER_ENTRY + _size_of(result)
    if size <= _MOST_BYTES and may_keep():
        _results[key] = result, size
        with suppress(KeyError):
            while sum(size for _, size in list(_results.values())) > _MOST_BYTES:
                _results.popitem(last=False)
    return result


def _size_of(result: Any) -> int:
    return sum(map(_size_of, result)) if isinstance(result, tuple) else np.asarray(result).nbytes
