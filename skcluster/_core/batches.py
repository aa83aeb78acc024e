"""Label a mapped or read-only array some rows at a time, since it may not fit in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcluster._runtime.arrays import TableLike
from skcluster._runtime.threads import chunks

_FEWEST_CELLS = 2**17
_MOST_BATCHES = 64  # so that those of a large file keep the threads busy


def in_batches(method: Callable[[Any, TableLike], np.ndarray], model: Any, X: TableLike) -> Any:
    """Call a method that treats each row alone. What it converts is then one batch, not ``X``."""
    if not isinstance(X, np.ndarray) or (type(X) is np.ndarray and X.flags.writeable):
        return method(model, X)
    if X.ndim != 2 or X.size <= _FEWEST_CELLS:
        return method(model, X)
    # The training rows, or their square matrix, are known again only if they stay together.
    n_together = max(len(getattr(model, "labels_", ())), X.shape[1])
    size = max(n_together, _FEWEST_CELLS // X.shape[1], len(X) // _MOST_BATCHES)
    results = []
    for rows in chunks(len(X), size):
        try:
            results.append(method(model, X[rows]))
        except ValueError as error:
            if rows.start:
                error.add_note(f"Rows are counted here from row {rows.start} of X.")
            raise
    return np.concatenate(results)
