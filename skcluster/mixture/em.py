"""Expectation-maximisation for a Gaussian mixture.

Dempster, Laird and Rubin (1977), "Maximum likelihood from incomplete data via the EM algorithm".
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel, summing_kernel
from skcluster._runtime.lanes import load, multiply_add, repeat, store
from skcluster._runtime.threads import chunks, stop_if_abandoned
from skcluster.mixture.covariances import Carried, estimate
from skcluster.partition.centers import GROUP, cluster_means

_CELLS_PER_PART = 2**16  # rows times clusters
_BLOCK = 256

# A variance this far below the column's own, or below what it is before the other columns explain
# their part, is rounding error.
_COLLAPSED, _COLLINEAR = 1e-14, 1e-10


class Singular(Exception):
    """The likelihood has no maximum; the message says why."""


class Mixture(NamedTuple):
    weights: Floats
    means: Floats
    covariances: Floats
    whiteners: Floats  # the inverses of the covariances' lower Cholesky factors


class Fit(NamedTuple):
    mixture: Mixture
    log_likelihood: float
    n_iter: int
    converged: bool


class Data(NamedTuple):
    rows: Floats
    by_column: Floats  # padded to whole groups
    variances: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Data":
        rows = rows.astype(np.float64, copy=False)
        by_column = np.pad(rows.T, [(0, 0), (0, -len(rows) % GROUP)], mode="edge")
        return cls(rows, np.ascontiguousarray(by_column), (rows - rows[0]).var(axis=0))


class _Moments(NamedTuple):
    """Weighted sums about the current means, where they lose the fewest digits."""

    sizes: Floats
    sums: Floats
    products: Floats  # the lower triangles


def fit_mixture(data: Data, labels: Integers, model: str, max_iter: int, tol: float) -> Fit:
    """Iterate from a partition until the log-likelihood gains less than ``tol`` for each row."""
    (n_samples, n_features), n_clusters = data.rows.shape, int(labels.max()) + 1
    carried, is_diagonal = Carried(np.ones(n_clusters), np.eye(n_features)), model[2] == "I"
    parts = _parts(data, n_clusters)

    def zeros() -> _Moments:
        shape = n_clusters, n_features
        return _Moments(np.zeros(n_clusters), np.zeros(shape), np.zeros((*shape, n_features)))

    moments, means = zeros(), cluster_means(data.rows, labels, n_clusters)
    centred = np.empty((2, n_features, _BLOCK))
    for part in parts:
        shares = (labels[part] == np.arange(n_clusters)[:, None]).astype(np.float64)
        _add_moments(data.by_column, part.start, shares, means, is_diagonal, centred, moments)

    previous = -np.inf
    for n_iter in range(1, max_iter + 1):
        mixture = _maximise(data, model, means, moments, carried)
        moments, means, total = zeros(), mixture.means, 0.0
        for part in parts:
            stop_if_abandoned()
            shares, log_densities = _expect(data, part, mixture, is_diagonal)
            total += log_densities.sum()
            _add_moments(data.by_column, part.start, shares, means, is_diagonal, centred, moments)
        if abs(total - previous) <= tol * n_samples:
            return Fit(mixture, float(total), n_iter, True)
        previous = total
    return Fit(mixture, float(total), max_iter, False)


def posteriors(data: Data, mixture: Mixture) -> tuple[Floats, Floats]:
    """Each row's probability of each cluster, and the logarithm of its density."""
    results = [_expect(data, part, mixture, False) for part in _parts(data, len(mixture.weights))]
    shares, log_densities = (
        np.concatenate(column, axis=-1) for column in zip(*results, strict=True)
    )
    return np.ascontiguousarray(shares.T), log_densities


