"""What CLARA asks of a table, answered from the partitions of a Dask collection."""

from copy import copy

import numpy as np

from skcluster._core.partitions import Partitions
from skcluster._runtime.arrays import Floats, Integers, TableLike
from skcluster._table import Table, as_table
from skcluster.distance.base import Distance
from skcluster.distance.mahalanobis import MahalanobisDistance
from skcluster.distance.resolve import Metric, resolve_metric
from skcluster.distance.source import distinct_rows
from skcluster.medoid.base import nearest_medoids


def learn_metric(parts: Partitions, metric: Metric, sample: Integers) -> Distance:
    """Fit on a sample, but take ranges, levels and a sample covariance from all the rows."""
    table = as_table(parts.take(sample))
    distance = resolve_metric(metric, table)
    distance._fit_source(table)
    if isinstance(distance, MahalanobisDistance) and distance.covariance is None:
        sums, products = parts.sum(_moments, distance)
        covariance = (products - np.outer(sums, sums) / len(parts)) / (len(parts) - 1)
        distance.set_params(covariance=covariance)._fit_source(table)
    elif len(telling := np.setdiff1d(parts.find(_telling_rows, distance), sample)):
        distance._fit_source(as_table(parts.take(np.union1d(sample, telling))))
    return distance


def towards(distance: Distance, table: Table) -> Distance:
    """A copy that keeps what was learnt, and measures to other rows than its training rows."""
    distance = copy(distance)
    distance._rows, distance._n_features_out = distance._encode(table), table.shape[0]
    return distance


def first_distinct_rows(parts: Partitions, distance: Distance, enough: int) -> Integers:
    rows = parts.find(_distinct_rows, distance, enough)
    return rows[distinct_rows(distance._among(as_table(parts.take(rows))), enough)]


def assign(part: TableLike, to_medoids: Distance, farthest: float) -> tuple[Integers, Floats]:
    return nearest_medoids(to_medoids._source(as_table(part)), farthest, 1)


def cost(part: TableLike, to_medoids: Distance, farthest: float) -> float:
    return float(assign(part, to_medoids, farthest)[1].sum())


def _telling_rows(part: TableLike, distance: Distance) -> Integers:
    return distance._telling_rows(as_table(part))


def _distinct_rows(part: TableLike, distance: Distance, enough: int) -> Integers:
    return distinct_rows(distance._source(as_table(part)), enough)


def _moments(part: TableLike, distance: MahalanobisDistance) -> tuple[Floats, Floats]:
    centred = distance._read(as_table(part)) - distance.location_
    return centred.sum(axis=0), centred.T @ centred
