"""Starting centres: R's random rows, or greedy k-means++."""

import math

import numpy as np
from scipy import sparse

from skcluster._core.means import to_centers
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import load, minimum, repeat, store
from skcluster._runtime.r_random import RStream
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.repeats import distinct_rows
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
    closest_by_trial = np.empty((n_samples, _MOST_TRIALS))
    parts = chunks(n_samples, max(1, _CELLS_PER_TASK * n_samples // max(X.size, 1)))
    is_sparse, trials = sparse.issparse(X), np.zeros((X.shape[1], _MOST_TRIALS))

    def try_all(part: slice) -> Floats:
        potentials, out = np.empty(_MOST_TRIALS), closest_by_trial[part]
        if source is not None:
            out[:] = source.block(part, slice(0, _MOST_TRIALS))
        _try(None if is_sparse else X[part], weights[part], trials, closest[part], out, potentials)
        return potentials

    random, chosen = np.random.default_rng(seed), np.empty(n_clusters, np.intp)
    for step in range(n_clusters):
        draws = random.random(n_trials if step else 1) * cumulative[-1]
        drawn = np.minimum(cumulative.searchsorted(draws, side="right"), n_samples - 1)
        trials[:, : len(drawn)] = (X[drawn].toarray() if is_sparse else X[drawn]).T
        source = to_centers(X, trials.T) if is_sparse else None
        best = sum(parallel_map(try_all, parts, n_jobs), np.zeros(_MOST_TRIALS))[
            : len(drawn)
        ].argmin()
        chosen[step] = drawn[best]
        _accept(closest_by_trial, int(best), weights, closest, cumulative)
    return as_centers(X, chosen)


@kernel
def _try(
    X: Floats | None,
    weights: Floats,
    trials_by_column: Floats,
    closest: Floats,
    out: Floats,
    sums: Floats,
) -> None:
    """Without ``X``, ``out`` comes with the squared distances to the trials."""
    potentials = repeat(0.0, _MOST_TRIALS)
    for i in range(len(out)):
        if X is None:
            distances = load(out, i * _MOST_TRIALS, _MOST_TRIALS)
        else:
            distances = repeat(0.0, _MOST_TRIALS)
            for c in range(X.shape[1]):
                differences = X[i, c] - load(trials_by_column, c * _MOST_TRIALS, _MOST_TRIALS)
                distances = distances + differences * differences
        distances = minimum(distances, closest[i])
        store(out, i * _MOST_TRIALS, distances)
        potentials = potentials + distances * weights[i]
    store(sums, 0, potentials)


@kernel
def _accept(
    closest_by_trial: Floats, trial: int, weights: Floats, closest: Floats, cumulative: Floats
) -> None:
    total = 0.0
    for i in range(len(closest)):
        closest[i] = closest_by_trial[i, trial]
        total += closest[i] * weights[i]
        cumulative[i] = total
