"""One round of fuzzy c-means, fused: distances, memberships and new sums for a block of rows.

Bezdek (1981), "Pattern recognition with fuzzy objective function algorithms". With D a row's
squared distances, its memberships are u = r^e / sum(r^e), where r = min(D) / D and
e = 1 / (m - 1). Every r is at most 1, so no power overflows, however near m is to 1.
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import inlined, kernel, summing_kernel
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.vector_kernels import SquaredDifference, fold_dense

_BLOCK = 256  # rows whose distances and memberships stay in cache
_OPERATIONS_PER_TASK = 2**22


class Fit(NamedTuple):
    centers: Floats
    objective: float
    n_iter: int
    converged: bool


class _Sums(NamedTuple):
    """Over rows, with weights u^m: of the rows, and of the weights, for each cluster."""

    rows: Floats
    weights: Floats


def iterate(
    X_by_column: Floats, centers: Floats, m: float, max_iter: int, tol: float, n_jobs: int | None
) -> Fit:
    """Update centres and memberships in turn until the objective falls by less than ``tol``."""
    objective, following = _round(X_by_column, centers, m, n_jobs)
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        previous, centers, n_iter = objective, following, n_iter + 1
        objective, following = _round(X_by_column, centers, m, n_jobs)
        converged = abs(previous - objective) < tol * previous or objective in (0, previous)
    return Fit(centers, objective, n_iter, converged)


def memberships(
    X_by_column: Floats, centers: Floats, m: float, out: Floats, n_jobs: int | None
) -> Floats:
    """Fill ``out``, of shape (rows, clusters)."""

    def fill(part: slice) -> None:
        width = part.stop - part.start
        ratios, shares = np.zeros((2, len(centers), width))
        _share_out(X_by_column, part.start, centers, m, ratios, shares, np.empty((2, width)))
        out[part] = shares.T

    parallel_map(fill, chunks(len(out), 4 * _BLOCK), n_jobs)
    return out


def _round(
    X_by_column: Floats, centers: Floats, m: float, n_jobs: int | None
) -> tuple[float, Floats]:
    """Return the objective at ``centers``, and the next centres."""

    def add_up(part: slice) -> tuple[float, Floats, Floats]:
        sums = _Sums(np.zeros(centers.shape), np.zeros(len(centers)))
        objective = 0.0
        n_whole = (part.stop - part.start) // _BLOCK * _BLOCK
        for start, stop in (part.start, part.start + n_whole), (part.start + n_whole, part.stop):
            if width := min(_BLOCK, stop - start):
                ratios, shares = np.empty((2, len(centers), width))
                work = ratios, shares, np.empty((2, width))
                objective += _add_blocks(X_by_column, start, stop, centers, m, work, sums)
        return objective, *sums

    size = _BLOCK * max(4, _OPERATIONS_PER_TASK // (_BLOCK * centers.size))
    results = parallel_map(add_up, chunks(X_by_column.shape[1], size), n_jobs)
    objective, rows, weights = (np.sum(column, axis=0) for column in zip(*results, strict=True))
    # A centre that no row weighs on, as can happen for m near 1, stays where it is.
    following = np.divide(rows, weights[:, None], centers.copy(), where=weights[:, None] > 0)
    return float(objective), following


@kernel
def _add_blocks(
    X_by_column: Floats,
    start: int,
    stop: int,
    centers: Floats,
    m: float,
    work: tuple[Floats, Floats, Floats],
    sums: _Sums,
) -> float:
    ratios, shares, by_row = work
    least, inverse_totals = by_row[0], by_row[1]
    objective = 0.0
    for first in range(start, stop, len(least)):
        _share_out(X_by_column, first, centers, m, ratios, shares, by_row)
        # u^m = u * r / sum(r^e)^(m - 1), which takes one power a row instead of one a cluster.
        _raise(inverse_totals, m - 1)
        for cluster in range(len(centers)):
            weights, ratio = shares[cluster], ratios[cluster]
            for j in range(len(least)):
                weights[j] *= ratio[j] * inverse_totals[j]
        objective += _add_weighted(X_by_column, first, shares, by_row, sums)
    return objective


@kernel
def _share_out(
    X_by_column: Floats,
    start: int,
    centers: Floats,
    m: float,
    ratios: Floats,
    shares: Floats,
    by_row: Floats,
) -> None:
    """Fill ``ratios`` with r, ``shares`` with u, and ``by_row`` with min(D) and 1 / sum(r^e)."""
    least, totals = by_row[0], by_row[1]
    width = len(least)
    for cluster in range(len(centers)):
        for j in range(width):
            ratios[cluster, j] = 0.0
    fold_dense(SquaredDifference(), centers, X_by_column, start, ratios)

    for j in range(width):
        least[j], totals[j] = np.inf, 0.0
    for cluster in range(len(centers)):
        for j in range(width):
            least[j] = np.fmin(least[j], ratios[cluster, j])
    for cluster in range(len(centers)):
        ratio, share = ratios[cluster], shares[cluster]
        for j in range(width):
            # A row on a centre belongs wholly to it: 0 / 0 is NaN, and fmin makes that 1.
            ratio[j] = share[j] = np.fmin(least[j] / ratio[j], 1.0)
        _raise(share, 1 / (m - 1))
        for j in range(width):
            totals[j] += share[j]
    for j in range(width):
        totals[j] = 1 / totals[j]
    for cluster in range(len(centers)):
        for j in range(width):
            shares[cluster, j] *= totals[j]


@inlined
def _raise(values: Floats, power: float) -> None:
    """Raise to a power; by squares or roots if it is a power of two, as under ``m="auto"``."""
    halvings = np.log2(power)
    if halvings != np.floor(halvings):
        for j in range(len(values)):
            values[j] = values[j] ** power
        return
    for _ in range(int(halvings)):
        for j in range(len(values)):
            values[j] *= values[j]
    for _ in range(int(-halvings)):
        for j in range(len(values)):
            values[j] = np.sqrt(values[j])


@summing_kernel
def _add_weighted(
    X_by_column: Floats, start: int, weights: Floats, by_row: Floats, sums: _Sums
) -> float:
    """Add a block to the sums, and return its part of the objective."""
    width = weights.shape[1]
    for cluster in range(len(weights)):
        weight, total = weights[cluster], 0.0
        for j in range(width):
            total += weight[j]
        sums.weights[cluster] += total
        for c in range(len(X_by_column)):
            values, total = X_by_column[c, start:], 0.0
            for j in range(width):
                total += weight[j] * values[j]
            sums.rows[cluster, c] += total
    objective = 0.0
    for j in range(width):
        objective += by_row[0, j] * by_row[1, j]  # a row's sum of u^m * D reduces to this
    return objective
