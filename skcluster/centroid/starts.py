"""Starting centres: R's random rows, or greedy k-means++."""

import math

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import load, minimum, repeat, store
from skcluster._runtime.r_random import RStream
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.repeats import distinct_rows
from skcluster.distance.vector_sources import MinkowskiSource

_MOST_TRIALS = 8
_CELLS_PER_TASK = 2**19


def draw_as_r(X: Floats, n_clusters: int, n_init: int, seed: int) -> list[Integers]:
    """Draw the rows that ``set.seed(seed); kmeans(X, n_clusters, nstart = n_init)`` starts from."""
    stream, source = RStream(seed), MinkowskiSource(X, X)
    if n_init == 1:
        rows = stream.sample(len(X), n_clusters)
        if len(distinct_rows(source.take(rows))) == n_clusters:
            return [rows]
    distinct = distinct_rows(source)
    return [distinct[stream.sample(len(distinct), n_clusters)] for _ in range(n_init)]


def kmeans_plusplus(
    X: Floats, n_clusters: int, seed: np.random.SeedSequence, n_jobs: int | None
) -> Floats:
    """Draw a few rows in proportion to their squared distance to the centres so far; keep the best.

    Arthur and Vassilvitskii (2007), "k-means++: the advantages of careful seeding".
    """
    n_samples, n_features = X.shape
    n_trials = min(2 + int(math.log(n_clusters)), _MOST_TRIALS)
    closest, cumulative = np.full(n_samples, np.inf), np.empty(n_samples)
    closest_by_trial = np.empty((n_samples, _MOST_TRIALS))
    trials_by_column = np.zeros((n_features, _MOST_TRIALS))
    parts = chunks(n_samples, max(1, _CELLS_PER_TASK // n_features))

    def try_all(part: slice) -> Floats:
        potentials = np.empty(_MOST_TRIALS)
        _try(X[part], trials_by_column, closest[part], closest_by_trial[part], potentials)
        return potentials

    random = np.random.default_rng(seed)
    chosen = np.empty(n_clusters, np.intp)
    trials = random.integers(n_samples, size=1)
    for step in range(n_clusters):
        trials_by_column[:, : len(trials)] = X[trials].T
        potentials = np.sum(parallel_map(try_all, parts, n_jobs), axis=0)
        best = int(potentials[: len(trials)].argmin())
        chosen[step] = trials[best]
        _accept(closest_by_trial, best, closest, cumulative)
        draws = random.random(n_trials) * cumulative[-1]
        trials = np.minimum(np.searchsorted(cumulative, draws, side="right"), n_samples - 1)
    return X[chosen].astype(np.float64)


@kernel
def _try(X: Floats, trials_by_column: Floats, closest: Floats, out: Floats, sums: Floats) -> None:
    potentials = repeat(0.0, _MOST_TRIALS)
    for i in range(len(X)):
        distances = repeat(0.0, _MOST_TRIALS)
        for c in range(X.shape[1]):
            differences = X[i, c] - load(trials_by_column, c * _MOST_TRIALS, _MOST_TRIALS)
            distances = distances + differences * differences
        distances = minimum(distances, closest[i])
        store(out, i * _MOST_TRIALS, distances)
        potentials = potentials + distances
    store(sums, 0, potentials)


@kernel
def _accept(closest_by_trial: Floats, trial: int, closest: Floats, cumulative: Floats) -> None:
    total = 0.0
    for i in range(len(closest)):
        closest[i] = closest_by_trial[i, trial]
        total += closest[i]
        cumulative[i] = total
