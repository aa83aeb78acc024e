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
    read_weights,
    require_dense,
)
from skcluster._table.kinds import from_floats


def profile(
    X: TableLike, labels: ArrayLike, *, shares: bool = False, sample_weight: ArrayLike | None = None
) -> pd.DataFrame:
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
    sample_weight : array of shape (n_samples,), optional
        How many rows each row counts as; at least 0. See :ref:`weights`.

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
    by_row = read_weights("sample_weight", sample_weight, len(values), table.index)
    if (codes == NOISE).any():
        codes, names = np.where(codes == NOISE, n_clusters, codes), pd.Index([*names, NOISE])

    described, explained = {}, {}
    for j, (name, kind) in enumerate(zip(table.column_names, schema["kinds"], strict=True)):
        seen = ~np.isnan(values[:, j]) & (by_row > 0)
        column, groups, weights = values[seen, j], codes[seen], by_row[seen]
        levels = [False, True] if kind == "boolean" else schema["levels"].get(j)
        in_cluster = groups < n_clusters
        if levels is None:
            sums = (
                pd.DataFrame({"values": column * weights, "weights": weights}).groupby(groups).sum()
            )
            means = (sums["values"] / sums["weights"]).reindex(range(len(names))).to_numpy()
            described[name] = {
                name: from_floats(means + float(origins.get(j, 0)), kind, None, table.columns[j])
            }
        else:
            counts = np.zeros((len(names), max(len(levels), 1)))
            np.add.at(counts, (groups, column.astype(np.intp)), weights)
            described[name] = _describe_levels(name, counts, levels, kind, shares)
        if levels is None or kind == "ordered category":
            explained[name] = _variance_explained(
                column[in_cluster], groups[in_cluster], weights[in_cluster]
            )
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


def _variance_explained(column: Floats, groups: Integers, weights: Floats) -> float:
    if not len(column) or not np.ptp(column):
        return 0.0
    centred = (column - np.average(column, weights=weights)) / np.ptp(column)
    sums, totals = np.bincount(groups, centred * weights), np.bincount(groups, weights)
    between = np.square(sums[totals > 0]) / totals[totals > 0]
    return float(between.sum() / ((centred * weights) @ centred))


def _impurity_explained(counts: Floats) -> float:
    """Goodman and Kruskal's tau, which is the variance explained of the levels' indicators."""
    if np.count_nonzero(counts.any(axis=0)) < 2:
        return 0.0
    counts = counts[counts.any(axis=1)]
    n, by_chance = counts.sum(), np.square(counts.sum(axis=0)).sum() / counts.sum()
    by_cluster = (np.square(counts).sum(axis=1) / counts.sum(axis=1)).sum()
    return float((by_cluster - by_chance) / (n - by_chance))
