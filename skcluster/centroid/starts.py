"""Starting centres: R's random rows, or greedy k-means++."""

import math

import numpy as np
from scipy import sparse

from skcluster._core.means import to_centers
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import bits_below, load_like, minimum, repeat, store
from skcluster._runtime.r_random import RStream
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.repeats import distinct_rows
from skcluster.distance.tiles import ROWS, is_long_and_wide, six_totals
from skcluster.distance.vector_kernels import FusedSquaredDifference, squared_distance
from skcluster.distance.vector_sources import MinkowskiSource

_MOST_TRIALS = 8
_CELLS_PER_TASK = 2**19


def as_centers(X: Rows, rows: Integers) -> Floats:
    return X[rows].toarray() if sparse.issparse(X) else X[rows].astype(np.float64)


def draw_as_r(X: Rows, n_clusters: int, n_init: int, seed: int) -> list[Integers]:
    """Draw the rows that ``set.seed(seed); kmeans(X, n_clusters, nstart = n_init)`` starts from."""
    stream, source = RStream(seed), MinkowskiSource(X, X)
    if n_init == 1:
        rows = stream.sample(X.shape[0], n_clusters)
        if len(distinct_rows(source.take(rows))) == n_clusters:
            return [rows]
    distinct = distinct_rows(source)
    return [distinct[stream.sample(len(distinct), n_clusters)] for _ in range(n_init)]


def kmeans_plusplus(
    X: Rows, weights: Floats, n_clusters: int, seed: np.random.SeedSequence, n_jobs: int | None
) -> Floats:
    """Draw a few rows by their weighted squared distance to the centres so far, and keep the best.

    Arthur and Vassilvitskii (2007), "k-means++: the advantages of careful seeding".
    """
    n_samples, n_trials = X.shape[0], min(2 + int(math.log(n_clusters)), _MOST_TRIALS)
    closest, cumulative = np.full(n_samples, np.inf), np.cumsum(weights)
    is_sparse, among_rows = sparse.issparse(X), MinkowskiSource(X, X, rooted=False, fused=True)
    is_tiled = is_long_and_wide(X) and among_rows.is_tiled
    # Narrow rows are quicker compared again than their distances are stored.
    stored = np.empty((n_samples if is_sparse or is_tiled else 0, _MOST_TRIALS))
    trials, nearer = np.zeros((X.shape[1], _MOST_TRIALS)), np.empty(n_samples, np.uint8)
    parts = chunks(n_samples, max(1, _CELLS_PER_TASK * n_samples // max(X.size, 1)))

    def try_all(part: slice) -> Floats:
        potentials, rows = np.empty(_MOST_TRIALS), X[part] if source is None else None
        if source is not None:
            stored[part] = source.block(part, slice(0, _MOST_TRIALS))
        _try(rows, weights[part], trials, stored[part], closest[part], nearer[part], potentials)
        return potentials

    random, chosen = np.random.default_rng(seed), np.empty(n_clusters, np.intp)
    for step in range(n_clusters):
        draws = random.random(n_trials if step else 1) * cumulative[-1]
        drawn = np.minimum(cumulative.searchsorted(draws, side="right"), n_samples - 1)
        trials[:, : len(drawn)] = (X[drawn].toarray() if is_sparse else X[drawn]).T
        source = to_centers(X, trials.T) if is_sparse else None
        if is_tiled:
            source = among_rows.take(columns=np.resize(drawn, _MOST_TRIALS))
        potentials = np.sum(parallel_map(try_all, parts, n_jobs), axis=0)
        chosen[step] = drawn[best := int(potentials[: len(drawn)].argmin())]
        rows = X if source is None else None
        _accept(rows, trials[:, best].copy(), stored, best, nearer, closest)
        _accumulate(closest, weights, cumulative)
    return as_centers(X, chosen)


@kernel
def _try(
    X: Floats | None,
    weights: Floats,
    trials_by_column: Floats,
    stored: Floats,
    closest: Floats,
    nearer: Integers,
    sums: Floats,
) -> None:
    """For each trial, sum the squared distances to the closest centre, and flag its rows."""
    potentials = zeros = repeat(0.0, _MOST_TRIALS)
    for first in range(0, len(closest), ROWS):
        totals = zeros, zeros, zeros, zeros, zeros, zeros
        if X is not None:
            rule, columns = FusedSquaredDifference(), (0, X.shape[1])
            totals = six_totals(rule, X, first, trials_by_column, columns, zeros)
        for offset in range(ROWS):
            i = first + offset
            if i < len(closest):
                distances = (
                    load_like(stored, i * _MOST_TRIALS, zeros) if X is None else totals[offset]
                )
                nearer[i] = bits_below(distances, closest[i])
                potentials = potentials + minimum(distances, closest[i]) * weights[i]
    store(sums, 0, potentials)


@kernel
def _accept(
    X: Floats | None, center: Floats, stored: Floats, trial: int, nearer: Integers, closest: Floats
) -> None:
    for i in range(len(closest)):
        if nearer[i] >> trial & 1:
            closest[i] = stored[i, trial] if X is None else squared_distance(X[i], center)


@kernel
def _accumulate(closest: Floats, weights: Floats, cumulative: Floats) -> None:
    total = 0.0
    for i in range(len(closest)):
        total += closest[i] * weights[i]
        cumulative[i] = total
