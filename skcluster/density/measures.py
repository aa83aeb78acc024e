"""What DBSCAN reads off its neighbours besides the labels: a radius, and a score."""

import numpy as np

from skcluster._runtime.arrays import Floats, Integers

_BEYOND_KNEE = 1.25  # the knee itself leaves the clusters' thin edges as noise, and splits them
_FAR, _BULK = 2, 0.75  # beyond this share of the rows, a step of this factor leads to outliers


def weight_needed(min_samples: int) -> float:
    """A hair less, so that fifty weights of 0.1 make 5 in whatever order they are added."""
    return min_samples * (1 - 1e-10)


def radius_at_knee(core_distances: Floats, weights: Floats) -> float:
    """Choose eps just past the knee of the sorted distances at which the rows become core.

    The knee is where the share of rows most exceeds the distance, scaled from 0 to 1. Rows that
    are core at 0, being repeated often enough, or at no radius at all, say nothing about it.
    Nor do a few far rows, which would set the scale.
    """
    telling = np.flatnonzero((core_distances > 0) & np.isfinite(core_distances) & (weights > 0))
    if not len(telling):
        return 0.0
    telling = telling[np.argsort(core_distances[telling])]
    distances, shares = core_distances[telling], np.cumsum(weights[telling])
    jumps = (distances[1:] > _FAR * distances[:-1]) & (shares[:-1] >= _BULK * shares[-1])
    n_near = jumps.argmax() + 1 if jumps.any() else len(distances)
    distances, shares = distances[:n_near], shares[:n_near]
    scaled = (distances - distances[0]) / (distances[-1] - distances[0] or 1)
    return _BEYOND_KNEE * float(distances[np.argmax(shares / shares[-1] - scaled)])


def density_separation(
    labels: Integers, sparseness: Floats, to_other_cores: Floats, weights: Floats
) -> float:
    """The mean of (b - a) / max(a, b), times 1 less the sum of the clusters' squared shares.

    A row's a is its ``sparseness``, and b is its cluster's least of ``to_other_cores``. Noise
    counts 0, and so does a row whose a cannot be measured.
    """
    clustered = (labels >= 0) & (weights > 0)
    sizes = np.bincount(labels[clustered], weights[clustered])
    if np.count_nonzero(sizes) < 2:
        return 0.0
    separations = np.full(len(sizes), np.inf)
    np.minimum.at(separations, labels[clustered], to_other_cores[clustered])
    a, b = sparseness[clustered], separations[labels[clustered]]
    measured = np.isfinite(a) & (a != b)
    a, b = a[measured], b[measured]
    widths = np.sign(b - a) * (1 - np.minimum(a, b) / np.maximum(a, b))  # also for infinite b
    mean = (widths * weights[clustered][measured]).sum() / weights.sum()
    return float(mean * (1 - np.square(sizes / sizes.sum()).sum()))
