"""Describe clusters in the table's own terms."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._table import (
    NOISE,
    as_table,
    integer_origins,
    learn_schema,
    read_labels,
    read_values,
    require_dense,
)
from skcluster._table.kinds import from_floats


def profile(X: TableLike, labels: ArrayLike, *, shares: bool = False) -> pd.DataFrame:
    """Describe each cluster in the table's own units and levels.

    Numbers, dates and durations give their mean, ordered categories their median level, and the
    rest their commonest level. Missing values are skipped. The most distinguishing columns come
    first.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The rows, unscaled. It may have columns that the clustering did not use.
    labels : array of shape (n_samples,)
        Each row's cluster. Noise, -1, gets a row of its own and takes no part in the ordering.
    shares : bool, default=False
        Give each level of a category its own column, ``"name=level"``, with its share of the rows.

    Returns
    -------
    DataFrame
        One row for each cluster. ``attrs["explained"]`` maps each column to the share of its
        variance, or for categories its Gini impurity, that the clusters explain.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcluster.metrics import profile
    >>> people = pd.DataFrame({"age": [20, 50, 30, 60], "town": ["Oslo", "Oslo", "Rome", "Rome"]})
    >>> profile(people, [0, 0, 1, 1])
             town   age
    cluster
    0        Oslo  35.0
    1        Rome  45.0
    """
    table = as_table(X)
    require_dense(table, "profile")
    schema = learn_schema(table)
    origins = schema["origins"] = integer_origins(table, schema)
    values = read_values(table, schema)
    codes, names = read_labels(labels, len(values), table.index)
    n_clusters = len(names)
    if (codes == NOISE).any():
        codes, names = np.where(codes == NOISE, n_clusters, codes), pd.Index([*names, NOISE])

    described, explained = {}, {}
    for j, (name, kind) in enumerate(zip(table.column_names, schema["kinds"], strict=True)):
        seen = ~np.isnan(values[:, j])
        column, groups = values[seen, j], codes[seen]
        levels = [False, True] if kind == "boolean" else schema["levels"].get(j)
        in_cluster = groups < n_clusters
        if levels is None:
            means = pd.Series(column).groupby(groups).mean().reindex(range(len(names))).to_numpy()
            described[name] = {
                name: from_floats(means + float(origins.get(j, 0)), kind, None, table.columns[j])
            }
        else:
            counts = np.zeros((len(names), max(len(levels), 1)))
            np.add.at(counts, (groups, column.astype(np.intp)), 1)
            described[name] = _describe_levels(name, counts, levels, kind, shares)
        if levels is None or kind == "ordered category":
            explained[name] = _variance_explained(column[in_cluster], groups[in_cluster])
        else:
            explained[name] = _impurity_explained(counts[:n_clusters])

    ranked = dict(sorted(explained.items(), key=lambda item: -item[1]))
    frame = pd.DataFrame({key: cells for name in ranked for key, cells in described[name].items()})
    frame = frame.set_axis(names.rename("cluster"))
    frame.attrs["explained"] = ranked
    return frame


def _describe_levels(
    name: Any, counts: Floats, levels: list[Any], kind: str, shares: bool
) -> dict[Any, Any]:
    totals = counts.sum(axis=1, keepdims=True)
    if shares:
        fractions = counts / np.where(totals > 0, totals, np.nan)
        return {f"{name}={level}": fractions[:, code] for code, level in enumerate(levels)}
    is_ordered = kind == "ordered category"
    typical = (2 * counts.cumsum(axis=1) >= totals if is_ordered else counts).argmax(axis=1)
    return {name: [levels[code] if n else None for code, n in zip(typical, totals, strict=True)]}


def _variance_explained(column: Floats, groups: Integers) -> float:
    if not len(column) or not np.ptp(column):
        return 0.0
    centred = (column - column.mean()) / np.ptp(column)
    between = np.square(np.bincount(groups, centred)) / np.maximum(np.bincount(groups), 1)
    return float(between.sum() / (centred @ centred))


def _impurity_explained(counts: Floats) -> float:
    """Goodman and Kruskal's tau, which is the variance explained of the levels' indicators."""
    n, by_chance = counts.sum(), np.square(counts.sum(axis=0)).sum() / max(counts.sum(), 1)
    by_cluster = (np.square(counts).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)).sum()
    return float((by_cluster - by_chance) / (n - by_chance)) if n > by_chance else 0.0
