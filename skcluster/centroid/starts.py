"""Starting centres: R's random rows, or greedy k-means++."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skcluster._core.means import to_centers
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.intrinsics import first_at_least, pop_lowest_bit
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import bits_below, load_like, minimum, repeat, store
from skcluster._runtime.r_random import RStream
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.repeats import distinct_rows
from skcluster.distance.tiles import ROWS, six_totals
from skcluster.distance.vector_kernels import FusedSquaredDifference, quick_squared_distance
from skcluster.distance.vector_sources import MinkowskiSource

_MOST_TRIALS = 8
_CELLS_PER_TASK = 2**19


class _Seeding(NamedTuple):
    weights: Floats
    uniforms: Floats  # (steps, trials)
    closest: Floats  # each row's squared distance to the centres so far ...
    cumulative: Floats  # ... weighted, and summed up to it
    drawn: Integers  # the trials' rows ...
    trials: Floats  # ... and their values, by column
    stored: Floats  # the distances of sparse rows to the trials; dense ones are compared again
    nearer: Integers  # for each row, a bit for each trial that would become its closest
    chosen: Integers


def as_centers(X: Rows, rows: Integers) -> Floats:
    return X[rows].toarray() if sparse.issparse(X) else X[rows].astype(np.float64)


def draw_as_r(X: Rows, n_clusters: int, n_init: int, seed: int) -> list[Integers]:
    """Draw the rows that ``set.seed(seed); kmeans(X, n_clusters, nstart = n_init)`` starts from."""
    stream = RStream(seed)
    source = MinkowskiSource(X, X)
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
    n_samples = X.shape[0]
    n_trials = min(2 + int(math.log(n_clusters)), _MOST_TRIALS)
    is_sparse = sparse.issparse(X)
    uniforms = np.random.default_rng(seed).random(1 + (n_clusters - 1) * n_trials)
    state = _Seeding(
        weights=weights,
        uniforms=np.append(np.repeat(uniforms[0], n_trials - 1), uniforms).reshape(-1, n_trials),
        closest=np.full(n_samples, np.inf),
        cumulative=np.cumsum(weights),
        drawn=np.zeros(_MOST_TRIALS, np.intp),
        trials=np.zeros((X.shape[1], _MOST_TRIALS)),
        stored=np.empty((n_samples if is_sparse else 0, _MOST_TRIALS)),
        nearer=np.empty(n_samples, np.uint8),
        chosen=np.empty(n_clusters, np.intp),
    )
    rows = None if is_sparse else X
    parts = chunks(n_samples, max(1, _CELLS_PER_TASK * n_samples // max(X.size, 1)))

    def try_all(part: slice) -> Floats:
        if is_sparse:
            state.stored[part] = source.block(part, slice(0, _MOST_TRIALS))
        potentials = np.empty(_MOST_TRIALS)
        _try(rows, state, part.start, part.stop, potentials)
        return potentials

    for step in range(n_clusters):
        _draw(rows, state, step)
        if is_sparse:
            source = to_centers(X, as_centers(X, state.drawn))
        _accept(rows, state, step, np.sum(parallel_map(try_all, parts, n_jobs), axis=0))
    return as_centers(X, state.chosen)


@kernel
def _draw(X: Floats | None, state: _Seeding, step: int) -> None:
    cumulative = state.cumulative
    for trial in range(state.uniforms.shape[1]):
        past = np.nextafter(state.uniforms[step, trial] * cumulative[-1], np.inf)
        state.drawn[trial] = row = first_at_least(cumulative, 0, len(cumulative) - 1, past)
        if X is not None:
            for c in range(X.shape[1]):
                state.trials[c, trial] = X[row, c]


@kernel
def _try(X: Floats | None, state: _Seeding, start: int, stop: int, sums: Floats) -> None:
    """For each trial, sum the squared distances to the closest centre, and flag its rows."""
    potentials = zeros = repeat(0.0, _MOST_TRIALS)
    for first in range(start, stop, ROWS):
        totals: Any = zeros, zeros, zeros, zeros, zeros, zeros
        if X is not None:
            rule, columns = FusedSquaredDifference(), (0, X.shape[1])
            totals = six_totals(rule, X, first, state.trials, columns, zeros)
        for offset in range(ROWS):
            i, distances = first + offset, totals[offset]
            if i < stop:
                if X is None:
                    distances = load_like(state.stored, i * _MOST_TRIALS, zeros)
                state.nearer[i] = bits_below(distances, state.closest[i])
                potentials = potentials + minimum(distances, state.closest[i]) * state.weights[i]
    store(sums, 0, potentials)


@kernel
def _accept(X: Floats | None, state: _Seeding, step: int, potentials: Floats) -> None:
    closest = state.closest
    best = 0
    for trial in range(state.uniforms.shape[1]):
        best = trial if potentials[trial] < potentials[best] else best
    state.chosen[step] = center = state.drawn[best]
    for first in range(0, len(closest), 64):
        flags, nearer = state.nearer[first : first + 64], np.uint64(0)
        for offset in range(len(flags)):
            nearer |= np.uint64(flags[offset] >> best & 1) << np.uint64(offset)
        while nearer:
            offset, nearer = pop_lowest_bit(nearer)
            i = first + offset
            closest[i] = (
                state.stored[i, best] if X is None else quick_squared_distance(X[i], X[center])
            )
    total = 0.0
    for i in range(len(closest)):
        total += closest[i] * state.weights[i]
        state.cumulative[i] = total
