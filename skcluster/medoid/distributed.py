"""What CLARA asks of a table, answered from the partitions of a Dask collection."""

import numpy as np

from skcluster._core.partitions import Partitions
from skcluster._runtime.arrays import Flags, Floats, Integers, TableLike
from skcluster.distance import Distance
from skcluster.distance.repeats import distinct_rows
from skcluster.medoid.base import nearest_medoids, total_cost


def rows_with_values(parts: Partitions, distance: Distance) -> Flags:
    kept = np.ones(len(parts), bool)
    kept[parts.find(_blank_rows, distance)] = False
    return kept


def first_distinct_rows(parts: Partitions, distance: Distance, enough: int) -> Integers:
    rows = parts.find(_distinct_rows, distance, enough)
    return rows[_distinct_rows(parts.take(rows), distance, enough)]


def assign(part: TableLike, to_medoids: Distance, farthest: float) -> tuple[Integers, Floats]:
    return nearest_medoids(to_medoids.source(part), farthest, 1)


def cost(part: TableLike, to_medoids: Distance, farthest: float) -> float:
    return total_cost(to_medoids.source(part), farthest, 1)


def _blank_rows(part: TableLike, distance: Distance) -> Integers:
    return np.flatnonzero(distance.source(part).blank)


def _distinct_rows(part: TableLike, distance: Distance, enough: int) -> Integers:
    return distinct_rows(distance.source(part), enough)
