"""Turn any form of ``metric`` into a distance."""

from typing import TypeAlias

import numpy as np
from sklearn.base import clone

from skcluster._runtime.arrays import TableLike
from skcluster._table import QUANTITIES, Table, as_table
from skcluster.distance.base import Distance
from skcluster.distance.function import FunctionDistance, RowFunction
from skcluster.distance.gower import GowerDistance
from skcluster.distance.mahalanobis import MahalanobisDistance
from skcluster.distance.pairwise import METRICS, PairwiseDistance
from skcluster.distance.precomputed import (
    CondensedTable,
    Precomputed,
    flaw_as_dissimilarities,
    stored_numbers,
)

Metric: TypeAlias = str | Distance | RowFunction

_BY_NAME = {"gower": GowerDistance, "mahalanobis": MahalanobisDistance, "precomputed": Precomputed}
_SMALLEST_SUSPECT = 5  # smaller tables are symmetric by chance


def as_training_table(X: TableLike, metric: Metric) -> Table:
    """Accept the input of ``fit``, which may be a condensed matrix if it is precomputed."""
    if metric == "precomputed":
        X = X if hasattr(X, "shape") else np.asarray(X)
        if len(X.shape) == 1:
            return CondensedTable.of(X)
    return as_table(X)


def resolve_metric(metric: Metric, table: Table | None = None) -> Distance:
    """Return a new, unfitted distance. Without a table, ``"auto"`` is Euclidean."""
    if isinstance(metric, Distance):
        return clone(metric)
    if callable(metric) and not isinstance(metric, type):
        return FunctionDistance(metric)
    if metric == "auto":
        return PairwiseDistance() if table is None else _automatic(table)
    if isinstance(metric, str) and metric in _BY_NAME:
        return _BY_NAME[metric]()
    if isinstance(metric, str) and metric in METRICS:
        return PairwiseDistance(metric)
    names = ", ".join(map(repr, ["auto", *_BY_NAME, *METRICS]))
    raise ValueError(
        f"metric must be a distance such as GowerDistance(), a function of two rows, or one of "
        f"{names}; got {metric!r}."
    )


def _automatic(table: Table) -> Distance:
    if not QUANTITIES.issuperset(table.kinds):
        return GowerDistance()
    if looks_precomputed(table):
        raise ValueError(
            "X is square, symmetric and non-negative with a zero diagonal, like a matrix of "
            "dissimilarities. If it is one, pass metric='precomputed'. If its columns really are "
            "features, pass metric='euclidean'."
        )
    return PairwiseDistance()


def looks_precomputed(table: Table) -> bool:
    """Whether a numeric table is square, symmetric and non-negative, with a zero diagonal."""
    n_rows, n_columns = table.shape
    if n_rows != n_columns or n_rows < _SMALLEST_SUSPECT:
        return False
    if table.is_sparse:
        data = table.data
        return bool(
            data.nnz and data.min() >= 0 and not data.diagonal().any() and not (data != data.T).nnz
        )
    matrix = stored_numbers(table)
    return bool(
        np.fmin.reduce(matrix, None) >= 0
        and np.fmax.reduce(matrix, None) > 0
        and not flaw_as_dissimilarities(table, matrix)
    )