def _parts(data: Data, n_clusters: int) -> list[slice]:
    return chunks(len(data.rows), _BLOCK * (_CELLS_PER_PART // (_BLOCK * n_clusters) + 1))


def _expect(data: Data, part: slice, mixture: Mixture, is_diagonal: bool) -> tuple[Floats, Floats]:
    width, n_features = part.stop - part.start, data.rows.shape[1]
    log_scales = np.log(np.einsum("kii->ki", mixture.whiteners)).sum(axis=1)
    constants = np.log(mixture.weights) + log_scales - n_features / 2 * np.log(2 * np.pi)
    logs = np.empty((len(constants), width + -width % GROUP))
    arguments = mixture.means, mixture.whiteners, constants, is_diagonal
    _log_terms(data.by_column, part.start, *arguments, np.empty((n_features, GROUP)), logs)
    peaks = logs[:, :width].max(axis=0)
    shares = logs[:, :width] - peaks
    np.exp(np.maximum(shares, -300, out=shares), out=shares)  # denormal numbers are slow
    totals = shares.sum(axis=0)
    return np.divide(shares, totals, out=shares), peaks + np.log(totals)


def _maximise(
    data: Data, model: str, means: Floats, moments: _Moments, carried: Carried
) -> Mixture:
    sizes = moments.sizes
    if sizes.min() < 1e-6:
        raise Singular("a cluster has lost all its rows")
    shifts = moments.sums / sizes[:, None]
    scatters = moments.products + np.tril(moments.products, -1).transpose(0, 2, 1)
    scatters -= moments.sums[:, :, None] * shifts[:, None]
    try:
        with np.errstate(all="ignore"):
            covariances = estimate(model, scatters, sizes, carried)
        factors = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        raise Singular(_cause(data, model, sizes)) from None
    floors = np.maximum(_COLLAPSED * data.variances, _COLLINEAR * np.einsum("kii->ki", covariances))
    has_constant = model[1] != "I" and not data.variances.all()
    if has_constant or not (np.einsum("kii->ki", factors) ** 2 > floors).all():
        raise Singular(_cause(data, model, sizes))
    whiteners = np.tril(np.linalg.inv(factors))
    return Mixture(sizes / sizes.sum(), means + shifts, covariances, whiteners)


def _cause(data: Data, model: str, sizes: Floats) -> str:
    if model[1] != "I" and not data.variances.all():
        return "a column is constant"
    if model[2] != "I" and sizes.min() < len(data.variances) + 1:
        return "a cluster has no more rows than there are columns"
    if model[2] == "I":
        return "a column is constant within a cluster"
    return "columns are constant or collinear within a cluster"


@kernel
def _log_terms(
    X: Floats,
    start: int,
    means: Floats,
    whiteners: Floats,
    constants: Floats,
    is_diagonal: bool,
    centred: Floats,
    out: Floats,
) -> None:
    """The logarithm of each cluster's weight times its density, for the rows from ``start`` on."""
    for first in range(0, out.shape[1], GROUP):
        for k in range(len(means)):
            squares = repeat(0.0, GROUP)
            for a in range(len(X)):
                values = load(X, a * X.shape[1] + start + first, GROUP)
                store(centred, a * GROUP, values - means[k, a])
                white = repeat(0.0, GROUP)
                for b in range(a if is_diagonal else 0, a + 1):
                    white = multiply_add(whiteners[k, a, b], load(centred, b * GROUP, GROUP), white)
                squares = multiply_add(white, white, squares)
            store(out, k * out.shape[1] + first, constants[k] - 0.5 * squares)


@summing_kernel
def _add_moments(
    X: Floats,
    start: int,
    shares: Floats,
    means: Floats,
    is_diagonal: bool,
    centred: Floats,
    moments: _Moments,
) -> None:
    for first in range(0, shares.shape[1], _BLOCK):
        for k in range(len(means)):
            share, size = shares[k, first : first + _BLOCK], 0.0
            for j in range(len(share)):
                size += share[j]
            moments.sizes[k] += size
            for a in range(len(X)):
                values, mean, total = X[a, start + first :], means[k, a], 0.0
                plain, weighted = centred[0, a], centred[1, a]
                for j in range(len(share)):
                    plain[j] = values[j] - mean
                    weighted[j] = plain[j] * share[j]
                    total += weighted[j]
                moments.sums[k, a] += total
                for b in range(a if is_diagonal else 0, a + 1):
                    other, total = centred[0, b], 0.0
                    for j in range(len(share)):
                        total += weighted[j] * other[j]
                    moments.products[k, a, b] += total
