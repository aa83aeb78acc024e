"""The iteration of fuzzy analysis on a matrix of dissimilarities.

Kaufman and Rousseeuw (1990), "Finding groups in data", chapter 4. Give cluster l the weights
w = u^m / sum(u^m). A row's *remoteness* from it is its weighted mean dissimilarity, less half the
weighted mean among the members. At an optimum, the memberships follow from the remoteness as those
of c-means do from squared distances.
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import summing_kernel
from skcluster._runtime.threads import chunks, parallel_map

_ENTRIES_PER_TASK = 2**20
_SHORTEST_STEP = 2**-10


class Fit(NamedTuple):
    weights: Floats  # (clusters, rows)
    spreads: Floats  # half of each cluster's weighted mean dissimilarity
    objective: float
    n_iter: int
    converged: bool


def iterate(
    matrix: Floats, start: Floats, m: float, max_iter: int, tol: float, n_jobs: int | None
) -> Fit:
    """Update all memberships at once, from the remoteness ``start``, until the objective settles.

    A full step can overshoot if the dissimilarities are far from Euclidean; it is then halved.
    """
    shares = memberships(start, m)
    fit, remoteness = _evaluate(matrix, shares, m, n_jobs)
    for n_iter in range(1, max_iter + 1):
        target, previous, step = memberships(remoteness, m), fit.objective, 1.0
        while True:
            trial = shares + step * (target - shares)
            fit, remoteness = _evaluate(matrix, trial, m, n_jobs)
            if fit.objective <= previous or step < _SHORTEST_STEP:
                break
            step /= 2
        shares = trial
        if previous - fit.objective <= tol * previous:
            return fit._replace(n_iter=n_iter, converged=True)
    return fit._replace(n_iter=max_iter)


def memberships(remoteness: Floats, m: float) -> Floats:
    """A row that is not remote at all from some cluster belongs wholly to the least remote."""
    least = remoteness.min(axis=1, keepdims=True)
    ratios = np.divide(least.clip(0), remoteness, np.zeros(remoteness.shape), where=remoteness > 0)
    shares = np.where(remoteness == least, 1.0, ratios ** (1 / (m - 1)))
    return shares / shares.sum(axis=1, keepdims=True)


def _evaluate(matrix: Floats, shares: Floats, m: float, n_jobs: int | None) -> tuple[Fit, Floats]:
    peaks = shares.max(axis=0)  # taken out, so that no high power underflows
    scaled = np.divide(shares, peaks, np.ones(shares.shape), where=peaks > 0) ** m
    totals = scaled.sum(axis=0)
    weights, means = np.ascontiguousarray((scaled / totals).T), np.zeros(shares.shape)
    parts = chunks(len(matrix), _ENTRIES_PER_TASK // len(matrix) + 1)
    parallel_map(lambda rows: add_weighted(matrix[rows], weights, 0, means[rows]), parts, n_jobs)
    spreads = np.einsum("li,il->l", weights, means) / 2
    objective = float((spreads * totals * peaks**m).sum())
    return Fit(weights, spreads, objective, 0, False), means - spreads


@summing_kernel
def add_weighted(block: Floats, weights: Floats, start: int, out: Floats) -> None:
    """Add to each row's weighted sums, one for each cluster, the columns from ``start`` on."""
    for i in range(len(block)):
        row = block[i]
        for cluster in range(len(weights)):
            weight, total = weights[cluster, start:], 0.0
            for j in range(len(row)):
                total += row[j] * weight[j]
            out[i, cluster] += total
