"""The rounds of fuzzy c-means, fused: distances, memberships and new sums for a block of rows.

Bezdek (1981), "Pattern recognition with fuzzy objective function algorithms". With D a row's
squared distances, its memberships are u = r^e / sum(r^e), where r = min(D) / D and
e = 1 / (m - 1). Every r is at most 1, so no power overflows, however near m is to 1.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from skcluster._core.means import to_centers
from skcluster._runtime.arrays import Floats, Rows
from skcluster._runtime.intrinsics import prefetch
from skcluster._runtime.jit import inlined, kernel, summing_kernel
from skcluster._runtime.lanes import load, minimum, repeat, sqrt, store, where_below
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.centroid.centers import GROUP, by_column, group_distances
from skcluster.distance import tiles
from skcluster.distance.source import RowSource, Source
from skcluster.distance.vector_kernels import FusedProduct, FusedSquaredDifference

_BLOCK = 256  # rows whose values and weights stay in the nearest cache
_CELLS_PER_TASK = 2**16  # rows times clusters


class Fit(NamedTuple):
    centers: Floats
    objective: float
    n_iter: int
    converged: bool


class Columns(NamedTuple):
    """Narrow rows laid out column by column, and padded to whole groups; or other rows as such."""

    values: Rows
    is_by_column: bool
    n_samples: int
    weights: Floats | None  # None if all are 1

    @classmethod
    def of(cls, rows: Rows, weights: Floats | None = None) -> Self:
        is_narrow = not (sparse.issparse(rows) or tiles.is_wide(rows))
        return cls(
            by_column(rows) if is_narrow else rows,
            is_narrow,
            rows.shape[0],
            None if weights is None or (weights == 1).all() else weights,
        )


class _ToCenters(RowSource):
    """Squared distances from wide rows."""

    def block(self, rows: slice, columns: slice) -> Floats:
        return tiles.fold(FusedSquaredDifference(), self.left[rows], self.right[columns], float)


def iterate(
    sums_at: Callable[[Floats], Sequence[Floats]], centers: Floats, max_iter: int, tol: float
) -> Fit:
    """Update centres and memberships in turn until the objective falls by less than ``tol``.

    ``sums_at`` gives the ``weighted_sums`` of all the rows, for some centres.
    """

    def advance(centers: Floats) -> tuple[float, Floats]:
        sums, totals = sums_at(centers)
        weights, objective = totals[:-1, None], float(totals[-1])
        # A centre that no row weighs on, as can happen for m near 1, stays where it is.
        return objective, np.divide(sums, weights, centers.copy(), where=weights > 0)

    objective, following = advance(centers)
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        previous, centers, n_iter = objective, following, n_iter + 1
        objective, following = advance(centers)
        converged = abs(previous - objective) < tol * previous or objective in (0, previous)
    return Fit(centers, objective, n_iter, converged)


def memberships(X: Columns, centers: Floats, m: float, out: Floats, n_jobs: int | None) -> Floats:
    """Fill ``out``, of shape (rows, clusters)."""
    source = _source(X, centers)

    def fill(part: slice) -> None:
        out[part] = _shares(X, source, part, centers, m, raised=False)[
            :-1, : part.stop - part.start
        ].T

    parallel_map(fill, _tasks(X, centers), n_jobs)
    return out


def weighted_sums(X: Columns, m: float, n_jobs: int | None, centers: Floats) -> list[Floats]:
    """Each cluster's sum of the rows, weighted by u^m; and the weights, then the objective."""
    source = _source(X, centers)

    def add_up(part: slice) -> tuple[Floats, Floats]:
        padded = _shares(X, source, part, centers, m, raised=True)
        weights = padded[:, : part.stop - part.start]
        if X.weights is not None:
            weights *= X.weights[part]
        if sparse.issparse(X.values):
            return weights[:-1] @ X.values[part], weights.sum(axis=1)
        if source is not None:
            return tiles.fold(FusedProduct(), weights[:-1], X.values[part].T, float), weights.sum(
                axis=1
            )
        sums = np.zeros((len(centers) + 1, centers.shape[1] + 1))
        _add_weighted(X.values, part.start, part.stop, padded, sums)
        return sums[:-1, :-1], weights.sum(axis=1)

    results = parallel_map(add_up, _tasks(X, centers), n_jobs)
    return [np.add.reduce(column) for column in zip(*results, strict=True)]


def _tasks(X: Columns, centers: Floats) -> list[slice]:
    # More rows than clusters, so that the partial sums never outweigh the data.
    n_rows = max(_CELLS_PER_TASK // len(centers), 4 * len(centers))
    if sparse.issparse(X.values):
        n_rows = max(n_rows, centers.size * X.n_samples // max(X.values.nnz, 1))
    return chunks(X.n_samples, n_rows + -n_rows % _BLOCK)


def _source(X: Columns, centers: Floats) -> Source | None:
    if X.is_by_column:
        return None
    return (
        to_centers(X.values, centers)
        if sparse.issparse(X.values)
        else _ToCenters(X.values, centers)
    )


def _shares(
    X: Columns, source: Source | None, part: slice, centers: Floats, m: float, *, raised: bool
) -> Floats:
    """A row of u, or of u^m if ``raised``, for each cluster; then the terms of the objective."""
    width = part.stop - part.start
    out = np.empty((len(centers) + 1, width + -width % GROUP))
    work = np.empty((len(centers) + 1, GROUP))
    if source is not None:
        out[:-1, :width], out[:, width:] = source.block(part, slice(0, len(centers))).T, 1
    _share_out(X.values if source is None else None, part.start, centers, m, raised, work, out)
    return out


@kernel
def _share_out(
    X: Floats | None, start: int, centers: Floats, m: float, raised: bool, work: Floats, out: Floats
) -> None:
    """Without ``X``, ``out`` comes with the squared distances."""
    n_clusters, width, spare = len(centers), out.shape[1], work[-1]
    e, e_doublings = 1 / (m - 1), -math.log2(m - 1)
    for first in range(0, width, GROUP):
        if X is not None:
            for c in range(len(X)):  # more streams than the processor follows by itself
                prefetch(X, c * X.shape[1] + start + first + 2 * GROUP)
                prefetch(X, c * X.shape[1] + start + first + 2 * GROUP + 8)
        least = repeat(np.inf, GROUP)
        for cluster in range(n_clusters):
            if X is None:
                distances = load(out, cluster * width + first, GROUP)
            else:
                distances = group_distances(centers[cluster], X, start + first)
            store(work, cluster * GROUP, distances)
            least = minimum(least, distances)

        total = repeat(0.0, GROUP)
        for cluster in range(n_clusters):
            distances = load(work, cluster * GROUP, GROUP)
            ratios = where_below(least, distances, least / distances, 1.0)  # 1 also on a centre
            shares = _raise(ratios, e, e_doublings, spare)
            store(work, cluster * GROUP, shares * ratios if raised else shares)
            total = total + shares

        # u^m = r^e * r / sum(r^e)^m, which takes one more power a row and none a cluster.
        factor = 1 / total
        power = _raise(factor, m - 1, -e_doublings, spare)
        factor = factor * power if raised else factor
        for cluster in range(n_clusters):
            store(out, cluster * width + first, load(work, cluster * GROUP, GROUP) * factor)
        store(out, n_clusters * width + first, least * power)  # the sum of u^m * D reduces to this


@inlined
def _raise(values: Any, power: float, doublings: float, spare: Floats) -> Any:
    """Raise lanes to a power; by squares or roots if it is a power of two, as under m="auto"."""
    if doublings != int(doublings):
        store(spare, 0, values)
        for lane in range(len(spare)):
            spare[lane] = spare[lane] ** power
        return load(spare, 0, GROUP)
    for _ in range(abs(int(doublings))):
        values = values * values if doublings > 0 else sqrt(values)
    return values


@summing_kernel
def _add_weighted(X: Floats, start: int, stop: int, weights: Floats, sums: Floats) -> None:
    """Add weighted rows to ``sums``, which has a spare cluster and a spare column."""
    last_cluster, last_column = len(sums) - 2, len(X) - 1
    for first in range(start, stop, _BLOCK):
        for a in range(0, last_cluster + 1, 2):  # two clusters by two columns, to halve the loads
            u, v = weights[a, first - start :], weights[min(a + 1, last_cluster), first - start :]
            for c in range(0, len(X), 2):
                x, y = X[c, first:], X[min(c + 1, last_column), first:]
                ux = uy = vx = vy = 0.0
                for j in range(min(_BLOCK, stop - first)):
                    ux, uy = ux + u[j] * x[j], uy + u[j] * y[j]
                    vx, vy = vx + v[j] * x[j], vy + v[j] * y[j]
                sums[a, c] += ux
                sums[a, c + 1] += uy
                sums[a + 1, c] += vx
                sums[a + 1, c + 1] += vy
